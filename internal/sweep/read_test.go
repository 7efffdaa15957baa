package sweep

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

func testFlags() []Flag {
	accept := func(*sim.Settings, string) error { return nil }
	return []Flag{
		{Name: "seed", Set: func(_ *sim.Settings, value string) error {
			_, err := textfile.Whole(value, 0, 1e9)
			return err
		}},
		{Name: "nvls-tree", Switch: true, Set: accept},
		{Name: "slow-rank", Repeated: true, Set: accept},
	}
}

// spellOut reads a grid and lists its columns, then each point's values.
func spellOut(text string) (string, error) {
	grid, _, err := Read("grid.yaml", strings.NewReader(text), testFlags())
	if err != nil {
		return "", err
	}
	var all strings.Builder
	for _, a := range grid.axes {
		all.WriteString(a.column + " ")
	}
	for i := range grid.points {
		fmt.Fprint(&all, grid.values(i))
	}
	return all.String(), nil
}

const cleanGrid = `workload: 层.txt
topology:
  g: [16, 32]
  ro: true
config-keys:
  KMIN_MAP: 1 400000000000 100
flags:
  nvls-tree: false
  slow-rank: [null, [0:2, 1:3]]
seed: 010
`

func gridForms() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanGrid)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanGrid) }
	return map[string]string{
		"clean":            cleanGrid,
		"CRLF":             with("\n", "\r\n"),
		"UTF-8 mark":       "\ufeff" + cleanGrid,
		"UTF-16":           utf16,
		"tabs":             with("  ", "\t", ": ", ":\t"),
		"comments":         "---\n" + with("\n", " # note\n\n") + "---\n",
		"no final newline": strings.TrimSpace(cleanGrid),
		"letter case":      with("workload", "Workload", "KMIN_MAP", "kmin_map", "flags", "FLAGS", "true", "TRUE"),
		"no space":         with(": ", ":"),
		"other names":      with(" g:", " --gpu:", "nvls-tree", "--nvls_tree", "config-keys", "config_keys", "seed", "  seed"),
		"YAML's switches":  with("true", "yes", "false", "off"),
		"block list":       with("[16, 32]", "\n  - 16\n  - '32'"),
		"flow mapping":     with("\n  g: [16, 32]\n  ro: true", " {g: [16, 32], ro:true}"),
		"list of words":    with("1 400000000000 100", "[[1, 400000000000, 100]]"),
		"merge key":        "base: &base {g: [16, 32], RO: false}\n" + with("  g: [16, 32]", "  <<: *base"),
		"merge and tabs":   with("  g: [16, 32]", "\t<<: {g: [16, 32]}", "  ", "\t"),
		"dashes":           with("KMIN_MAP", "kmin-map"),
		"JSON": `{"workload":"层.txt","topology":{"g":[16,32],"ro":true},"config-keys":{"KMIN_MAP":"1 400000000000 100"},` +
			"\n\t" + `"flags":{"nvls-tree":false,"slow-rank":[null,["0:2","1:3"]]},"seed":"010"}`,
		"alias": with("ro: true", "ro: &one 1", "1 400000000000 100", "[[*one, 400000000000, 100]]"),
	}
}

func TestFormsOfOneGrid(t *testing.T) {
	want := "workload topology.g topology.ro config.KMIN_MAP flags.nvls-tree flags.slow-rank seed "
	for _, gpus := range []int{16, 32} {
		for _, slow := range []string{"", "0:2 1:3"} {
			want += fmt.Sprintf("[层.txt %d true 1 400000000000 100 false %s 010]", gpus, slow)
		}
	}
	for name, text := range gridForms() {
		if got, err := spellOut(text); got != want || err != nil {
			t.Errorf("%s: got %q, %v\nwant %q", name, got, err, want)
		}
	}
}

