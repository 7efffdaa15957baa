package sim

import (
	"slices"
	"testing"

	"github.com/weftsim/weft/internal/memory"
)

func TestRepeatsKeepToTheCoresAndTheMemory(t *testing.T) {
	if got := shareOut(8, 3); !slices.Equal(got, []int{3, 3, 2}) {
		t.Errorf("8 cores for 3 runs: got %v", got)
	}
	if got := shareOut(2, 9); !slices.Equal(got, []int{1, 1}) {
		t.Errorf("2 cores for 9 runs: got %v", got)
	}
	f := Footprint{Bytes: memory.Needed(0) + 1e9, repeated: true}
	for bytes, want := range map[int64]int{0: 4, 4.5e9: 4, 3.5e9: 2, 2.5e9: 1} {
		if limit := (memory.Limit{Bytes: bytes}); f.runsAtOnce(limit, 4) != want || f.Check(limit) != nil {
			t.Errorf("in %d bytes: got %d at once and %v, want %d", bytes, f.runsAtOnce(limit, 4), f.Check(limit), want)
		}
	}
	if f.Check(memory.Limit{Bytes: 1.5e9}) == nil {
		t.Error("repeats are let into the room of one run")
	}
}
