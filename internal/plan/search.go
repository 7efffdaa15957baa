package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
)

// smallestWave is a constant, so that no result depends on the cores.
const smallestWave = 4

// Search hands out candidates in waves, until the rest cannot be among the fastest. A wave
// depends only on the times of those before it, so a search that is repeated takes the same.
type Search struct {
	candidates []Candidate
	places     int
	next       int
	ranked     []Result
}

// Result is a candidate that has been simulated.
type Result struct {
	Candidate
	Index int // among the candidates
	Step  engine.Time
}

// NewSearch looks for so many of the candidates, which are in the order of their least times.
func NewSearch(candidates []Candidate, places int) *Search {
	return &Search{candidates: candidates, places: places}
}

// NextWave returns the candidates from index first on that are to be simulated, and none at
// the end. Waves grow, as each costs a wait for its slowest run.
func (s *Search) NextWave() (first int, wave []Candidate) {
	first = s.next
	end := min(first+max(smallestWave, s.places, first), len(s.candidates))
	// One that could only tie would lose, as it comes later.
	for s.next < end && (len(s.ranked) < s.places || s.candidates[s.next].Least < s.ranked[s.places-1].Step) {
		s.next++
	}
	return first, s.candidates[first:s.next]
}

// Record takes a candidate's step time. It returns a warning if that disproves the bound.
func (s *Search) Record(index int, step engine.Time) (warnings []string) {
	r := Result{s.candidates[index], index, step}
	place, _ := slices.BinarySearchFunc(s.ranked, r, func(a, b Result) int { return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Index, b.Index)) })
	if s.ranked = slices.Insert(s.ranked, place, r); step < r.Least {
		return []string{fmt.Sprintf("a layout took %d ns, below its bound of %d ns, so a faster one may have been skipped; this is a fault in Weft", step, r.Least)}
	}
	return nil
}

// Best returns the fastest so far. Of two that tie, the earlier candidate comes first.
func (s *Search) Best() []Result { return s.ranked[:min(s.places, len(s.ranked))] }

// Skipped returns the candidates that no wave has had.
func (s *Search) Skipped() []Candidate { return s.candidates[s.next:] }
