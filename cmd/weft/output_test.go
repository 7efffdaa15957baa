package main

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestNoOutputOverwritesAnInput(t *testing.T) {
	s := newScene(t, pipelineScene)
	t.Chdir(s.dir)
	s.write("system", `scheduling-policy: LIFO collective-optimization: baseline
all-reduce-implementation: ring_ring reduce-scatter-implementation: ring_ring
all-gather-implementation: ring_ring all-to-all-implementation: ring_ring`)
	if err := os.Symlink("workload.txt", "link"); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ workload, config, flags string }{
		{config: "FCT_OUTPUT_FILE workload.txt"},
		{config: "FCT_OUTPUT_FILE ../topology", flags: "-o out"},
		{config: "FCT_OUTPUT_FILE missing/conf"}, // which moves to the output folder
		{config: "PFC_OUTPUT_FILE link"},
		{config: "BW_MON_FILE " + s.path("system"), flags: "--monitors -s system"},
		{workload: "qlen.txt", flags: "--monitors"},
		{workload: "fct.partial.txt", config: "FCT_OUTPUT_FILE fct.txt"},
		{workload: "details.json"},
		{workload: "run.partial.json"},
		{flags: "--metrics-file link"},
		{flags: "--cpuprofile ./topology"},
		{flags: "--memprofile conf"},
	} {
		args := append([]string{"-w", "workload.txt", "-n", "topology", "-c", s.write("conf", c.config)}, strings.Fields(c.flags)...)
		if c.workload != "" {
			args[1] = s.write(c.workload, pipelineScene)
		}
		before := s.files(".")
		for _, command := range []string{"check", "run"} {
			s.wantIn(s.weft(exitBadInput, append([]string{command}, args...)...), "would overwrite the input")
		}
		if _ = os.Remove("out"); !maps.Equal(s.files("."), before) {
			t.Errorf("%+v changed the folder", c)
		}
		_ = os.Remove(c.workload) // if there is one
	}
	s.wantIn(s.weft(exitBadInput, "bench", "-w", "workload.txt", "-n", "topology", "--cpuprofile", "link"), "would overwrite the input")
	s.wantIn(s.run(exitBadInput, "out", "--cpuprofile", "p", "--memprofile", "./p"), "would both be")
	s.wantIn(s.run(exitBadInput, ".", "--memprofile", "summary.json"), "would both be")
	s.wantIn(s.run(exitBadInput, "out", "-c", s.write("conf", "FCT_OUTPUT_FILE summary.partial.json")), "would both be")
}

// wantExtraFiles checks the files in out besides those that every run writes.
func (s scene) wantExtraFiles(want ...string) {
	s.Helper()
	got := slices.DeleteFunc(slices.Sorted(maps.Keys(s.files("out"))), func(name string) bool {
		stem, _, _ := strings.Cut(name, ".")
		return slices.Contains([]string{"summary", "details", "run"}, stem) || strings.HasSuffix(name, ".csv")
	})
	if !slices.Equal(got, want) {
		s.Errorf("got %q, want %q", got, want)
	}
}

func TestARunRemovesWhatEarlierRunsWroteAndNothingElse(t *testing.T) {
	s := newScene(t, pipelineScene)
	conf := s.write("conf", "FCT_OUTPUT_FILE flows.txt\nPFC_OUTPUT_FILE "+s.path("outside.txt"))
	s.run(0, "out", "-c", conf, "--trace")
	s.write("out/fct.txt", "the user's")

	// An incomplete run supersedes only an incomplete one.
	s.run(exitFailed, "out", "-c", conf, "--trace", "--stop-at", "200us")
	s.wantExtraFiles("fct.txt", "flows.partial.txt", "flows.txt", "trace.json", "trace.partial.json")
	s.run(exitFailed, "out", "-c", conf, "--stop-at", "200us")
	s.wantExtraFiles("fct.txt", "flows.partial.txt", "flows.txt", "trace.json")

	if output := s.run(0, "out"); strings.Contains(output, "not from this run") {
		t.Error(output)
	}
	s.wantExtraFiles("fct.txt")
	s.read("outside.txt")

	// An edit that keeps the length makes a file the user's too.
	s.run(0, "out", "-c", conf)
	s.write("out/flows.txt", strings.Replace(s.read("out/flows.txt"), "0b", "xx", 1))
	s.wantIn(s.run(0, "out"), "flows.txt is not from this run")
	s.wantExtraFiles("fct.txt", "flows.txt")
}

func TestARunRemovesTheTraceOfAReleaseThatListedNoFiles(t *testing.T) {
	s := newScene(t, pipelineScene)
	s.run(0, "out", "--trace")
	s.write("out/run.json", `{"format": 1, "settings": {"trace": true}}`)
	s.run(0, "out")
	s.wantExtraFiles()
}
