package collectives

import (
	"slices"

	"github.com/weftsim/weft/engine"
)

// queue is one of a rank's stream queues. Nothing is pre-empted.
type queue struct {
	running []*stream
	waiting []*stream // in the order in which they will start
	started uint32
}

// stream returns the rank's waiting or running stream of a phase, or nil.
func (r *rank) stream(phase uint32) *stream {
	if r.recent == nil || r.recent.id != phase {
		r.recent, _ = r.shard.streams.Load(streamKey{r.id, phase})
	}
	return r.recent
}

// enqueue puts a phase behind the waiting ones of at least its priority, and
// returns its queue.
func (r *rank) enqueue(id uint32, priority int) int {
	s := &stream{rank: r, id: id, phase: &r.shard.runtime.schedule.phases[id], priority: priority}
	r.shard.streams.Store(streamKey{r.id, id}, s)
	q := &r.queues[s.phase.queue]
	place := 0
	for place < len(q.waiting) && q.waiting[place].priority >= priority {
		place++
	}
	q.waiting = slices.Insert(q.waiting, place, s)
	return s.phase.queue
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
	r.recent = nil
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
