package critical

import (
	"slices"

	"github.com/weftsim/weft/engine"
)

// Under jitter, only the end of the run shows which rank of a stage is the median, and a
// quick step makes up for a slow one. So ranks measure their steps against the steady
// length, with a sign, and the sums are put right once the run is over.

// followStage is told the ranks of each stage of a job with jitter.
func followStage(t *Tracker, ranks []int) {
	t.stages = append(t.stages, ranks)
	for _, rank := range ranks {
		t.ranks[rank].varies, t.ranks[rank].isAlone = true, len(ranks) == 1
	}
}

// medianExcesses returns, by rank, the excess of its stage's median rank. Without jitter that is 0.
func medianExcesses(t *Tracker) []engine.Time {
	medians := make([]engine.Time, len(t.ranks))
	for _, ranks := range t.stages {
		median := medianOf(ranks, func(rank int) engine.Time { return t.ranks[rank].excess })
		for _, rank := range ranks {
			medians[rank] = median
		}
	}
	return medians
}

// medianOf returns the lesser of two.
func medianOf(ranks []int, timeOf func(rank int) engine.Time) engine.Time {
	times := make([]engine.Time, len(ranks))
	for i, rank := range ranks {
		times[i] = timeOf(rank)
	}
	slices.Sort(times)
	return times[(len(times)-1)/2]
}

// measureAgainst makes the median rank's excess compute. A path that was quicker than that
// rank has no straggler, and less compute or, failing that, less bubble.
func (p *Path) measureAgainst(medianExcess engine.Time) {
	moved := min(medianExcess, p.Straggler)
	p.Compute, p.Straggler = p.Compute+moved, p.Straggler-moved
	if p.Compute < 0 {
		fromBubble := min(-p.Compute, p.Bubble)
		p.Compute, p.Bubble, p.Straggler = 0, p.Bubble-fromBubble, p.Straggler+p.Compute+fromBubble
	}
}
