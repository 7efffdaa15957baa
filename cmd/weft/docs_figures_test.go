package main

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/model"
)

func TestDocsHeadlinesAreMeasured(t *testing.T) {
	prose := func(path string) string { return readPage(t, filepath.Join(repositoryRoot, path)).prose }
	_, headlines, found := strings.Cut(prose("README.md"), "\n## Speed and accuracy\n")
	if !found {
		t.Fatal("the README has no section on speed and accuracy")
	}
	headlines, _, _ = strings.Cut(headlines, "\n## ")
	measured := numbersIn(prose("docs/performance.md") + prose("docs/accuracy.md"))
	for _, figure := range numbersIn(headlines) {
		if !slices.Contains(measured, figure) {
			t.Errorf("the README has %s, which neither docs/performance.md nor docs/accuracy.md has", figure)
		}
	}
}

func TestDocsGiveThePresetsParameters(t *testing.T) {
	prose := strings.ReplaceAll(readPage(t, filepath.Join(repositoryRoot, "docs/jobs.md")).prose, ",", "")
	for _, name := range model.PresetNames() {
		preset, _, err := model.Load(t.TempDir(), name)
		if err != nil {
			t.Fatal(err)
		}
		if row := fmt.Sprintf("| `%s` | %d |", name, preset.Parameters()); !strings.Contains(prose, row) {
			t.Errorf("docs/jobs.md lacks the row %s", row)
		}
	}
}

// TestDocsGiveTheTimesOfSimAIsModel checks Weft's side of that table in docs/accuracy.md.
func TestDocsGiveTheTimesOfSimAIsModel(t *testing.T) {
	t.Parallel()
	dir, sizes := t.TempDir(), []string{"1 KiB", "1 MiB", "8 MiB", "32 MiB", "128 MiB", "512 MiB"}
	runAsReader(t, dir, "weft topo -g 8 -psn 1 -gt A100 -nvbw 2400Gbps -o a100.topo")
	prose := readPage(t, filepath.Join(repositoryRoot, "docs/accuracy.md")).prose
	for column, op := range []string{"all_reduce", "all_gather", "reduce_scatter", "alltoall"} {
		var rows []struct {
			TimeUs float64 `json:"time_us"`
		}
		output := runAsReader(t, dir, "weft collective -n a100.topo --json --sizes 1K,1M,8M,32M,128M,512M --op "+op)
		if err := json.Unmarshal([]byte(output), &rows); err != nil || len(rows) != len(sizes) {
			t.Fatalf("%s: %v in\n%s", op, err, output)
		}
		for i, row := range rows {
			shown := fmt.Sprintf("%.1f", math.Round(math.Round(row.TimeUs*100)/10)/10) // from the two decimals that the command prints
			cell := fmt.Sprintf(`(?m)^\| %s \|([^|]*\|){%d} %s /`, sizes[i], column, regexp.QuoteMeta(shown))
			if !regexp.MustCompile(cell).MatchString(prose) {
				t.Errorf("%s of %s: the table lacks %s µs", op, sizes[i], shown)
			}
		}
	}
}

func TestDocsGiveTheGPUsFigures(t *testing.T) {
	prose := readPage(t, filepath.Join(repositoryRoot, "docs/clusters.md")).prose
	for _, g := range gpu.Presets() {
		const bitsPerGB = 8e9
		domain := "a server"
		if g.Domain > 0 {
			domain = fmt.Sprint(g.Domain)
		}
		row := fmt.Sprintf("| `%s` | %g | %g | %d | %d | %d | %s |",
			g.Name, g.TFLOPS, gpu.GiB(g.MemoryBytes), g.MemoryBandwidth/bitsPerGB, g.NVLink/bitsPerGB, g.PerServer, domain)
		if !strings.Contains(prose, row) {
			t.Errorf("docs/clusters.md lacks the row %s", row)
		}
	}
}

// TestDocsGiveTheConfigsDefaults writes the manual's tables out as a config, which must change nothing.
func TestDocsGiveTheConfigsDefaults(t *testing.T) {
	prose := readPage(t, filepath.Join(repositoryRoot, "docs/fabric-files.md")).prose
	prose, _, _ = strings.Cut(prose, "### Keys without effect")
	prose += readPage(t, filepath.Join(repositoryRoot, "docs/results.md")).prose
	var text strings.Builder
	for _, form := range []string{"\\| `([A-Z][A-Z0-9_]+)` \\| `?(\\d[^|`]*)", "`([A-Z_]+)` \\(default (\\d+)\\)"} {
		settings := regexp.MustCompile(form).FindAllStringSubmatch(prose, -1)
		if len(settings) == 0 {
			t.Errorf("no default has the form %s", form)
		}
		for _, s := range settings {
			fmt.Fprintln(&text, s[1], s[2])
		}
	}
	marking := regexp.MustCompile(`(?m)^\| (\d+) \| (\d+) \| (\d+) \| ([\d.]+) \|$`).FindAllStringSubmatch(prose, -1)
	for column, key := range []string{"KMIN_MAP", "KMAX_MAP", "PMAX_MAP"} {
		fmt.Fprintln(&text, key, len(marking))
		for _, row := range marking {
			fmt.Fprintln(&text, row[1]+"Gbps", row[2+column])
		}
	}
	got, _, err := fabricfile.ReadConfig("manual", strings.NewReader(text.String()))
	want := fabricfile.DefaultConfig()
	if err != nil || len(marking) == 0 || !reflect.DeepEqual(got.Network, want.Network) || got.Monitors != want.Monitors {
		t.Errorf("the manual's defaults\n%sgive %+v, %v\nwant %+v", &text, got, err, want)
	}
}

// TestDocsShowARealViewOfTheWaits stops the run, so that the view is of one instant. Only
// the view's first line tells a stopped run from one under way.
func TestDocsShowARealViewOfTheWaits(t *testing.T) {
	s := newScene(t, scenePolicy+"model_parallel_NPU_group: 8\n1\nlayer -1 1000 ALLREDUCE 16000 0 NONE 0 0 NONE 0 0\n")
	s.weft(0, "topo", "-g", "8", "-psn", "1", "-o", s.path("topology"))
	_, page := stoppedWaits(t, s)
	_, view, _ := strings.Cut(page, "\n")
	for _, block := range readPage(t, filepath.Join(repositoryRoot, "docs/metrics.md")).blocks {
		if _, shown, _ := strings.Cut(block.text, "\n"); strings.HasPrefix(block.text, "waits: ") && shown == view {
			return
		}
	}
	t.Errorf("docs/metrics.md does not show\n%s", page)
}
