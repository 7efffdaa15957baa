package collectives

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// longestForecast bounds the steps of one script that a proof looks at.
const longestForecast = 512

// isolation is an attempt to prove that a collective, which one rank is about
// to start, will have its members' NVLinks to itself.
type isolation struct {
	stream      *stream
	members     []int32
	sendLatency engine.Time
}

// arrival is when a member starts the collective, and its next step after that.
type arrival struct {
	at   engine.Time
	step int
}

// outcome returns what the collective will do, or nil if the proof fails.
func (i isolation) outcome(site netmodel.Replayer) *outcome {
	shard := i.stream.rank.shard
	scratch := &shard.replay
	horizon := min(site.Horizon(), shard.runtime.options.StopAt)
	var idle bool
	if scratch.key, idle = site.Describe(i.members, scratch.key[:0]); !idle || horizon <= shard.now {
		return nil
	}
	neighbours := i.neighbours()
	scratch.arrivals = scratch.arrivals[:0]
	for n := range neighbours {
		r := &neighbours[n]
		if r.shard == shard && i.hasRival(r) {
			return nil
		}
		if slices.Contains(i.members, r.id) {
			a, certain := i.arrivalOf(r)
			if !certain {
				return nil
			}
			scratch.arrivals = append(scratch.arrivals, a)
		}
	}
	o := shard.rehearsed(site, i.stream.phase)
	if o.recording == nil || shard.now+o.recording.Length() >= horizon || !i.lasts(o, neighbours) {
		return nil
	}
	return o
}

// neighbours returns the ranks of the server. Those of another shard are on
// another NVSwitch, and only their id and shard may be read.
func (i isolation) neighbours() []rank {
	runtime := i.stream.rank.shard.runtime
	first := int(i.members[0]) - int(i.members[0])%runtime.layout.RanksPerServer
	return runtime.ranks[first:min(first+runtime.layout.RanksPerServer, len(runtime.ranks))]
}

// rivals reports whether a rank's part in a call might use a member's NVLink:
// its set holds a member, and more than one rank of this server.
func (i isolation) rivals(r *rank, id int32) bool {
	call := r.call(id)
	if call.isFree() || call.isSignal() {
		return false
	}
	g, perServer := call.Group, r.shard.runtime.layout.RanksPerServer
	index, seat := g.index(r.id), int(r.id)%perServer
	if (index == 0 || seat < g.Stride) && (index == g.Size-1 || seat+g.Stride >= perServer) {
		return false
	}
	first := g.first(r.id)
	return slices.ContainsFunc(i.members, func(member int32) bool { return g.first(member) == first })
}

// hasRival looks at the calls that a rank has issued. A waiting one counts,
// because another rank's claim can start it at any time.
func (i isolation) hasRival(r *rank) bool {
	for q := range r.queues {
		for _, streams := range [...][]*stream{r.queues[q].running, r.queues[q].waiting} {
			if len(streams) > longestForecast ||
				slices.ContainsFunc(streams, func(s *stream) bool { return s != i.stream && i.rivals(r, s.phase.call) }) {
				return true
			}
		}
	}
	return false
}

// arrivalOf finds when a member will start the collective. That is certain if
// nothing before it can block the script or take a place in its queue.
func (i isolation) arrivalOf(r *rank) (a arrival, certain bool) {
	p := i.stream.phase
	if r == i.stream.rank {
		return arrival{r.shard.now, r.step}, true
	}
	if r.blockedOn != notBlocked || len(r.queues[p.queue].running) > 0 || r.hasPhasesToCome() {
		return a, false
	}
	a.at = r.clock
	for n, step := range r.script[r.step:min(r.step+longestForecast, len(r.script))] {
		a.at += step.length(r.slowdown)
		switch {
		case step.Kind == Compute || step.Kind == Idle || r.call(step.Call).isFree():
		case step.Kind == Issue && step.Call == p.call:
			a.step = r.step + n + 1
			return a, true
		case step.Kind == Wait || i.rivals(r, step.Call) || r.shard.runtime.schedule.mayUse(step.Call, p.queue):
			return a, false
		}
	}
	return a, false
}

// hasPhasesToCome reports whether a stream may yet move to another queue.
func (r *rank) hasPhasesToCome() bool {
	moves := func(s *stream) bool { return s.phase.next != 0 }
	return slices.ContainsFunc(r.queues, func(q queue) bool {
		return slices.ContainsFunc(q.running, moves) || slices.ContainsFunc(q.waiting, moves)
	})
}

// mayUse reports whether a call might enter a queue.
func (s *schedule) mayUse(call int32, queue int) bool {
	return slices.ContainsFunc(s.calls[call].chunks, func(id uint32) bool { return s.phases[id].queue == queue || s.phases[id].next != 0 })
}

// lasts reports whether no rank can start a rival flow before the last ACK.
func (i isolation) lasts(o *outcome, neighbours []rank) bool {
	shard := i.stream.rank.shard
	end := shard.now + o.recording.Length()
	for n := range neighbours {
		r := &neighbours[n]
		if r.shard != shard {
			continue
		}
		from, finish := arrival{max(r.clock, shard.now), r.step}, engine.Time(0)
		if member := slices.Index(i.members, r.id); member >= 0 {
			if finish = shard.now + o.finishes[member]; r != i.stream.rank {
				from = shard.replay.arrivals[member]
			}
		}
		if !i.staysClear(r, from, finish, end) {
			return false
		}
	}
	return true
}

// staysClear follows a script with the earliest times that its steps can have.
// finish is when the rank finishes the collective, if it is a member.
func (i isolation) staysClear(r *rank, from arrival, finish, end engine.Time) bool {
	clock := from.at
	var last update // the call issued last, and the soonest that it can be done
	for n, step := range r.script[from.step:] {
		if clock += step.length(r.slowdown); clock+i.sendLatency > end {
			return true
		}
		switch {
		case n == longestForecast || step.Kind == Issue && i.rivals(r, step.Call):
			return false
		case step.Kind == Compute || step.Kind == Idle || r.call(step.Call).isFree():
		case step.Kind == Issue && r.call(step.Call).Op < Broadcast: // every rank sends
			last = update{step.Call, clock + i.sendLatency}
		case step.Kind == Wait && step.Call == i.stream.phase.call && finish > 0:
			clock = max(clock, finish+r.call(step.Call).UpdateDelay)
		case step.Kind == Wait && step.Call == last.call:
			clock = max(clock, last.done)
		}
	}
	return true
}
