package fairshare

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/timeheap"
)

// Solver runs the flows of any number of sets, each with a value of its user's. At each
// time, call End and then Solve. Solvers whose flows share no link, in either direction,
// may run in parallel.
type Solver[T any] struct {
	sets
	values []T // by slot
}

// sets is the part of a Solver that is the same for any user.
type sets struct {
	// Reference sends a flow that is its own set through the filler too.
	Reference bool
	Solved    int64 // flows, once for each time

	links    *Links
	table    table
	starts   timeheap.Heap[engine.Time, slot]
	calendar calendar
	filler   filler
	ripple   ripple
	dueNow   []int32
	dueWide  []int32                           // scratch
	dueLater timeheap.Heap[engine.Time, int32] // stale unless the link has that time
	warmed   int64                             // only keeps the compiler from dropping the loads
	changed  []slot                            // scratch: the flows that start, or end
}

// New returns a solver for flows on some links.
func New[T any](links *Links, reference bool) Solver[T] {
	return Solver[T]{sets: sets{links: links, Reference: reference}}
}

// IsIdle reports whether no flow is running or waits to start.
func (s *sets) IsIdle() bool { return s.table.used == 0 }

// Next returns when the solver next has something to do, or engine.Never.
func (s *sets) Next() engine.Time {
	for len(s.dueLater) > 0 && s.links.all[s.dueLater[0].Value].dueAt != s.dueLater[0].Key {
		s.dueLater.Pop()
	}
	return min(s.calendar.next(&s.table), s.dueLater.Least(), s.starts.Least())
}

// Start has a flow start at a time that has not been solved yet. It returns the flow's
// value for the caller to overwrite.
func (s *Solver[T]) Start(at engine.Time, f *Flow) *T {
	own := s.open(f.Links)
	state := &s.table.flows[own]
	state.work, state.since, state.began, state.peak, state.sharedPeak, state.slowed = f.Work, at, at, f.Peak, f.SharedPeak, f.Slowed
	if s.table.sizes[own] = 0; f.Convoys {
		s.table.sizes[own] = f.Work
	}
	s.starts.Push(at, own)
	return &s.values[own]
}

func (s *Solver[T]) open(links []int32) slot {
	own := s.table.open(links)
	if int(own) == len(s.values) {
		s.values = append(s.values, *new(T))
	}
	return own
}

// End removes the flows that end now, and shows each to a function that starts none.
func (s *Solver[T]) End(now engine.Time, ended func(value *T, links []int32, slowed bool)) {
	s.removeEnded(now)
	for _, f := range s.changed {
		s.release(f)
		ended(&s.values[f], s.table.linksOf(f), s.table.flows[f].slowed)
	}
}

// removeEnded takes two passes, and release a third, so that each sees the links alike
// whatever the order of the flows.
func (s *sets) removeEnded(now engine.Time) {
	s.changed = s.calendar.take(&s.table, now, s.changed[:0])
	s.warm()
	for _, f := range s.changed {
		s.unlink(f)
	}
	for _, f := range s.changed {
		due, links := now, s.table.linksOf(f)
		if s.isInCrowd(links) {
			due += s.waitFor(links, now-s.table.flows[f].began)
		}
		for _, id := range links {
			if l := &s.links.all[id]; len(l.flows) == 0 && s.heedsReverse(id^1) {
				s.disturb(id^1, now, due)
			} else if s.mayHoldBack(id) && (s.links.solved[id].held > 0 || l.dueAt != engine.Never) {
				s.disturb(id, now, due)
			}
		}
	}
}

// warm reads what the changed flows are about to need. The loads of so short a loop overlap.
func (s *sets) warm() {
	t, sum := &s.table, int64(0)
	for _, f := range s.changed {
		sum += int64(t.flows[f].batch + t.places[int(f)*t.width])
		for _, id := range t.linksOf(f) {
			sum += s.links.all[id].demand
		}
	}
	s.warmed = sum
}

func (s *sets) unlink(f slot) {
	t := &s.table
	for i, id := range t.linksOf(f) {
		l := &s.links.all[id]
		last := l.flows[len(l.flows)-1]
		if l.flows = l.flows[:len(l.flows)-1]; len(l.flows) > 0 && s.links.solved[id].rate == t.flows[f].rate {
			s.links.solved[id].held--
		}
		if last == f {
			continue
		}
		place := t.placesOf(f)[i]
		l.flows[place] = last
		for j, other := range t.linksOf(last) {
			if other == id {
				t.placesOf(last)[j] = place
			}
		}
	}
}

