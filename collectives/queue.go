package collectives

import (
	"slices"
	"sort"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/engine"
)

// queue is one of a rank's stream queues. Nothing is pre-empted.
type queue struct {
	running []*stream
	waiting []*stream // in the order in which they will start
	started uint32
}

// recentStreams spares most look-ups in a shard's map. It has room for a running
// stream in each of a few dimensions.
type recentStreams struct {
	phases  [4]uint32 // 0 in an empty place
	streams [4]*stream
	oldest  uint8
}

// stream returns the rank's waiting or running stream of a phase, or nil.
func (r *rank) stream(phase uint32) *stream {
	recent := &r.recent
	if i := slices.Index(recent.phases[:], phase); i >= 0 {
		r.shard.fastPaths.StreamCacheHits++
		return recent.streams[i]
	}
	s, found := r.shard.streams.Load(streamKey{r.id, phase})
	if found && !r.shard.runtime.options.Reference {
		i := int(recent.oldest) % len(recent.phases)
		recent.phases[i], recent.streams[i] = phase, s
		recent.oldest++
	}
	return s
}

func (recent *recentStreams) forget(phase uint32) {
	if i := slices.Index(recent.phases[:], phase); i >= 0 {
		recent.phases[i], recent.streams[i] = 0, nil
	}
}

// enqueue makes a phase wait, and returns its queue.
func (r *rank) enqueue(id uint32, priority int) int {
	s := &stream{rank: r, id: id, phase: &r.shard.runtime.schedule.phases[id], priority: priority}
	r.shard.streams.Store(streamKey{r.id, id}, s)
	q := &r.queues[s.phase.queue]
	q.waiting = slices.Insert(q.waiting, q.placeOf(s, r.shard.runtime.schedule.queueOrder), s)
	return s.phase.queue
}

// placeOf walks a newcomer from the front of the queue until it may go ahead of
// a waiting stream.
func (q *queue) placeOf(s *stream, order QueueOrder) int {
	if shard := s.rank.shard; order == ByPriority && len(q.waiting) > 0 && !shard.runtime.options.Reference {
		shard.fastPaths.QueueSearches++ // the queue is sorted, which spares the walk
		return sort.Search(len(q.waiting), func(place int) bool { return q.waiting[place].priority < s.priority })
	}
	if op := s.phase.spec.Op; op != plan.ReduceScatter && op != plan.AllGather {
		order = ByPriority
	}
	place := 0
	for place < len(q.waiting) && q.keepsPlace(place, s, order) {
		place++
	}
	return place
}

func (q *queue) keepsPlace(place int, newcomer *stream, order QueueOrder) bool {
	s := q.waiting[place]
	switch order {
	case KeepPairs:
		if place == 0 {
			return len(q.running) > 0 || s.priority > newcomer.priority
		}
		return s.priority > newcomer.priority || arePair(q.waiting[place-1].phase.spec.Op, s.phase.spec.Op)
	case SmallestFirst:
		return newcomer.phase.later == 1 || s.phase.largestBytes < newcomer.phase.largestBytes
	case FewestPhasesFirst:
		return s.phase.later < newcomer.phase.later
	default:
		return s.priority >= newcomer.priority
	}
}

func arePair(a, b plan.Op) bool {
	return a == plan.ReduceScatter && b == plan.AllGather || a == plan.AllGather && b == plan.ReduceScatter
}

// admit starts what a queue has room for, and what other ranks have claimed.
func (r *rank) admit(index int) {
	q := &r.queues[index]
	for len(q.waiting) > 0 && len(q.running) < r.shard.runtime.schedule.queueSlots[index] {
		r.start(q.waiting[0], q.started)
	}
	r.honourClaims()
}

// start runs a waiting stream at the given position of its queue's order.
func (r *rank) start(s *stream, position uint32) {
	q := &r.queues[s.phase.queue]
	if len(q.running) == 0 {
		r.timeline.setBusy(s.phase.queue, true, r.shard.now)
	}
	q.waiting, q.running = without(q.waiting, s), append(q.running, s)
	q.started++
	s.running, s.position = true, position
	r.claims = slices.DeleteFunc(r.claims, func(c claim) bool { return c.phase == s.id })
	r.timeline.advance(s.phase.call, r.shard.now, engine.Never)
	if !r.replays(s) {
		s.execute()
	}
}

// leave ends a stream's phase, and moves its chunk on.
func (r *rank) leave(s *stream) {
	q := &r.queues[s.phase.queue]
	if q.running = without(q.running, s); len(q.running) == 0 {
		r.timeline.setBusy(s.phase.queue, false, r.shard.now)
	}
	r.shard.streams.Delete(streamKey{r.id, s.id})
	r.recent.forget(s.id)
	if s.phase.next == 0 {
		r.admit(s.phase.queue)
		r.finishChunk(s.phase.call)
		return
	}
	next := r.enqueue(s.phase.next, s.priority)
	r.admit(s.phase.queue)
	r.admit(next)
}

func without(streams []*stream, s *stream) []*stream {
	i := slices.Index(streams, s)
	return slices.Delete(streams, i, i+1)
}
