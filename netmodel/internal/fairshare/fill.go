package fairshare

import (
	"math"
	"slices"

	"github.com/weftsim/weft/netmodel/internal/timeheap"
)

// filler finds a set and its shares, by raising a level until link after link is full.
// It only holds storage between sets.
type filler struct {
	flows []slot
	links []int32 // the overloaded ones
	// waiting has a bit for each flow of the set that has no share yet. Most flows that
	// a link lists have been met before, and this tells so without fetching them.
	waiting []uint64
	sorted  []uint64 // scratch
	shares  shares
	peaks   timeheap.Heap[int64, slot] // of the flows whose own peak may bind
	frozen  []slot                     // at one link
}

// gather finds the set of a flow, in waves.
func (s *filler) gather(ls *Links, t *table, seed slot) {
	s.flows, s.links = append(s.flows[:0], seed), s.links[:0]
	if words := (len(t.flows) + 63) / 64; len(s.waiting) < words {
		s.waiting, s.sorted = make([]uint64, 2*words), make([]uint64, 2*words)
	}
	s.waiting[seed/64] |= 1 << (seed % 64)
	for joined, searched := 0, 0; joined < len(s.flows); {
		s.sort(s.flows[joined:], len(t.flows))
		for _, f := range s.flows[joined:] {
			s.join(ls, t, f)
		}
		for joined = len(s.flows); searched < len(s.links); searched++ {
			for _, f := range ls.all[s.links[searched]].flows {
				if word, bit := &s.waiting[f>>6], uint64(1)<<(f&63); *word&bit == 0 {
					*word, s.flows = *word|bit, append(s.flows, f)
				}
			}
		}
	}
	s.shares.Order()
	s.peaks.Order()
}

// sort puts a large wave in the order of the table, which is only for speed.
func (s *filler) sort(wave []slot, slots int) {
	if len(wave) <= max(crowdFlows, slots/64) {
		return
	}
	for _, f := range wave {
		s.sorted[f>>6] |= 1 << (f & 63)
	}
	takeSlots(s.sorted, wave[:0])
}

func (s *filler) join(ls *Links, t *table, f slot) {
	links := t.linksOf(f)
	peak, mayPeak := ls.peakNow(&t.flows[f], links[0]), true
	for _, id := range links {
		l := &ls.all[id]
		if !l.isOverloaded() {
			continue
		}
		if mayPeak = mayPeak && peak < l.alone; !ls.fills[id].inSet {
			ls.fills[id], s.links = linkFill{ls.capacityNow(id), int32(len(l.flows)), true}, append(s.links, id)
			ls.solved[id].held = 0
			s.shares.Heap = append(s.shares.Heap, timeheap.Item[int64, int32]{Key: keyOf(ls.fills[id].share()), Value: id})
		}
	}
	if mayPeak {
		s.peaks = append(s.peaks, timeheap.Item[int64, slot]{Key: keyOf(peak), Value: f})
	}
}

// fill gives each flow of the set its level, which is negative if a link that queues set it.
func (s *filler) fill(ls *Links, t *table) {
	for len(s.shares.Heap)+len(s.peaks) > 0 {
		key := min(s.shares.Least(), s.peaks.Least())
		level := math.Float64frombits(uint64(key))
		full := s.shares.takeFull(ls, level)
		for _, id := range full {
			ls.solved[id].held, ls.solved[id].rate = ls.fills[id].waiting, level
		}
		for _, id := range full {
			if ls.fills[id].waiting > 0 {
				s.freeze(ls, t, ls.all[id].flows, ls.all[id].signed(level))
			}
		}
		for s.peaks.Least() == key {
			s.freeze(ls, t, []slot{s.peaks.Pop()}, level)
		}
	}
}

// freeze gives a level to those of some flows that have none. Its loops are short and
// have no branch to guess, so that the processor fetches many flows at once.
func (s *filler) freeze(ls *Links, t *table, flows []slot, level float64) {
	frozen, count := slices.Grow(s.frozen[:0], len(flows))[:len(flows)], 0
	for _, f := range flows {
		word := &s.waiting[f>>6]
		frozen[count] = f
		count += int(*word >> (f & 63) & 1)
		*word &^= 1 << (f & 63)
	}
	s.frozen = frozen[:count]
	for i, f := range s.frozen {
		t.flows[f].level = level
		frozen[i] = f | slot(t.links[int(f)*t.width]>>31) // a load that changes nothing
	}
	level = math.Abs(level)
	for _, f := range s.frozen {
		ls.give(t.linksOf(f), level)
	}
}
