package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/report"
)

// The workloads below run on two servers that share one spine.
const (
	scenePolicy = "HYBRID_TRANSFORMER_FWD_IN_BCKWD "
	// congestedScene overloads the spine with an all-to-all.
	congestedScene = scenePolicy + `model_parallel_NPU_group: 2
2
attention -1 20000 ALLREDUCE 1000000 20000 ALLREDUCE 1000000 1000 NONE 0 100
experts   -1 20000 NONE 0            20000 NONE 0            1000 ALLTOALL 4000000 100
`
	pipelineScene = scenePolicy + `model_parallel_NPU_group: 4 pp: 2 ga: 2 pp_comm: 100000
2
block -1 100000 ALLREDUCE 400000 200000 ALLREDUCE 400000 0 NONE 0 100
block -1 100000 ALLREDUCE 400000 200000 ALLREDUCE 400000 0 NONE 0 100
`
	// endlessScene would take hours packet by packet.
	endlessScene = scenePolicy + `model_parallel_NPU_group: 1
2
endless -1 1000 NONE 0 1000 NONE 0 1000 ALLREDUCE 10000000000000 100
brief   -1 1000 NONE 0 1000 NONE 0 1000 ALLREDUCE 1000000 100
`
)

// scene is a folder with a workload and a topology of 16 GPUs.
type scene struct {
	testing.TB
	dir string
}

func newScene(t testing.TB, workload string) scene {
	s := scene{t, t.TempDir()}
	s.write("workload.txt", workload)
	s.weft(0, "topo", "-topo", "DCN+", "-g", "16", "-npa", "8", "-psn", "1", "-o", s.path("topology"))
	return s
}

func (s scene) path(name string) string { return filepath.Join(s.dir, name) }

func (s scene) write(name, text string) string {
	s.Helper()
	if err := os.WriteFile(s.path(name), []byte(text), 0o644); err != nil {
		s.Fatal(err)
	}
	return s.path(name)
}

func (s scene) read(name string) string {
	s.Helper()
	text, err := os.ReadFile(s.path(name))
	if err != nil {
		s.Fatal(err)
	}
	return string(text)
}

func (s scene) decode(name string, into any) {
	s.Helper()
	if err := json.Unmarshal([]byte(s.read(name)), into); err != nil {
		s.Fatalf("%s: %v", name, err)
	}
}

// summary reads all of a summary but its layers.
func (s scene) summary(name string) (summary report.Summary) {
	s.Helper()
	s.decode(name, &struct {
		*report.Summary
		Layers any `json:"layers"`
	}{Summary: &summary})
	return summary
}

// weft runs a command that must exit with the status, and returns its standard error.
func (s scene) weft(status int, args ...string) string {
	s.Helper()
	var stdout, stderr strings.Builder
	if got := runApp(append([]string{"weft"}, args...), &stdout, &stderr); got != status {
		s.Fatalf("%v: status %d, want %d\n%s", args, got, status, &stderr)
	}
	return stderr.String()
}

func (s scene) runArgs(output string, flags ...string) []string {
	return append([]string{"-w", s.path("workload.txt"), "-n", s.path("topology"), "-o", s.path(output)}, flags...)
}

func (s scene) run(status int, output string, flags ...string) string {
	s.Helper()
	return s.weft(status, s.runArgs(output, flags...)...)
}

// files returns the content of every file in a folder, hidden ones too.
func (s scene) files(folder string) map[string]string {
	s.Helper()
	entries, err := os.ReadDir(s.path(folder))
	if err != nil {
		s.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		files[entry.Name()] = s.read(filepath.Join(folder, entry.Name()))
	}
	return files
}

func (s scene) wantIn(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("found no %q in:\n%.3000s", part, text)
		}
	}
}

func TestBadObservationFlagsAreRefused(t *testing.T) {
	s := newScene(t, congestedScene)
	for flag, want := range map[string]string{
		"--max-time=10":  "with its unit",
		"--max-time=-1s": "a positive time",
		"--metrics=9464": "HOST:PORT",
		"--metrics-file=" + s.path("missing/weft.prom"): "no such file",
		"--metrics-file=" + s.path("out/run.json"):      "would both be",
		"--trace-ranks=3-1":                             "rising ranges",
		"--trace-ranks=0,,1":                            "rising ranges",
		"--trace-ranks=2,9-16":                          "names rank 16, but the last rank is 15",
	} {
		s.wantIn(s.run(exitBadInput, "out", flag), want)
	}
}