func TestColonsInValuesStay(t *testing.T) {
	const want = "workload network [run:1.txt n:2][run:2.txt n:2]"
	if got, err := spellOut("workload: [\n  run:1.txt,\n  run:2.txt\n]\nnetwork:\n  n:2\n"); got != want || err != nil {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func gridFaults() map[string]string {
	const start = "workload: w\nnetwork: n\n"
	hundred := "["
	for i := range 101 {
		hundred += fmt.Sprint(i, ",")
	}
	return map[string]string{
		"":                                      "grid.yaml: the file is empty",
		"notes\n1\n":                            `:1: found "notes 1", expected a sweep`,
		"MICRO\n1\n":                            `:1: expected a sweep, but this looks like a workload`,
		"network: n":                            "no workload key",
		"workload: w":                           "neither topology",
		"workload: ~\nnetwork: n":               ":1: workload: found null",
		"workload: w\ntopology: file":           `:2: topology: found "file", expected the flags of weft topo`,
		"workload: w\ntopology: {g: 8, gpu: 8}": ":2: found topology.g again",
		"workload: w\ntopology:\n  nvwb: 1":     "did you mean nvbw?",
		start + "topology: {}":                  ":2: found both",
		start + "seeds: 1":                      `:3: found "seeds", expected a key of a sweep; did you mean seed?`,
		start + "seed: 1\nseed: 2":              ":4: found seed again after line 3",
		start + "seed: []":                      ":3: seed: found an empty list",
		start + "seed:":                         ":3: seed: found nothing",
		start + "seed: [1, 1]":                  `:3: seed: found "1" twice`,
		start + "seed: [[1, 2]]":                ":3: seed: found a list",
		start + "seed: &a [*a]":                 `:3: found the alias "*a" inside`,
		start + "seed: 1,5":                     `:3: seed: found "1,5"`,
		start + "seed:\n- 1\n- -2":              `:5: seed: found "-2"`,
		start + "seed: 1\n  a: b":               ":4: not valid as YAML",
		start + "seed: [1, 2\nsystem: s\n":      ":3: not valid as YAML",
		start + "flags:\n  nvls-tree: 1\n  seed: 2\n  - 3":                 ":6: not valid as YAML",
		start + "flags:\n\tseed: 1\n\tnvls-tre: 1":                         `:5: found "nvls-tre"`,
		start + "flags:\n  seed:1\n  nvls-tre:1":                           `:5: found "nvls-tre"`,
		start + "seeds: 1\nsystem: [\n  a:b c:d,\n  e]":                    `:3: found "seeds"`,
		start + "base: &a {seed: 1}":                                       `:3: found "base", expected a key of a sweep`,
		start + "sede: &a 1\nflags: {nvls-tree: *a}":                       "did you mean seed?",
		start + "base: &a\n  seed: x\nflags: {<<: *a}":                     `:4: seed: found "x"`,
		"topology: [Ring]\nnpus_count: [4]":                                ":1: expected a sweep, but this looks like an analytical network",
		start + "flags: {seed:x}":                                          `:3: seed: found "x"`,
		start + "---\nseed: 1":                                             ":3: found more after",
		start + "config: {CC_MODE: 1}":                                     ":3: config: found keys with values",
		start + "flags: {nvls-tre: 1}":                                     "did you mean nvls-tree?",
		start + "flags: {nvls-tree: maybe}":                                `:3: nvls-tree: found "maybe"`,
		start + "config-keys: {CC_MOED: 1}":                                "did you mean CC_MODE?",
		start + "config-keys: {EWMA_GAIN: 7}":                              `:3: EWMA_GAIN: found "7"`,
		start + `system: "a\nb"`:                                           "expected one line",
		start + "#" + strings.Repeat("x", yamlfile.MaxFileBytes):           "the limit of 256 KiB",
		start + "seed: &a " + hundred + "]\nsystem: *a\nconfig: [a, b, c]": ":4: with system the grid has 10201 points",
	}
}

func TestFaultsNameTheirLineAndCause(t *testing.T) {
	for text, want := range gridFaults() {
		if _, err := spellOut(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	example, err := os.ReadFile(exampleGrid)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(example))
	for _, text := range gridForms() {
		f.Add(text)
	}
	for text := range gridFaults() {
		f.Add(text[:min(len(text), 1000)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		grid, _, err := Read("grid.yaml", strings.NewReader(text), testFlags())
		if err != nil {
			if _, placed := errors.AsType[*textfile.Problem](err); !placed {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		if grid.points < 1 || grid.points > maxPoints || grid.label(grid.values(grid.points-1)) == "" {
			t.Fatalf("accepted %+v", grid)
		}
	})
}
