package fairshare

import (
	"math"

	"github.com/weftsim/weft/netmodel/internal/timeheap"
)

// linkFill is the capacity of a link, and the flows, that have not been given out yet.
type linkFill struct {
	left    float64
	waiting int32
	inSet   bool
}

// keyOf returns the bits of a level, which for positive numbers are in the same order.
func keyOf(level float64) int64 { return int64(math.Float64bits(level)) }

func (l *linkFill) share() float64 { return l.left / float64(l.waiting) }

// give takes a flow's rate out of those of its links that are being filled.
func (ls *Links) give(links []int32, rate float64) {
	for _, id := range links {
		if l := &ls.fills[id]; l.inSet {
			l.left, l.waiting = l.left-rate, l.waiting-1
		}
	}
}

// shares orders the links that are being filled. A link's share only grows, so its key may lag.
type shares struct {
	timeheap.Heap[int64, int32]
	full []int32
}

// takeFull removes the links that are full at a level, the least of all. It returns them
// until the next call, those that queue first.
func (s *shares) takeFull(ls *Links, level float64) []int32 {
	queueing := 0
	for s.full = s.full[:0]; s.Least() == keyOf(level); {
		switch l := &ls.fills[s.Heap[0].Value]; {
		case l.waiting == 0:
			s.Pop()
		case l.share() > level:
			s.Raise(keyOf(l.share()))
		default:
			id := s.Pop()
			if s.full = append(s.full, id); ls.all[id].queues {
				s.full[len(s.full)-1], s.full[queueing] = s.full[queueing], id
				queueing++
			}
		}
	}
	return s.full
}