func (s *sets) release(f slot) {
	for _, id := range s.table.linksOf(f) {
		if l := &s.links.all[id]; len(l.flows) > 0 {
			l.demand -= l.demandOf(&s.table.flows[f])
		} else {
			l.demand, l.crowded, l.hasSharedPeak, l.dueAt = 0, false, false, engine.Never
		}
	}
	s.table.close(f)
}

func (s *sets) isInCrowd(links []int32) (crowded bool) {
	for _, id := range links {
		crowded = crowded || s.links.all[id].crowded
	}
	return crowded
}

// waitFor returns how long the change of a flow in a crowd may wait.
func (s *sets) waitFor(links []int32, duration engine.Time) engine.Time {
	for _, id := range links {
		if s.links.all[id].crowded {
			duration = min(duration, s.links.solved[id].shortest)
		}
	}
	return duration / patience
}

func (s *sets) mayHoldBack(id int32) bool {
	l := &s.links.all[id]
	return len(l.flows) > 0 && l.isOverloaded()
}

// heedsReverse reports whether a link's flows may get other rates as its reverse becomes idle or busy.
func (s *sets) heedsReverse(id int32) bool {
	l := &s.links.all[id]
	return len(l.flows) > 0 && (l.isOverloaded() || l.hasSharedPeak)
}

// disturb has a link's flows solved again by a time.
func (s *sets) disturb(id int32, now, due engine.Time) {
	switch l := &s.links.all[id]; {
	case l.dueAt <= due:
	case due == now:
		l.dueAt, s.dueNow = due, append(s.dueNow, id)
	default:
		l.dueAt = due
		s.dueLater.Push(due, id)
	}
}

// Solve starts the flows of a time, and gives new rates where the changes so far call for them.
func (s *sets) Solve(now engine.Time) {
	for s.changed = s.changed[:0]; s.starts.Least() <= now; {
		s.changed = append(s.changed, s.starts.Pop())
	}
	s.warm()
	for _, f := range s.changed {
		s.link(f)
	}
	for _, f := range s.changed {
		s.formConvoy(f, now)
	}
	for _, f := range s.changed {
		s.welcome(f, now)
	}
	for _, f := range s.changed {
		for _, id := range s.table.linksOf(f) {
			s.links.all[id].wasIdle = false
		}
	}
	for s.dueLater.Least() <= now {
		s.dueNow = append(s.dueNow, s.dueLater.Pop())
	}
	s.solveDue(now)
	s.dueNow = s.dueNow[:0]
	s.calendar.close(&s.table)
}

func (s *sets) link(f slot) {
	state, places := &s.table.flows[f], s.table.placesOf(f)
	for i, id := range s.table.linksOf(f) {
		l := &s.links.all[id]
		l.wasIdle, l.demand = l.wasIdle || len(l.flows) == 0, l.demand+l.demandOf(state)
		l.hasSharedPeak = l.hasSharedPeak || i == 0 && state.sharedPeak < state.peak
		places[i], l.flows = int32(len(l.flows)), append(l.flows, f)
	}
	state.isRunning = true
}

func (s *sets) welcome(f slot, now engine.Time) {
	state, links := &s.table.flows[f], s.table.linksOf(f)
	due, meets := now, false
	isAlone := !s.Reference
	for _, id := range links {
		isAlone = isAlone && len(s.links.all[id].flows) == 1
	}
	if !isAlone && s.isInCrowd(links) {
		share := state.peak
		for _, id := range links {
			share = min(share, s.links.all[id].alone/float64(len(s.links.all[id].flows)))
		}
		due += s.waitFor(links, timeFor(state.work, share))
	}
	for _, id := range links {
		if s.links.all[id].wasIdle && !s.links.all[id^1].wasIdle && s.heedsReverse(id^1) {
			s.disturb(id^1, now, due)
		}
		if !isAlone && s.mayHoldBack(id) {
			meets = true
			s.disturb(id, now, due)
		}
	}
	if !meets {
		s.setRate(f, s.links.limit(state, links), now)
	}
}
