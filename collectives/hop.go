package collectives

import (
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/engine"
)

// ncclReductionDelay is what SimAI charges for a reduction of any size.
const ncclReductionDelay = 30 * engine.Nanosecond

// longestDelay is past the engine's limit of time, and safe to add to any time.
const longestDelay = 1 << 62

// hopCosts holds what the delays inside a rank depend on.
type hopCosts struct {
	hopDelay        engine.Time
	memoryBandwidth float64
	bus             *Bus
}

// reductionDelay returns the time of two reads and a write.
func (c *hopCosts) reductionDelay(bytes int64) engine.Time {
	return 3 * engine.Time(min(float64(bytes)/c.memoryBandwidth, longestDelay/4))
}

// beginHop releases the lane's next stage, if it has one.
func (l *lane) beginHop() {
	if l.hops == l.Stages {
		return
	}
	s, hop := l.stream, l.Hop(l.hops)
	r, tag := s.rank, makeTag(s.id, l.index, l.hops)
	var after engine.Time // the data has been moved
	switch {
	case hop.Kind == plan.Release:
		if hop = s.release(hop, l.Channel); hop.Reduce == plan.Reduction {
			after = ncclReductionDelay
		}
		if r.bus != nil {
			hop.Bytes = r.bus.bytesSent(l)
		}
	case hop.Reduce == plan.Reduction:
		// The reduction is an event of its own even if it takes no time. In
		// ASTRA-sim, that decides which of two phases that end together goes first.
		tag = makeTag(s.id, reductionLane, l.hops)
	}
	l.hops++
	switch shard := r.shard; {
	case hop.Kind == plan.Free:
		shard.site.WakeAt(shard.now, r.id, tag)
	case r.bus != nil:
		r.bus.carry(hop, after, tag)
	default:
		shard.site.WakeAt(shard.now+shard.runtime.schedule.hopDelay+after, r.id, tag)
	}
}

// release counts a hop of the NCCL model in its channel's cycle, and returns
// the classic hop that it amounts to.
func (s *stream) release(hop plan.Hop, channel int) plan.Hop {
	released := plan.Hop{Kind: plan.Returning}
	count := &s.releases[channel]
	if *count == 0 { // the zero-latency release
		s.toggle, released.Kind = !s.toggle, plan.Outbound
	} else if hop.Reduce == plan.Reduction || hop.Reduce == plan.ReductionWhileToggled && s.toggle {
		released.Reduce = plan.Reduction
	}
	if *count++; *count == s.phase.cycle {
		*count = 0
	}
	return released
}

// reduce is the second part of a classic hop.
func (l *lane) reduce(hop int) {
	s := l.stream
	shard := s.rank.shard
	shard.site.WakeAt(shard.now+shard.runtime.schedule.reductionDelay(l.Hop(hop).Bytes), s.rank.id, makeTag(s.id, l.index, hop))
}
