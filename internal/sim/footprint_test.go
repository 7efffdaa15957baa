package sim_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/memory"
	"github.com/weftsim/weft/internal/sim"
)

func TestFootprintCountsTheFlowsThatOverlap(t *testing.T) {
	const inServer, acrossServers = 32 * 7, 32 * 3
	const forwardThenGradient = "0 ALLTOALL 4096 0 NONE 0 0 ALLTOALL 4096"
	const overlapping = "0 NONE 0 0 ALLTOALL 4096 0 ALLTOALL 4096"
	for _, c := range []struct {
		workload string
		replay   bool
		want     float64
	}{
		{transformer("32", forward("ALLTOALL", 4096), forward("ALLTOALL", 4096)), true, 32 * 31},
		{transformer("8", forwardThenGradient), false, inServer},
		{transformer("8", forwardThenGradient), true, acrossServers},
		{transformer("8", overlapping, overlapping), false, inServer + acrossServers},
	} {
		simulation, _ := newScenario("--ro -g 32", c.workload).with(func(s *sim.Settings) { s.Replay = c.replay }).prepare(t)
		if got := simulation.Footprint().FlowsAtOnce; got != c.want {
			t.Errorf("%swith replay %v: got %v flows at once, want %v", c.workload, c.replay, got, c.want)
		}
	}
}

// The estimate's constants must follow the structures that they stand for.
func TestFootprintIsNearWhatARunKeeps(t *testing.T) {
	if testing.Short() {
		t.Skip("measures the memory of large runs")
	}
	for name, s := range map[string]scenario{
		"flows": newScenario("--ro -g 384", transformer("384", forward("ALLTOALL", 4096))),
		"rows":  newScenario("-g 2 -gps 2", transformer("2", slices.Repeat([]string{"1 ALLREDUCE 4096 1 NONE 0 1 NONE 0"}, 20_000)...)),
		"GPUs":  newScenario("--ro -g 4096", transformer("8", forward("ALLREDUCE", 4096))),
	} {
		s.config = ""
		before := liveBytes()
		simulation, _ := s.prepare(t)
		result, err := simulation.Run(t.Context(), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		kept := memory.Needed(float64(liveBytes()-before)) - memory.Needed(0)
		estimate := simulation.Footprint().Bytes - memory.Needed(0)
		if runtime.KeepAlive(result); estimate < 0.7*kept || estimate > 2*kept { // the end is below the peak
			t.Errorf("%s: the estimate is %.0f bytes, and the run kept %.0f", name, estimate, kept)
		}
	}
}

func TestPassesKeepNoMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("measures the memory of large runs")
	}
	kept := func(passes int) int64 {
		s := newScenario("-g 2 -gps 2", transformer("2", "100 ALLREDUCE 4096 100 NONE 0 100 NONE 0"))
		s.config, s.settings.Passes = "", passes
		before := liveBytes()
		simulation, _ := s.prepare(t)
		defer runtime.KeepAlive(simulation)
		if _, err := simulation.Run(t.Context(), nil, nil); err != nil {
			t.Fatal(err)
		}
		return liveBytes() - before
	}
	const few, many = 20_000, 120_000 // the first have filled the buffers of the deflated history
	if growth := (kept(many) - kept(few)) / (many - few); growth > 2 {
		t.Errorf("each pass keeps %d bytes", growth)
	}
}

func TestRunThatOutgrowsItsLimitIsStopped(t *testing.T) {
	const limitBytes = 40e6
	o := newScenario("--ro -g 16", transformer("16", forward("ALLREDUCE", 1<<34))).with(func(s *sim.Settings) {
		s.Memory = memory.Limit{Bytes: limitBytes, Source: "of this test"}
	})
	unforeseen := make([]byte, limitBytes)
	defer runtime.KeepAlive(unforeseen)
	runtime.GC()
	stopped := o.attempt(t)
	if stopped.err == nil || !strings.Contains(stopped.err.Error(), "outgrow its memory, the 40 MB of this test") || stopped.files["summary.partial.json"] == "" {
		t.Errorf("got %d files and %v", len(stopped.files), stopped.err)
	}
}
