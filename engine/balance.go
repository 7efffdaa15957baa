package engine

import "slices"

// LPs that move lose their warm caches, so they do only if that takes this much
// off the busiest worker.
const leastGainPercent = 5

// longestRest is the most epochs between two spreads of an uneven load.
const longestRest = 32

// balance decides which worker runs each LP.
type balance struct {
	spread  func(loads []int64, workers int) (owners []int)
	loads   []int64 // by LP; the caller keeps them up to date
	sides   []bool  // as in Options
	owners  []int
	workers int
	// After each spread that would gain nothing, the next waits for twice as long.
	rest, rested int
}

func newBalance(options *Options, lps, workers int) balance {
	b := balance{spread: options.Spread, sides: options.Sides, loads: make([]int64, lps)}
	b.update(workers)
	return b
}

// update is called after each epoch, and reports whether the owners have changed.
func (b *balance) update(workers int) bool {
	if workers != b.workers {
		b.owners, b.workers, b.rest = b.spread(slices.Clone(b.loads), workers), workers, 0
		return true
	}
	if b.rested++; b.rested <= b.rest {
		return false
	}
	isWorthIt := func(before, after int64) bool { return 100*before > (100+leastGainPercent)*after }
	busiest, total := b.busiest(b.owners)
	if !isWorthIt(busiest*int64(workers), total) {
		return false
	}
	owners := b.spread(slices.Clone(b.loads), workers)
	if after, _ := b.busiest(owners); isWorthIt(busiest, after) {
		b.owners, b.rest = owners, 0
		return true
	}
	b.rest, b.rested = min(2*b.rest+1, longestRest), 0
	return false
}

// busiest sums the largest load of a worker on each side, as the sides take turns.
func (b *balance) busiest(owners []int) (busiest, total int64) {
	given := make([]int64, sides*b.workers)
	for lp, owner := range owners {
		if b.sides != nil && b.sides[lp] {
			owner += b.workers
		}
		given[owner], total = given[owner]+b.loads[lp], total+b.loads[lp]
	}
	return slices.Max(given[:b.workers]) + slices.Max(given[b.workers:]), total
}

func dealInTurn(loads []int64, workers int) []int {
	owners := make([]int, len(loads))
	for i := range owners {
		owners[i] = i % workers
	}
	return owners
}
