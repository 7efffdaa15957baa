package lp

import (
	"slices"

	"github.com/weftsim/weft/netmodel/internal/network"
)

// Tallies holds each worker's Tally. It may be read while no LP runs.
type Tallies []*Tally

// NewTallies returns empty ones.
func NewTallies(workers int) Tallies {
	all := make(Tallies, workers)
	for i := range all {
		all[i] = new(Tally)
	}
	return all
}

// Counters returns the sum of all.
func (all Tallies) Counters() (total network.Counters) {
	for _, t := range all {
		network.Add(&total, &t.Counters)
	}
	return total
}

// FirstFatal returns the reason why the run must end, or the zero value.
func (all Tallies) FirstFatal() (first Fatal) {
	for _, t := range all {
		first.KeepFirst(t.Fatal)
	}
	return first
}

// Take appends the records of all and forgets them.
func (all Tallies) Take(flows []network.FlowRecord, pauses []network.PauseRecord) ([]network.FlowRecord, []network.PauseRecord) {
	count := 0
	for _, t := range all {
		count += t.flowCount
	}
	flows = slices.Grow(flows, count)
	for _, t := range all {
		flows, pauses = t.Take(flows, pauses)
	}
	return flows, pauses
}
