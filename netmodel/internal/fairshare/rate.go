package fairshare

import (
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
)

// solveDue gives new rates from the links that are due: by the filler from those that are
// wide, and by a ripple from the rest.
func (s *sets) solveDue(now engine.Time) {
	narrow, wide := s.dueNow[:0], s.dueWide[:0]
	for _, id := range s.dueNow {
		if l := &s.links.all[id]; l.dueAt <= now {
			if l.dueAt = engine.Never; l.isWide() {
				wide = append(wide, id)
			} else if !s.solveLone(id, now) {
				narrow = append(narrow, id)
			}
		}
	}
	s.dueNow, s.dueWide = narrow, wide
	s.solveSets(wide, now)
	if len(s.dueNow) > 0 && !s.solveRipple(now) {
		s.solveRipple(now) // nothing is left that could block it
	}
}

// solveRipple reports false if it has had to solve some sets whole, and left the rest.
func (s *sets) solveRipple(now engine.Time) bool {
	r := &s.ripple
	r.links, r.table, r.now = s.links, &s.table, now
	for _, id := range s.dueNow {
		r.begin(id, s.calendar.isPut)
	}
	if r.spread(); len(r.blocked) > 0 {
		blocked := r.blocked
		r.clear()
		s.solveSets(blocked, now)
		return false
	}
	for _, f := range r.watched {
		s.changeRate(f, s.table.flows[f].level, now)
	}
	r.noteBottlenecks()
	r.clear()
	return true
}

// solveSets solves the sets of the flows on some links, which may be several for a link
// that is overloaded no more.
func (s *sets) solveSets(links []int32, now engine.Time) {
	for _, id := range links {
		for _, f := range s.links.all[id].flows {
			if !s.calendar.isPut(&s.table.flows[f]) {
				s.solveSet(f, now)
			}
		}
	}
}

func (s *sets) solveSet(seed slot, now engine.Time) {
	set, t := &s.filler, &s.table
	set.gather(s.links, t, seed)
	set.fill(s.links, t)
	s.calendar.reserve(len(set.flows))
	shortest, places := engine.Never, 0
	for _, f := range set.flows {
		state := &t.flows[f]
		shortest = min(shortest, s.setRate(f, state.level, now)-state.began)
		state.level = 0
	}
	for _, id := range set.links {
		places += len(s.links.all[id].flows)
	}
	for _, id := range set.links {
		l := &s.links.all[id]
		s.links.fills[id].inSet, l.crowded, l.dueAt = false, false, engine.Never
		if len(set.flows) > crowdFlows && (places >= denseFlows*len(set.links) || l.isWide()) {
			l.crowded, s.links.solved[id].shortest = true, shortest
		}
	}
}

// solveLone solves the only flow on a link if that is its own set, and reports whether it is.
func (s *sets) solveLone(id int32, now engine.Time) bool {
	l := &s.links.all[id]
	if s.Reference || len(l.flows) != 1 {
		return false
	}
	state, links := &s.table.flows[l.flows[0]], s.table.linksOf(l.flows[0])
	if slices.ContainsFunc(links, func(id int32) bool { return s.links.all[id].isShared() || s.links.all[id].crowded }) {
		return false
	}
	if !s.calendar.isPut(state) {
		s.changeRate(l.flows[0], s.links.limit(state, links), now)
	}
	return true
}

// changeRate is setRate, but leaves a flow's end where it is if its rate stays.
func (s *sets) changeRate(f slot, level float64, now engine.Time) {
	if math.Abs(level) != s.table.flows[f].rate {
		s.setRate(f, level, now)
	} else {
		s.noteSlowed(f, level)
	}
}

// setRate takes a level that is negative if a link that queues set it, and returns the flow's end.
func (s *sets) setRate(f slot, level float64, now engine.Time) engine.Time {
	state, rate := &s.table.flows[f], math.Abs(level)
	if s.noteSlowed(f, level); rate != state.rate {
		state.advance(now)
	}
	at := max(now+1, state.since+timeFor(state.work, rate))
	state.rate = rate
	s.calendar.put(f, state, at)
	s.Solved++
	return at
}

func (s *sets) noteSlowed(f slot, level float64) {
	if state := &s.table.flows[f]; level < 0 && !state.slowed {
		state.slowed = s.links.isSlowed(state, s.table.linksOf(f), -level)
	}
}
