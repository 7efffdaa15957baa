package collectives_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

func drawJitter(t *rapid.T, job *collectives.Job) {
	job.Jitter, job.JitterSeed = oneOf(t, "jitter", 0, 0, 0, 0, 0, 0.05, 0.001, 1), rapid.Uint64().Draw(t, "seed of the jitter")
}

// computing has its ranks run some steps, and never meet.
func computing(t *testing.T, ranks, steps int) trial {
	tr := railTrial(t, "-g 8 -gps 4")
	tr.job = collectives.Job{Ranks: ranks, Jitter: 0.2, Scripts: [][]collectives.Step{slices.Repeat([]collectives.Step{compute(1_000_000)}, steps)}}
	return tr
}

func TestJitterDrawsAnewInEachTurnOfALoopAsIfWrittenOut(t *testing.T) {
	looped := computing(t, 8, 2)
	looped.job.Loops = [][]collectives.Loop{{{End: 2, Times: 3}, {First: 1, End: 2, Times: 4}}}
	got, want := looped.finish(t), computing(t, 8, 15).finish(t)
	if text := difference(got.facts, want.facts); text != "" {
		t.Error(text)
	}
	lengths := map[engine.Time]bool{}
	for _, timeline := range got.Timelines {
		var start engine.Time
		for _, end := range timeline.StepEnds {
			lengths[end-start], start = true, end
		}
		if start != timeline.Finish {
			t.Errorf("the steps of rank %d end at %d ns, and it finished at %d ns", timeline.Rank, start, timeline.Finish)
		}
	}
	if len(lengths) != 8*15 {
		t.Errorf("got %d different lengths in 15 steps of 8 ranks", len(lengths))
	}
}

func TestUnderJitterTheStragglerIsComputeBeyondTheMedianRank(t *testing.T) {
	for _, ranks := range []int{1, 2, 5, 8} {
		for _, asGraph := range []bool{false, true} {
			tr := computing(t, ranks, 50)
			if tr.job.Slowdown = map[int]float64{0: 1.01}; asGraph {
				nodes := slices.Repeat([]collectives.Node{{Kind: collectives.GPUNode, Duration: 1_000_000}}, 50)
				tr.job.Scripts, tr.job.Graphs = [][]collectives.Step{nil}, &collectives.Graphs{Nodes: slices.Repeat([][]collectives.Node{nodes}, ranks)}
			}
			_, runtime, _, err := tr.prepare(t)
			if err != nil {
				t.Fatal(err)
			}
			var planned []engine.Time
			path := tr.run(runtime, engine.Never).Path
			for rank, totals := range runtime.Totals() {
				if planned = append(planned, runtime.ComputeTime(rank)); totals.Compute != planned[rank] || totals.Finish != planned[rank] {
					t.Errorf("rank %d was to compute for %d ns, and has %+v", rank, planned[rank], totals)
				}
			}
			median, slowest := slices.Sorted(slices.Values(planned))[(ranks-1)/2], slices.Index(planned, slices.Max(planned))
			if path.Compute != median || path.Straggler != planned[slowest]-median || ranks > 1 && path.SlowestRank != slowest {
				t.Errorf("as a graph %t: got %+v for ranks that compute for %v ns", asGraph, path, planned)
			}
		}
	}
}

func TestCopiesOfAJobOnOtherServersDrawDifferently(t *testing.T) {
	finishOn := func(servers ...int) engine.Time {
		tr := computing(t, 4, 1)
		tr.servers = servers
		return tr.finish(t).Timelines[0].Finish
	}
	if plain, first, second := finishOn(), finishOn(0), finishOn(1); first != plain || second == first {
		t.Errorf("got %d ns without a list of servers, %d on the first and %d on the second", plain, first, second)
	}
}

func TestAJitterOutsideItsRangeIsRefused(t *testing.T) {
	for _, jitter := range []float64{-0.1, 1.5, math.NaN()} {
		tr := computing(t, 4, 1)
		tr.job.Jitter = jitter
		if _, _, _, err := tr.prepare(t); err == nil || !strings.Contains(err.Error(), "expected one from 0 to 1") {
			t.Errorf("%g: got %v", jitter, err)
		}
	}
}
