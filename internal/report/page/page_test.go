package page

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
)

// format1 was written by the first release. It must never be regenerated.
const format1 = "testdata/format1"

func render(t *testing.T, sources ...Source) (page, warnings string, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	list, err := Write(path, sources)
	text, _ := os.ReadFile(path)
	return strings.ReplaceAll(string(text), "\u00a0", " "), strings.Join(list, "\n"), err
}

// edited returns a copy of format1 with a change to one file, which an empty old
// text removes.
func edited(t *testing.T, name, old, replacement string) string {
	t.Helper()
	dir := t.TempDir()
	err := os.CopyFS(dir, os.DirFS(format1))
	path := filepath.Join(dir, name)
	if text, _ := os.ReadFile(path); err == nil && old == "" {
		err = os.Remove(path)
	} else if err == nil {
		err = os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("found no %q in %.2000q", part, text[max(strings.Index(text, "<body>"), 0):])
		}
	}
}

func TestFormat1Opens(t *testing.T) {
	page, warnings, err := render(t, Source{Path: format1})
	if warnings != "" || err != nil {
		t.Fatal(warnings, err)
	}
	wantAll(t, page, "The step takes 1.786 ms on 8 GPUs (tp 2, dp 1, pp 4).", "Rank 5 is a straggler", "stage 1, rank 2", `<path class="forward" d="M0 100H0V0`,
		"sendrecv", "Half are within", "ToR → GPU", "<dd>workload.txt")
}

func TestDamagedResults(t *testing.T) {
	for _, c := range []struct{ file, old, replacement, warning, err string }{
		{file: "summary.json", old: `"format": 1`, replacement: `"format": 2, "gpus": "many"`, err: "has format 2"},
		{file: "summary.json", old: `"format": 1,`, err: "Weft did not write it"},
		{file: "summary.json", old: `{`, err: "summary.json: invalid character"},
		{file: "summary.json", warning: "holds no summary.json", err: "found no result"},
		{file: "summary.json", old: `"format": 1`, replacement: `"format": 1, "added_later": []`},
		{file: "details.json", warning: "only this run's totals"},
		{file: "details.json", old: `"packet_hops": `, replacement: `"packet_hops": 1`, warning: "from another run"},
		{file: "details.json", old: `"percent": {`, replacement: `"percent": {"EP": "/w==", "DP_EP": "",`},
		{file: "run.json", warning: "lacks this run's settings"},
	} {
		page, warnings, err := render(t, Source{Path: edited(t, c.file, c.old, c.replacement)})
		if (warnings == "") != (c.warning == "") || (err == nil) != (c.err == "") || (page == "") != (err != nil) {
			t.Errorf("%+v: got %q, %v and a page of %d bytes", c, warnings, err, len(page))
		}
		wantAll(t, fmt.Sprint(warnings, err), c.warning, c.err)
	}
}

func TestPartialResultBesideACompleteOne(t *testing.T) {
	dir := edited(t, "summary.json", `"complete": true`, `"complete": false`)
	for _, name := range []string{"summary", "details", "run"} {
		if err := os.Rename(filepath.Join(dir, name+".json"), filepath.Join(dir, name+".partial.json")); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.CopyFS(dir, os.DirFS(format1)); err != nil {
		t.Fatal(err)
	}
	page, warnings, _ := render(t, Source{Path: dir})
	wantAll(t, page, "The step takes")
	wantAll(t, warnings, "a later run that did not finish")
	page, _, _ = render(t, Source{Path: filepath.Join(dir, "summary.partial.json")})
	wantAll(t, page, "before the step did", "Timeline")
}

func TestAHundredRunsMakeASmallPage(t *testing.T) {
	sources := []Source{{Path: t.TempDir()}, {Path: edited(t, "summary.json", `"finish_ns": `, `"finish_ns": 9`), Label: "slowest"}}
	for i := range 99 {
		sources = append(sources, Source{Path: format1, Label: fmt.Sprint("seed=", i)})
	}
	page, warnings, err := render(t, sources...)
	if shown := strings.Count(page, `<details class="run"`); err != nil || shown != maxShown || len(page) > 300<<10 {
		t.Errorf("%d runs in full, %d bytes, %v", shown, len(page), err)
	}
	wantAll(t, page, "100 runs", "“seed=0”, “seed=1” and 97 others tie for the shortest", "“slowest” has the longest", "seed=50", `<a href="#run1">slowest`)
	wantAll(t, warnings, "is left out")
}

func TestUnitsAndTicks(t *testing.T) {
	for got, want := range map[string]string{
		duration(999): "999 ns", duration(1_234_567): "1.235 ms", duration(20_000 * engine.Second): "20000 s", size(1 << 30): "1 GiB",
		rate(400e9): "400 Gbit/s", count(1234567): "1,234,567", count(123): "123", after(5, 7): "−2 ns",
		fmt.Sprint(ticks(100)): "[{0 0 false} {20 0.2 false} {40 0.4 false} {60 0.6 false} {80 0.8 false}]", fmt.Sprint(ticks(0)): "[{0 0 false}]",
		raise([]int{0, 50, 50}, []byte{0, 70, 10}): "M0 100H1V0H2V40H3V100Z",
	} {
		if strings.ReplaceAll(got, "\u00a0", " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestManyWarningsAreFolded(t *testing.T) {
	warned := func(label, list string) Source {
		return Source{Label: label, Path: edited(t, "run.json", `"format": 1,`, `"format": 1, "warnings": [`+list+`],`)}
	}
	page, _, err := render(t, warned("a", `"all", "<two>", "all"`), warned("b", `"all", "<two>"`), warned("c", `"all", "3", "4", "5", "6"`))
	if err != nil {
		t.Fatal(err)
	}
	first, folded, _ := strings.Cut(page, "<summary>2 more warnings</summary>")
	wantAll(t, first, "all (in every run)", "&lt;two&gt; (in “a” and 1 other)", "4 (in “c”)")
	wantAll(t, folded, "5 (in “c”)", "6 (in “c”)", "the same step time")
}

func TestSettingsOfALaterReleaseAreWorded(t *testing.T) {
	page, _, err := render(t, Source{Path: edited(t, "run.json", `"settings": {`,
		`"settings": {"warm_up_ns": 1500, "labels": {"job": "a", "tries": [1, 2]}, "dims": "flat",`)})
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, page, "<dt>Warm up<dd>1.5 µs", "<dt>Labels<dd>job = a, tries = 1, 2", "<dt>Dimensions<dd>flat")
}
