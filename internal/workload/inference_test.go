package workload

import (
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

func TestInferenceSpreadsExpertsOverConsecutiveRanks(t *testing.T) {
	const row = "route -1 0 ALLTOALL_EP 64 0 ALLGATHER_DP_EP 64 0 ALLREDUCE 64 0"
	for keys, want := range map[string][3]collectives.Group{ // EP, DP_EP, DP
		" mode: 1 ep: 16":      {{Stride: 1, Size: 16}, {Stride: 16, Size: 1}, {Stride: 2, Size: 8}},
		" mode: 1 ep: 4":       {{Stride: 1, Size: 4}, {Stride: 4, Size: 4}, {Stride: 2, Size: 8}},
		" mode: 1 ep: 8 pp: 2": {{Stride: 1, Size: 8}, {Stride: 8, Size: 1}, {Stride: 2, Size: 4}},
		" mode: 0 ep: 4":       {{Stride: 2, Size: 4}, {Stride: 8, Size: 2}, {Stride: 2, Size: 8}},
	} {
		w := mustRead(t, file(tp2+keys, row))
		c, err := newCluster(w, Options{GPUs: 16, Dims: []int{8, 2}})
		r := rulesOf(policyTable(false), w.Policy)
		if got := [3]collectives.Group{c.group(EP, r), c.group(DPEP, r), c.group(DP, r)}; err != nil || got != want {
			t.Errorf("%s: got %v, %v, want %v", keys, got, err, want)
		}
	}
	for keys, want := range map[string]string{
		" mode: 1 ep: 16 pp: 2": "ep 16 does not divide the 8 GPUs of a stage",
		" ep: 16":               "ep 16 does not divide the data-parallel size 8",
	} {
		_, _, err := mustRead(t, file(tp2+keys, row)).Compile(sixteenGPUs())
		wantError(t, err, want)
	}
}

func TestInferencePipelineSendsOnlyForwards(t *testing.T) {
	const row, messageNs = "block -1 100000 NONE 0 0 NONE 0 0 NONE 0 0", 1000
	for pp := 2; pp <= 4; pp++ {
		for ga := 1; ga <= 3; ga++ {
			w := mustRead(t, pipelineFile(pp, ga, messageNs, row))
			w.Mode = inferenceMode
			p, _, err := w.Compile(Options{GPUs: 2 * pp})
			if err != nil {
				t.Fatal(err)
			}
			// The empty backward pass adds its nanoseconds.
			least := engine.Time((ga+pp-1)*100000 + (pp-1)*messageNs)
			if a := accountIdeal(t, p); a.Step < least || a.Step > least+engine.Time(3*(ga+pp)) {
				t.Errorf("pp %d, ga %d: the step takes %d ns, want %d", pp, ga, a.Step, least)
			}
		}
	}
}
