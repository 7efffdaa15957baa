package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

func TestRepeatsAreTheRunsOfRisingSeeds(t *testing.T) {
	s := newScene(t, scenePolicy+"model_parallel_NPU_group: 16\n1\nonly -1 100 ALLREDUCE 200000 0 NONE 0 0 NONE 0 0\n")
	t.Chdir(s.dir)
	s.write("lossy", "ERROR_RATE_PER_LINK 0.02\n")
	type times struct {
		Finish engine.Time    `json:"finish_ns"`
		Spread *report.Spread `json:"spread"`
	}
	run := func(dir string, seed int, flags ...string) (summary times) {
		s.run(0, dir, append(flags, "--config=lossy", fmt.Sprint("--seed=", seed), fmt.Sprint("--hash-seed=", seed-1))...)
		if err := json.Unmarshal([]byte(s.read(dir+"/summary.json")), &summary); err != nil {
			t.Fatal(err)
		}
		return summary
	}
	var alone []engine.Time
	for seed := 1; seed <= 4; seed++ {
		alone = append(alone, run("alone", seed).Finish)
	}
	sorted := slices.Sorted(slices.Values(alone))
	want := report.Spread{Runs: 4, Min: sorted[0], Median: (sorted[1] + sorted[2]) / 2, Max: sorted[3]}
	if got := run("out", 1, "--repeats=4"); *got.Spread != want || got.Finish != alone[0] {
		t.Errorf("got %d and %+v, want %d and %+v", got.Finish, *got.Spread, alone[0], want)
	}

	// A stop that only a later run reaches.
	quick := 0
	for quick < 3 && alone[quick] >= alone[quick+1] {
		quick++
	}
	if quick == 3 {
		t.Fatalf("no run of %v is slower than the one before", alone)
	}
	earlier := s.read("out/summary.json")
	said := s.weft(exitFailed, "run", "-w", "workload.txt", "-n", "topology", "-c", "lossy", "-o", "out", "--repeats=2",
		fmt.Sprint("--seed=", quick+1), fmt.Sprint("--hash-seed=", quick), fmt.Sprintf("--stop-at=%dns", alone[quick+1]-1))
	failure := fmt.Sprintf("the repeat with --seed %d --hash-seed %d: the run reached its stop time", quick+2, quick+1)
	s.wantIn(said, "only 1 of 2 runs finished", failure)
	if s.read("out/summary.json") != earlier || strings.Contains(s.read("out/summary.partial.json"), "spread") || strings.Contains(said, "--stop-at has no effect") {
		t.Errorf("the earlier result changed, the partial one has a spread, or the stop counts as idle:\n%s", said)
	}
	s.weft(0, "report", "out/summary.partial.json")
	s.wantIn(s.pageText("report.html"), failure)
}
