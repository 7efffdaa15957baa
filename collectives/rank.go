package collectives

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Values of rank.blockedOn besides a call.
const (
	notBlocked int32 = -1 - iota
	allCalls
)

// rank runs one script. The script keeps its own clock and runs ahead of
// simulated time through compute steps, so that it sleeps only before a call.
type rank struct {
	shard  *shard
	id     int32
	bus    *sharedBus // nil unless the system has one
	recent recentStreams

	earlyMessages int // in the shard's table, before their receives

	script    []Step
	step      int         // the next
	clock     engine.Time // at which that step begins
	blockedOn int32
	slowdown  float64

	open     map[int32]openCall // whose flows have not finished
	updating []update           // calls in their update delay, and some past it
	lastDone engine.Time

	queues   []queue
	priority int // of the next call
	claims   []claim
	planned  plannedReplay

	totals   RankTotals
	timeline *Timeline // nil unless recorded
}

type openCall struct {
	issued engine.Time
	chunks int // unfinished
}

type update struct {
	call int32
	done engine.Time
}

// length returns how long a step takes by itself.
func (s Step) length(slowdown float64) engine.Time {
	if s.Kind == Compute && slowdown != 1 {
		return engine.Time(float64(s.Duration) * slowdown)
	}
	return s.Duration
}

func (r *rank) call(id int32) *Call { return &r.shard.runtime.job.Calls[id] }

// resume runs the script until it has to sleep or wait, or ends.
func (r *rank) resume() {
	r.blockedOn = notBlocked
	for r.step < len(r.script) {
		step := r.script[r.step]
		switch step.Kind {
		case Compute:
			r.totals.Compute += step.length(r.slowdown)
			r.clock += step.length(r.slowdown)
		case Idle:
			r.clock += step.Duration
		case Issue:
			if !r.issueAhead(step.Call) {
				if r.sleeps() {
					return
				}
				r.endStep() // first, as a replay looks at the steps to come
				r.issue(step.Call)
				continue
			}
		case Wait:
			if _, open := r.open[step.Call]; open {
				r.blockedOn = step.Call
				return
			}
			r.clock = max(r.clock, r.doneAt(step.Call))
		}
		r.endStep()
	}
	r.finish()
}

func (r *rank) endStep() {
	r.timeline.endStep(r.step, r.clock)
	r.step++
}

// sleeps reports whether simulated time has yet to catch up with the script.
func (r *rank) sleeps() bool {
	if r.clock <= r.shard.now {
		return false
	}
	r.shard.site.WakeAt(r.clock, r.id, scriptTag)
	return true
}

func (r *rank) finish() {
	if len(r.open) > 0 {
		r.blockedOn = allCalls
		return
	}
	if r.clock = max(r.clock, r.lastDone); r.sleeps() {
		return
	}
	r.totals.Finish = r.clock
	if r.timeline != nil {
		r.timeline.Finish = r.clock
	}
	r.shard.finishedRanks++
}

// issueAhead issues a call that needs no flow of this rank, and reports whether
// it is one.
func (r *rank) issueAhead(id int32) bool {
	call := r.call(id)
	if call.isSignal() && call.Group.index(r.id) == call.From {
		to := r.id + int32((call.To-call.From)*call.Group.Stride)
		phase := r.shard.runtime.schedule.calls[id].chunks[0]
		r.shard.site.Signal(r.clock, netmodel.Message{From: r.id, To: to, Tag: makeTag(phase, 0, 0)})
	} else if !call.isFree() {
		return false
	}
	r.nextPriority(r.shard.runtime.schedule.calls[id].order)
	r.timeline.issue(id, r.clock, "")
	r.timeline.advance(id, r.clock, r.clock)
	return true
}

func (r *rank) issue(id int32) {
	scheduled := &r.shard.runtime.schedule.calls[id]
	if r.open == nil {
		r.open = map[int32]openCall{}
	}
	r.open[id] = openCall{r.clock, len(scheduled.chunks)}
	r.timeline.issue(id, r.clock, scheduled.algorithm)
	priority := r.nextPriority(scheduled.order)
	for _, phase := range scheduled.chunks {
		r.admit(r.enqueue(phase, priority))
	}
}

// highestPriority is above what the calls of any job can count up to.
const highestPriority = 1 << 30

func (r *rank) nextPriority(order Order) int {
	priority := r.priority
	switch order {
	case LIFO:
		r.priority++
	case FIFO:
		r.priority--
	case Highest:
		return highestPriority
	}
	return priority
}

// finishChunk notes that a chunk of a call has left its last phase.
func (r *rank) finishChunk(id int32) {
	open := r.open[id]
	if open.chunks--; open.chunks > 0 {
		r.open[id] = open
		return
	}
	delete(r.open, id)
	call, now := r.call(id), r.shard.now
	done := now + call.UpdateDelay
	r.lastDone = max(r.lastDone, done)
	r.updating = append(slices.DeleteFunc(r.updating, func(u update) bool { return u.done < now }), update{id, done})
	r.timeline.advance(id, now, done)
	if onDone := r.shard.runtime.options.OnDone; onDone != nil && call.Group.index(r.id) == call.To {
		onDone(id, done-open.issued)
	}
	if r.blockedOn == id || r.blockedOn == allCalls {
		r.resume()
	}
}

// doneAt returns when a call that is not open is done, or 0 if that is past.
func (r *rank) doneAt(id int32) engine.Time {
	for _, u := range r.updating {
		if u.call == id {
			return u.done
		}
	}
	return 0
}
