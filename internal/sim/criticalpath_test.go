package sim_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/internal/sim"
)

// star joins GPUs to one switch at 100 Gbit/s, and the last at a rate of its own.
func star(gpus int, lastRate string) string {
	text := fmt.Sprintf("%d 1 0 1 %d H100\n%d\n", gpus+1, gpus, gpus)
	for gpu, rate := range append(slices.Repeat([]string{"100Gbps"}, gpus-1), lastRate) {
		text += fmt.Sprintf("%d %d %s 500ns 0\n", gpu, gpus, rate)
	}
	return text
}

func (s scenario) withSlowRank(rank int, factor float64) scenario {
	return s.with(func(s *sim.Settings) { s.SlowRanks = map[int]float64{rank: factor} })
}

func (o outcome) details(t *testing.T) (details report.Details) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.files[report.DetailsName]), &details); err != nil {
		t.Fatal(err)
	}
	return details
}

// ticks is more than the nanoseconds that end the steps of these tests' loops.
const ticks = 100

func wantTime(t *testing.T, what string, got, want, slack engine.Time) {
	t.Helper()
	if got < want-slack || got > want+slack {
		t.Errorf("%s: got %d ns, want %d within %d", what, got, want, slack)
	}
}

func TestASlowLinkIsCommunication(t *testing.T) {
	// Rank 0 has no part in the pair behind the slow link. Each rank sends the
	// buffer once, which takes 3.2 ms at 10 Gbit/s.
	o := newScenario(star(4, "10Gbps"), transformer("2", "1000000 ALLREDUCE 4000000 0 NONE 0 0 NONE 0")).finish(t)
	path := o.Summary.CriticalPath
	wantTime(t, "communication", path.ByGroup.TP, 3_200_000, 160_000)
	wantTime(t, "compute", path.Compute, 1_000_000, ticks)
	if slowest := o.details(t).Collectives[0].SlowestSet; path.Straggler != 0 || path.StragglerRank != nil || slowest != 2 {
		t.Errorf("got %+v and the set of rank %d, want no straggler and that of rank 2", path, slowest)
	}
}

func TestAQueuedCollectiveLeavesTheWaitToTheOneThatRuns(t *testing.T) {
	// The loop waits for the first row's small all-reduce, which is queued behind the
	// reduce-scatter. That sends half its buffer, in 6 ms.
	o := newScenario(star(2, "100Gbps"), transformer("1", "0 NONE 0 0 NONE 0 0 ALLREDUCE 1000", "0 NONE 0 0 NONE 0 0 REDUCESCATTER 150000000")).
		configured("HAS_WIN 0").finish(t) // or the window holds it below the link's rate
	waits := o.Summary.CriticalPath.Collectives
	if len(waits) != 2 || waits[0].Op != "reduce_scatter" || waits[0].Group != "DP" || waits[1].Op != "all_reduce" {
		t.Fatalf("got %+v", waits)
	}
	wantTime(t, "the reduce-scatter", waits[0].Communication, 6_000_000, 120_000)
	wantTime(t, "the all-reduce", waits[1].Communication, 10_000, 2000)
	for _, c := range o.details(t).Collectives {
		wantTime(t, c.Op+" in the details", c.Exposed, c.LastRank, ticks)
	}
	wantTime(t, "SimAI's account of the first row", o.Summary.Layers[0].WG.Exposed, o.Summary.Finish, ticks)
}

func TestAStragglerCostsItsExtraCompute(t *testing.T) {
	const row = "1000000 ALLREDUCE 1000 2000000 ALLREDUCE 1000 0 NONE 0"
	for name, rank := range map[string]int{"rank 0": 0, "a rank that rank 0 waits for": 1, "one that it does not wait for": 3} {
		even := newScenario(star(4, "100Gbps"), transformer("2", row, row))
		path := even.withSlowRank(rank, 3).finish(t).Summary.CriticalPath
		wantTime(t, name, path.Straggler, 12_000_000, 0)
		wantTime(t, "compute", path.Compute, 6_000_000, ticks)
		wantTime(t, "communication", path.Communication, even.finish(t).Summary.Exposed, 5000)
		if path.StragglerRank == nil || *path.StragglerRank != rank {
			t.Errorf("%s: got the straggler %v", name, path.StragglerRank)
		}
	}
}

