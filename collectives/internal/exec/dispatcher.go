package exec

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/system"
	"github.com/weftsim/weft/collectives/internal/tag"
)

// dispatcher moves one rank's streams through its queues.
type dispatcher struct {
	rank     *rank
	queues   []queue
	claims   []claim
	searches int64 // of a sorted queue
	issued   issueLog
}

// enqueue makes a chunk of a call wait in its first phase, and returns that one's queue.
func (d *dispatcher) enqueue(call int32, phase, id uint32, priority int) int {
	r := d.rank
	s := &stream{rank: r, call: call, id: id, phase: &r.shard.schedule.Phases[phase], priority: priority}
	if r.graph != nil {
		s.node = r.graph.open[call].node
	}
	queue := d.insert(s)
	d.issued.add(s)
	return queue
}

// insert makes a stream wait, and returns its queue.
func (d *dispatcher) insert(s *stream) int {
	shard := d.rank.shard
	d.rank.streams.add(s)
	q, place := &d.queues[s.phase.Queue], 0
	switch order := shard.schedule.System.QueueOrder; {
	case len(q.waiting) == 0:
	case order == system.ByPriority && !shard.options.Reference:
		d.searches++
		place = q.search(s)
	default:
		place = q.placeOf(s, order)
	}
	q.waiting = slices.Insert(q.waiting, place, s)
	return s.phase.Queue
}

// admit starts what a queue has room for, and what other ranks have claimed.
func (d *dispatcher) admit(index int) {
	q := &d.queues[index]
	for len(q.waiting) > 0 && len(q.running) < d.rank.shard.schedule.QueueSlots[index] {
		d.start(q.waiting[0], q.started)
	}
	d.honourClaims()
}

// hasMoreToStart reports whether the end of a stream will start another.
func (d *dispatcher) hasMoreToStart() bool {
	for i := range d.queues {
		if q := &d.queues[i]; len(q.waiting) > 0 || slices.ContainsFunc(q.running, func(s *stream) bool { return s.phase.Next != 0 }) {
			return true
		}
	}
	return false
}

// start runs a waiting stream at the given position of its queue's order.
func (d *dispatcher) start(s *stream, position uint32) {
	r, q := d.rank, &d.queues[s.phase.Queue]
	shard := r.shard
	if len(q.running) == 0 {
		r.timeline.ToggleBusy(s.phase.Queue, shard.now)
	}
	q.waiting, q.running = without(q.waiting, s), append(q.running, s)
	q.started++
	s.running, s.position, s.started = true, position, shard.now
	d.claims = slices.DeleteFunc(d.claims, func(c claim) bool { return c.phase == s.id })
	r.timeline.Start(s.call, shard.now)
	s.path = r.path.Start(s.instance(), shard.now)
	if shard.replayer != nil {
		if finish, replayed := shard.replayer.Replay(r.id, s.instance()); replayed {
			s.replayed = true
			r.streams.show(s)
			shard.site.WakeAt(finish, r.gpu, tag.Make(s.id, tag.ReplayChannel, 0))
			return
		}
	}
	s.execute()
}

// leave ends a stream's phase, and moves its chunk on.
func (d *dispatcher) leave(s *stream) {
	r, q := d.rank, &d.queues[s.phase.Queue]
	if q.running = without(q.running, s); len(q.running) == 0 {
		r.timeline.ToggleBusy(s.phase.Queue, r.shard.now)
	}
	r.streams.remove(s.id)
	r.path.Leave(s.path, s.instance(), r.shard.now)
	if s.phase.Next == 0 {
		d.admit(s.phase.Queue)
		r.script.finishChunk(s.call, r.shard.now-s.started)
		if r.graph != nil {
			r.graph.finishChunk(s.call)
		}
		return
	}
	next := d.insert(&stream{rank: r, call: s.call, node: s.node, id: s.id + 1, phase: &r.shard.schedule.Phases[s.phase.Next], priority: s.priority})
	d.admit(s.phase.Queue)
	d.admit(next)
}
