package sim_test

import (
	"runtime"
	"slices"
	"testing"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// bytesGained returns what a run adds to its simulation. Tables and queues never
// shrink, so that is its peak.
func bytesGained(t *testing.T, rows int, replay bool) int64 {
	const row = "900 ALLREDUCE 4096 50000 ALLTOALL_EP 4096 0 ALLGATHER 4096" // no backlog of gradients
	s := newScenario("--ro -g 16 -gps 4", transformer("4 ep: 4", slices.Repeat([]string{row}, rows)...))
	s.config, s.settings.Replay = "", replay
	simulation, _ := s.prepare(t)
	before := liveBytes()
	if _, err := simulation.Run(t.Context(), nil, nil); err != nil {
		t.Fatal(err)
	}
	defer runtime.KeepAlive(simulation)
	return liveBytes() - before
}

// A row has 480 flows in 48 streams. All that may stay of it is rank 0's three
// entries in its timeline.
func TestMemoryDoesNotGrowWithTheWorkload(t *testing.T) {
	const short, long, bytesPerRow = 10, 50, 1000
	for _, replay := range []bool{false, true} {
		if growth := (bytesGained(t, long, replay) - bytesGained(t, short, replay)) / (long - short); growth > bytesPerRow {
			t.Errorf("with replay %v, each row keeps %d bytes", replay, growth)
		}
	}
}
