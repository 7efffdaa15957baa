package fairshare

import (
	"math"

	"github.com/weftsim/weft/netmodel/internal/timeheap"
)

// filler finds a set and its shares, by raising a level until link after link is full.
// It only holds storage between sets.
type filler[T any] struct {
	all   []Link[T]
	flows []*Flow[T]
	links []int32 // the overloaded ones
	// The keys are the bits of a level, which for positive numbers are in the same order.
	// A link's share only grows, so its key may lag.
	shares timeheap.Heap[int64, int32]
	peaks  timeheap.Heap[int64, *Flow[T]] // of the flows whose own peak may bind
	full   []int32
}

func keyOf(level float64) int64 { return int64(math.Float64bits(level)) }

func capacityOf[T any](all []Link[T], link int32) float64 {
	if len(all[link^1].flows) > 0 {
		return all[link].shared
	}
	return all[link].alone
}

func peakOf[T any](all []Link[T], f *Flow[T]) float64 {
	if len(all[f.Hops[0].Link^1].flows) > 0 {
		return f.SharedPeak
	}
	return f.Peak
}

// gather finds the set of a flow.
func (s *filler[T]) gather(seed *Flow[T]) {
	s.flows, s.links, s.shares, s.peaks = s.flows[:0], s.links[:0], s.shares[:0], s.peaks[:0]
	s.join(seed)
	for i := 0; i < len(s.links); i++ { //nolint:intrange // the list grows
		for _, f := range s.all[s.links[i]].flows {
			if f.level == 0 {
				s.join(f)
			}
		}
	}
	s.shares.Order()
	s.peaks.Order()
}

func (s *filler[T]) join(f *Flow[T]) {
	f.level, s.flows = waiting, append(s.flows, f)
	peak, mayPeak := f.Peak, true
	if f.SharedPeak < peak {
		peak = peakOf(s.all, f)
	}

	for _, hop := range f.Hops {
		l := &s.all[hop.Link]
		if !l.isOverloaded() {
			continue
		}
		if mayPeak = mayPeak && peak < l.alone; !l.inSet {
			l.inSet, l.left, l.waiting = true, capacityOf(s.all, hop.Link), int32(len(l.flows))
			s.links = append(s.links, hop.Link)
			s.shares = append(s.shares, timeheap.Item[int64, int32]{Key: keyOf(l.left / float64(l.waiting)), Value: hop.Link})
		}
	}
	if mayPeak {
		s.peaks = append(s.peaks, timeheap.Item[int64, *Flow[T]]{Key: keyOf(peak), Value: f})
	}
}

// fill gives each flow of the set its level.
func (s *filler[T]) fill() {
	for len(s.shares)+len(s.peaks) > 0 {
		key := min(s.shares.Least(), s.peaks.Least())
		level := math.Float64frombits(uint64(key))
		for s.full = s.full[:0]; s.shares.Least() == key; {
			switch l := &s.all[s.shares[0].Value]; {
			case l.waiting == 0:
				s.shares.Pop()
			case l.left/float64(l.waiting) > level:
				s.shares.Raise(keyOf(l.left / float64(l.waiting)))
			default:
				s.full = append(s.full, s.shares.Pop())
			}
		}
		for s.peaks.Least() == key {
			if f := s.peaks.Pop(); f.level == waiting {
				s.freeze(f, level)
			}
		}
		for _, link := range s.full {
			l := &s.all[link]
			for _, f := range l.flows {
				if f.level == waiting {
					s.freeze(f, level)
				}
				if l.queues && !f.Slowed && f.level == level {
					f.Slowed = isSlowed(s.all, f, level)
				}
			}
		}
	}
}

func (s *filler[T]) freeze(f *Flow[T], level float64) {
	f.level = level
	for _, hop := range f.Hops {
		if l := &s.all[hop.Link]; l.inSet {
			l.left, l.waiting = l.left-level, l.waiting-1
		}
	}
}

// isSlowed reports whether a rate is clearly less than a flow's sender would give it.
func isSlowed[T any](all []Link[T], f *Flow[T], rate float64) bool {
	const clearly = 0.99
	first := &all[f.Hops[0].Link]
	return rate*float64(len(first.flows)) < clearly*first.shared
}
