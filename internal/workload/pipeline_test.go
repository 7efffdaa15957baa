package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
)

func pipelineFile(pp, ga, messageBytes int, block ...string) string {
	return file(fmt.Sprintf("%s pp: %d ga: %d pp_comm: %d", tp2, pp, ga, messageBytes), slices.Repeat(block, ga)...)
}

func TestFreePipelineTakesItsStagesPlusItsMicroBatches(t *testing.T) {
	const microBatch = 2 * 126
	for pp := 1; pp <= 5; pp++ {
		for ga := 1; ga <= 6; ga++ {
			a := accountIdeal(t, mustCompile(t, pipelineFile(pp, ga, 0, quietRow, quietRow), Options{GPUs: 4 * pp}))
			if a.Step != engine.Time(ga+pp-1)*microBatch || a.Bubble != engine.Time(pp-1)*microBatch || a.Exposed != 0 {
				t.Errorf("pp %d, ga %d: step %d, bubble %d, exposed %d", pp, ga, a.Step, a.Bubble, a.Exposed)
			}
		}
	}
}

func TestOneForwardOneBackward(t *testing.T) {
	const row = " -1 1 NONE 0 1 NONE 0 0 NONE 0 0"
	text := file(tp2+" pp: 3 ga: 3", "lead"+row, "block"+row, "block"+row, "block"+row, "trail"+row)
	p := mustCompile(t, text, Options{GPUs: 12})
	for stage, want := range []string{
		"F0 F1 +f0 F2 +f1 F3 +f2 +b0 ?b0 I1 +b1 ?b1 I2 +b2 ?b2 I3 F4 I4 I0",
		"F0 +f0 ?f0 F1 +f0 +f1 ?f1 F2 +f1 +b0 ?b0 I1 +b0 +f2 ?f2 F3 +f2 +b1 ?b1 I2 +b1 +b2 ?b2 I3 +b2 F4 I4 I0",
		"F0 +f0 ?f0 F1 I1 +b0 +f1 ?f1 F2 I2 +b1 +f2 ?f2 F3 I3 +b2 F4 I4 I0",
	} {
		if got := strings.ReplaceAll(trace(p, stage), " .", ""); got != want {
			t.Errorf("stage %d:\n got %s\nwant %s", stage, got, want)
		}
	}
	if want := (Layout{TP: 2, DP: 2, EP: 1, PP: 3}); p.Layout != want || !slices.Equal(p.Recorded, []int{0, 4, 8}) {
		t.Errorf("layout %+v, recorded ranks %v", p.Layout, p.Recorded)
	}
	if want := (collectives.Call{Op: collectives.Transfer, Group: collectives.Group{Stride: 4, Size: 3}, To: 1}); p.Job.Calls[0] != want {
		t.Errorf("first message %+v", p.Job.Calls[0])
	}
}

func TestMessageTimeIsExposedAndTheRestIsBubble(t *testing.T) {
	// The activations' 1000 ns pass before stage 1 sends, so rank 0 sees them as bubble.
	a := accountIdeal(t, mustCompile(t, pipelineFile(2, 1, 1000, quietRow), Options{GPUs: 4}))
	if a.Step != 2*126+2000 || a.ExposedBy.PP != 1000 || a.Bubble != 1126 {
		t.Errorf("step %d, exposed %d, bubble %d", a.Step, a.ExposedBy.PP, a.Bubble)
	}
}

func TestFormulaRunsAllRowsEverywhere(t *testing.T) {
	text := file(tp2+" pp: 4 vpp: 2 ga: 3 pp_comm: 64", strings.Replace(busyRow, "busy", "embedding_layer", 1), busyRow)
	o := sixteenGPUs()
	plain := accountIdeal(t, mustCompile(t, file(tp2, busyRow, busyRow), o))
	o.PipelineFormula = true
	a := accountIdeal(t, mustCompile(t, text, o))
	if a.Step != plain.Step || a.Layout != plain.Layout || a.Bubble != 0 {
		t.Errorf("got %+v, want the figures of %+v", a, plain)
	}
	if want := (123 + 5007 + 607) * 3.0 / 6; a.FormulaBubble != want || a.FormulaStages != 4 {
		t.Errorf("bubble %g over %d stages, want %g over 4", a.FormulaBubble, a.FormulaStages, want)
	}
}

// namedRows returns a row for each word. No two have the same compute time.
func namedRows(names string) []Row {
	var rows []Row
	for i, name := range strings.Fields(names) {
		rows = append(rows, Row{Name: name, Phases: [3]Work{{Compute: engine.Time(i)}}})
	}
	return rows
}

func TestCutBlocks(t *testing.T) {
	tests := []struct {
		names string
		want  Blocks
	}{
		{"x y a b b a b b a b b z", Blocks{2, 3, 3}},
		{"a b a b a b a b", Blocks{0, 4, 2}},
		{"x x a b a b", Blocks{2, 2, 2}},
		{"a b a b a", Blocks{0, 2, 2}},
		{"a b c", Blocks{0, 3, 1}},
		{"grad_norm embedding_layer mlp embedding_norm cross_entropy1 optimizer1", Blocks{1, 2, 1}},
		{"optimizer1", Blocks{0, 1, 1}},
	}
	for _, tt := range tests {
		if got, err := cutBlocks(namedRows(tt.names), tt.want.Count); err != nil || got != tt.want {
			t.Errorf("%s: got %v, %v, want %v", tt.names, got, err, tt.want)
		}
	}
}

func TestRowsWithoutBlocksAreRefused(t *testing.T) {
	text := file(tp2+" pp: 2 ga: 2", busyRow, strings.Replace(busyRow, "5000", "5001", 1))
	_, _, err := mustRead(t, text).Compile(sixteenGPUs())
	wantError(t, err, "w.txt:1: the 2 rows cannot be cut into micro-batches: expected ga = 2")
}

func TestCutBlocksAgreesWithExhaustiveSearch(t *testing.T) {
	seeded.Check(t, 100, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 10, 60).Draw(t, "names")
		count := rapid.IntRange(2, 5).Draw(t, "count")
		var want Blocks
		for length := 1; length*count <= len(names); length++ {
			for first := len(names) - length*count; first >= 0; first-- {
				if slices.Equal(names[first:first+length*count], slices.Repeat(names[first:first+length], count)) {
					want = Blocks{first, length, count}
				}
			}
		}
		if got, _ := cutBlocks(namedRows(strings.Join(names, " ")), count); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
