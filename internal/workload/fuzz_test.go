package workload

import (
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// FuzzWorkload checks that whatever is accepted runs to its end, and that the
// account explains every nanosecond of it.
func FuzzWorkload(f *testing.F) {
	for _, text := range []string{
		cleanFile,
		pipelineFile(4, 3, 512, busyRow, quietRow),
		file(tp2Again+" pp: 2 ga: 2 checkpoints: 1 0 checkpoint_initiates: 1 1", busyRow, busyRow, quietRow),
		file("HYBRID_DLRM_ENHANCED 0", busyRow, busyRow),
		file("HYBRID_CUSTOMIZED", busyRow+" DATA", busyRow+" HYBRID_MODEL_DATA"),
		file("MICRO", busyRow, busyRow),
	} {
		f.Add(text, uint8(15), false, false)
		f.Add(text, uint8(7), true, true)
	}
	f.Fuzz(func(t *testing.T, text string, lastGPU uint8, classic, formula bool) {
		w, _, err := Read("w.txt", strings.NewReader(text))
		if err != nil {
			wantError(t, err, "w.txt")
			return
		}
		gpus := int(lastGPU) + 1
		p, _, err := w.Compile(Options{GPUs: gpus, Dims: DefaultDims(gpus, 4), Passes: 2, Classic: classic, PipelineFormula: formula})
		if err != nil {
			wantError(t, err, "w.txt")
			return
		}
		for i, call := range p.Job.Calls {
			if g := call.Group; g.Size < 1 || g.Size == 1 && !classic || p.Job.Ranks%(g.Stride*g.Size) != 0 || call.Op != collectives.Transfer && call.Cycle < 1 {
				t.Fatalf("%s is %+v on %d ranks", p.CallName(int32(i)), call, p.Job.Ranks)
			}
		}
		var idle engine.Time
		for _, step := range writtenOut(p.Job, 0) {
			if step.Kind == collectives.Idle {
				idle += step.Duration
			}
		}
		if a := accountIdeal(t, p); a.Step != a.Compute+a.Exposed+a.Bubble+idle {
			t.Fatalf("%+v with %d ns idle does not add up", a, idle)
		}
	})
}
