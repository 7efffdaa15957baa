package exec

import (
	"slices"
	"sort"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/system"
)

// queue is one of a rank's stream queues. Nothing is pre-empted.
type queue struct {
	running []*stream
	waiting []*stream // in the order in which they will start
	started uint32
}

// search is the fast path of placeOf for a queue that is sorted by priority.
func (q *queue) search(s *stream) int {
	return sort.Search(len(q.waiting), func(place int) bool { return q.waiting[place].priority < s.priority })
}

// placeOf walks a newcomer from the front of the queue until it may go ahead of
// a waiting stream.
func (q *queue) placeOf(s *stream, order system.QueueOrder) int {
	if op := s.phase.Spec.Op; op != program.ReduceScatter && op != program.AllGather {
		order = system.ByPriority
	}
	place := 0
	for place < len(q.waiting) && q.keepsPlace(place, s, order) {
		place++
	}
	return place
}

func (q *queue) keepsPlace(place int, newcomer *stream, order system.QueueOrder) bool {
	s := q.waiting[place]
	switch order {
	case system.KeepPairs:
		if place == 0 {
			return len(q.running) > 0 || s.priority > newcomer.priority
		}
		return s.priority > newcomer.priority || arePair(q.waiting[place-1].phase.Spec.Op, s.phase.Spec.Op)
	case system.SmallestFirst:
		return newcomer.phase.Later == 1 || s.phase.LargestBytes < newcomer.phase.LargestBytes
	case system.FewestPhasesFirst:
		return s.phase.Later < newcomer.phase.Later
	default:
		return s.priority >= newcomer.priority
	}
}

func arePair(a, b program.Op) bool {
	return a == program.ReduceScatter && b == program.AllGather || a == program.AllGather && b == program.ReduceScatter
}

func without(streams []*stream, s *stream) []*stream {
	i := slices.Index(streams, s)
	return slices.Delete(streams, i, i+1)
}