func TestAPipelinesBubble(t *testing.T) {
	const stages, batches, block, passes = 4, 6, 3_000_000, 3
	rows := slices.Repeat([]string{"1000000 NONE 0 2000000 NONE 0 0 NONE 0"}, batches)
	for _, messageBytes := range []int{0, 100_000} {
		s := newScenario(star(2*stages, "100Gbps"), transformer(fmt.Sprintf("1 pp: %d ga: %d pp_comm: %d", stages, batches, messageBytes), rows...))
		s.settings.Passes = passes
		summary := s.finish(t).Summary
		path := summary.CriticalPath
		wantTime(t, "compute", path.Compute, passes*batches*block, ticks)
		wantTime(t, "bubble", path.Bubble, passes*(stages-1)*block, ticks)
		wantTime(t, "messages", path.ByGroup.PP, summary.Finish-passes*(batches+stages-1)*block, ticks)
	}
}

func TestTheFCTFileGivesTheReportsBusBandwidth(t *testing.T) {
	const bytes = 4_000_000
	for collective, busFactor := range map[string]float64{"BROADCAST": 1, "ALLTOALL": 0.75, "ALLGATHER": 0.75, "ALLREDUCE": 1.5} {
		o := newScenario(star(4, "25Gbps"), transformer("4", forward(collective, bytes))).finish(t)
		first, last := engine.Never, engine.Time(0)
		for line := range strings.Lines(o.files["fct.txt"]) {
			var start, took engine.Time
			if _, err := fmt.Sscan(strings.Join(strings.Fields(line)[5:7], " "), &start, &took); err != nil {
				t.Fatal(err)
			}
			first, last = min(first, start), max(last, start+took)
		}
		// The FCT file leaves out the first flow's way to the NIC.
		want := busFactor * bytes / float64(last-first+o.Settings.SendLatency)
		if got := o.details(t).Collectives[0].BusBandwidth(); math.Abs(got/want-1) > 1e-4 {
			t.Errorf("%s: got %.4f GB/s, want %.4f", collective, got, want)
		}
	}
}

func TestTheCSVsTotal(t *testing.T) {
	const row = "1000000 ALLREDUCE 1000000 0 NONE 0 0 NONE 0"
	for name, c := range map[string]struct {
		scenario
		endsWithRank0 bool
	}{
		"a slow rank":                 {newScenario(star(4, "100Gbps"), transformer("2", row)).withSlowRank(3, 2), false},
		"a pipeline with a slow link": {newScenario(star(8, "10Gbps"), transformer("2 pp: 2 ga: 1", row)), false},
		"a run that SimAI can do":     {newScenario(star(4, "10Gbps"), transformer("2", row)), true},
	} {
		o := c.finish(t)
		want := o.Summary.Finish
		if c.endsWithRank0 {
			want = o.Summary.Rank0Finish
		}
		if ending := fmt.Sprintf(",total time,%.6f\n", float64(want)/1e3); !strings.HasSuffix(o.files[report.EndToEndName], ending) || o.Summary.Step >= o.Summary.Finish {
			t.Errorf("%s: step_ns is %d, and the file does not end in %q:\n%s", name, o.Summary.Step, ending, o.files[report.EndToEndName])
		}
	}
}

func TestRandomStepsAreDividedInFull(t *testing.T) {
	seen := coverage{}
	seeded.Check(t, 150, func(t *rapid.T) {
		r := randomCluster(t)
		r.settings.StopAt, r.settings.Passes = 0, pick(t, "passes", 1, 2)
		s := r.finish(t).Summary
		p, by := s.CriticalPath, s.CriticalPath.ByGroup
		areAlike := len(r.settings.SlowRanks) == 0 && r.settings.Jitter == 0
		var listed engine.Time
		for _, wait := range p.Collectives {
			listed += wait.Communication
		}
		switch {
		case p.Compute+p.Communication+p.Straggler+p.Bubble != s.Finish, min(p.Compute, p.Straggler, p.Bubble, by.TP, by.DP, by.EP, by.DPEP, by.PP) < 0,
			by.TP+by.DP+by.EP+by.DPEP+by.PP != p.Communication, listed != p.Communication:
			t.Fatalf("%+v does not add up to %d ns", p, s.Finish)
		case s.Layout.PP == 1 && p.Bubble > 0, areAlike && p.Straggler > 0:
			t.Fatalf("%+v has a part without a cause", p)
		case areAlike && (p.Compute < s.Compute || p.Compute > s.Compute+ticks):
			t.Fatalf("%+v, but every rank computes for %d ns", p, s.Compute)
		}
		seen.note("a straggler", p.Straggler > 0)
		seen.note("a bubble", p.Bubble > 0)
	})
	seen.want(t, "a straggler", "a bubble")
}
