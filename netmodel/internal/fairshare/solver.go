package fairshare

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/timeheap"
)

// Solver runs the flows of any number of sets. At each time, call End, then Add, then
// Solve. Solvers whose flows share no link, in either direction, may run in parallel.
type Solver[T any] struct {
	// Reference sends a flow that is its own set through the filler too.
	Reference bool
	Flows     int   // running
	Solved    int64 // flows, once for each time

	links     []Link[T]
	calendar  calendar[T]
	filler    filler[T]
	dueNow    []int32
	dueLater  timeheap.Heap[engine.Time, int32] // stale unless the link has that time
	newcomers []*Flow[T]
	ended     []*Flow[T]
}

// New returns a solver for flows on some links.
func New[T any](links []Link[T]) Solver[T] {
	return Solver[T]{links: links, filler: filler[T]{all: links}}
}

// Next returns when the solver next has something to do, or engine.Never.
func (s *Solver[T]) Next() engine.Time {
	for len(s.dueLater) > 0 && s.links[s.dueLater[0].Value].dueAt != s.dueLater[0].Key {
		s.dueLater.Pop()
	}
	return min(s.calendar.next(), s.dueLater.Least())
}

// End removes and returns the flows that end now. The list lasts until the next call.
func (s *Solver[T]) End(now engine.Time) []*Flow[T] {
	s.ended = s.calendar.take(now, s.ended[:0])
	// Each pass sees the links alike whatever the order of the flows.
	for _, f := range s.ended {
		s.unlink(f)
	}
	for _, f := range s.ended {
		due := now
		if s.isInCrowd(f) {
			due += (now - f.began) / Patience
		}
		for _, hop := range f.Hops {
			if len(s.links[hop.Link].flows) > 0 {
				s.disturb(hop.Link, now, due)
			} else {
				s.disturb(hop.Link^1, now, due)
			}
		}
	}
	for _, f := range s.ended {
		s.release(f)
	}
	return s.ended
}

func (s *Solver[T]) unlink(f *Flow[T]) {
	for _, hop := range f.Hops {
		l := &s.links[hop.Link]
		last := l.flows[len(l.flows)-1]
		if l.flows = l.flows[:len(l.flows)-1]; last == f {
			continue
		}
		l.flows[hop.place] = last
		for i := range last.Hops {
			if last.Hops[i].Link == hop.Link {
				last.Hops[i].place = hop.place
			}
		}
	}
}

func (s *Solver[T]) release(f *Flow[T]) {
	s.Flows--
	for _, hop := range f.Hops {
		if l := &s.links[hop.Link]; len(l.flows) > 0 {
			l.demand -= l.demandOf(f)
		} else {
			l.demand, l.crowded, l.dueAt = 0, false, engine.Never
		}
	}
}

func (s *Solver[T]) isInCrowd(f *Flow[T]) bool {
	for _, hop := range f.Hops {
		if s.links[hop.Link].crowded {
			return true
		}
	}
	return false
}

// disturb has a link's flows solved again by a time, if it may hold them back.
func (s *Solver[T]) disturb(link int32, now, due engine.Time) {
	switch l := &s.links[link]; {
	case len(l.flows) == 0 || !l.isOverloaded() || l.dueAt <= due:
	case due == now:
		l.dueAt, s.dueNow = due, append(s.dueNow, link)
	default:
		l.dueAt = due
		s.dueLater.Push(due, link)
	}
}

// Add starts a flow.
func (s *Solver[T]) Add(f *Flow[T], now engine.Time) {
	f.rate, f.since, f.began = 0, now, now
	for i := range f.Hops {
		l := &s.links[f.Hops[i].Link]
		l.wasIdle, l.demand = l.wasIdle || len(l.flows) == 0, l.demand+l.demandOf(f)
		f.Hops[i].place, l.flows = int32(len(l.flows)), append(l.flows, f)
	}
	s.newcomers = append(s.newcomers, f)
	s.Flows++
}

