package report

import (
	"slices"

	"github.com/weftsim/weft/engine"
)

// Spread is how far the finish moves over runs that differ only in their seeds.
type Spread struct {
	Runs   int         `json:"runs"`
	Min    engine.Time `json:"min_ns"`
	Median engine.Time `json:"median_ns"`
	Max    engine.Time `json:"max_ns"`
}

// SpreadOf takes one time or more. The median of an even number is the mean of
// the middle two, rounded down.
func SpreadOf(times ...engine.Time) Spread {
	sorted, n := slices.Sorted(slices.Values(times)), len(times)
	below, above := sorted[(n-1)/2], sorted[n/2]
	return Spread{Runs: n, Min: sorted[0], Median: below + (above-below)/2, Max: sorted[n-1]}
}

// Pool joins one spread or more. Their runs' own times are not kept, so its
// median is that of their medians.
func Pool(spreads []Spread) Spread {
	pooled, medians := Spread{Min: spreads[0].Min}, make([]engine.Time, len(spreads))
	for i, s := range spreads {
		pooled.Runs += s.Runs
		pooled.Min, pooled.Max, medians[i] = min(pooled.Min, s.Min), max(pooled.Max, s.Max), s.Median
	}
	pooled.Median = SpreadOf(medians...).Median
	return pooled
}

// Overlaps reports whether two ranges have a time in common.
func (s Spread) Overlaps(other Spread) bool { return s.Min <= other.Max && other.Min <= s.Max }
