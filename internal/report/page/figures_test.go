package page

import (
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

func TestTheHistogramsEndsAreOpen(t *testing.T) {
	var r run
	r.Flows, r.Details.Fabric, r.Details.Slowdowns = 2, &report.FabricDetails{}, make([]int64, len(netmodel.Counters{}.Slowdowns))
	r.Details.Slowdowns[0], r.Details.Slowdowns[31] = 1, 1
	bars := r.Slowdowns()
	got := []string{bars[0].Range, bars[4].Range, bars[30].Range, bars[31].Range, bars[31].Mark}
	if want := []string{"below 1.19×", "2.00× to 2.38×", "181.02× to 215.27×", "215.27× or more", "≥215×"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if within := r.SlowdownWithin(0.99); within != 0 {
		t.Errorf("all flows are within %g times their ideal, though the last bar has no bound", within)
	}
}

func TestAResultWithoutACriticalPathBlamesNoOneForItsTail(t *testing.T) {
	var r run
	r.Complete, r.Finish, r.Step, r.Compute = true, 10*engine.Millisecond, engine.Millisecond, engine.Millisecond
	wantAll(t, strings.Join(r.Verdict(), " "), "The largest part is the time after rank 0 had finished, at 90.0%", "Next is compute, at 10.0%")
}