// Solve gives new rates where the changes so far call for them.
func (s *Solver[T]) Solve(now engine.Time) {
	for _, f := range s.newcomers {
		s.welcome(f, now)
	}
	for _, f := range s.newcomers {
		for _, hop := range f.Hops {
			s.links[hop.Link].wasIdle = false
		}
	}
	for s.dueLater.Least() <= now {
		s.dueNow = append(s.dueNow, s.dueLater.Pop())
	}
	for _, link := range s.dueNow {
		if l := &s.links[link]; l.dueAt <= now {
			l.dueAt = engine.Never
			for _, f := range l.flows { // of several sets, if it is overloaded no more
				if !s.calendar.isPut(f) {
					s.solveSet(f, now)
				}
			}
		}
	}
	s.newcomers, s.dueNow = s.newcomers[:0], s.dueNow[:0]
	s.calendar.close()
}

func (s *Solver[T]) welcome(f *Flow[T], now engine.Time) {
	due, meets := now, false
	if s.isInCrowd(f) {
		share := f.Peak
		for _, hop := range f.Hops {
			l := &s.links[hop.Link]
			share = min(share, l.alone/float64(len(l.flows)))
		}
		due += timeFor(f.Work, share) / Patience
	}
	for _, hop := range f.Hops {
		l := &s.links[hop.Link]
		if meets = meets || l.isOverloaded(); l.wasIdle {
			s.disturb(hop.Link^1, now, due)
		}
		s.disturb(hop.Link, now, due)
	}
	if !meets {
		s.setRate(f, peakOf(s.links, f), now)
	}
}

func (s *Solver[T]) solveSet(seed *Flow[T], now engine.Time) {
	if !s.Reference && s.solveLone(seed, now) {
		return
	}
	set := &s.filler
	set.gather(seed)
	set.fill()
	for _, link := range set.links {
		l := &s.links[link]
		l.inSet, l.crowded, l.dueAt = false, len(set.flows) > CrowdFlows, engine.Never
	}
	s.calendar.reserve(len(set.flows))
	for _, f := range set.flows {
		s.setRate(f, f.level, now)
	}
}

// solveLone is solveSet for a flow that is its own set, and reports whether it is.
func (s *Solver[T]) solveLone(f *Flow[T], now engine.Time) bool {
	rate, queues := peakOf(s.links, f), false
	for _, hop := range f.Hops {
		l := &s.links[hop.Link]
		if !l.isOverloaded() {
			continue
		}
		if len(l.flows) > 1 {
			return false
		}
		l.crowded, l.dueAt = false, engine.Never
		if capacity := capacityOf(s.links, hop.Link); capacity <= rate {
			rate, queues = capacity, l.queues || queues && capacity == rate
		}
	}
	f.Slowed = f.Slowed || queues && isSlowed(s.links, f, rate)
	s.setRate(f, rate, now)
	return true
}

func (s *Solver[T]) setRate(f *Flow[T], rate float64, now engine.Time) {
	if rate != f.rate {
		f.advance(now)
	}
	f.rate, f.level = rate, 0
	s.calendar.put(f, max(now+1, f.since+timeFor(f.Work, rate)))
	s.Solved++
}

// Absorb takes over another solver's flows, after Solve on both.
func (s *Solver[T]) Absorb(other *Solver[T]) {
	s.calendar.batches.Absorb(&other.calendar.batches)
	s.dueLater.Absorb(&other.dueLater)
	s.Flows, other.Flows = s.Flows+other.Flows, 0
}

// Drain removes all flows after Solve, and appends them with the Work that they have left now.
func (s *Solver[T]) Drain(now engine.Time, flows []*Flow[T]) []*Flow[T] {
	first := len(flows)
	flows = s.calendar.take(engine.Never-1, flows)
	for _, due := range s.dueLater { // those that still wait for a rate
		for _, f := range s.links[due.Value].flows {
			if f.rate == 0 && f.level == 0 {
				f.level, flows = waiting, append(flows, f)
			}
		}
	}
	for _, f := range flows[first:] {
		f.level = 0
		f.advance(now)
		s.unlink(f)
		s.release(f)
	}
	s.dueLater = s.dueLater[:0]
	return flows
}
