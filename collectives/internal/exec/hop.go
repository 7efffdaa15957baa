package exec

import (
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/system"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/engine"
)

// ncclReductionDelay is what SimAI charges for a reduction of any size.
const ncclReductionDelay = 30 * engine.Nanosecond

// beginHop releases the block's next stage, if it has one.
func (b *block) beginHop() {
	index := int(b.hops)
	if index == b.Stages {
		return
	}
	s, hop := b.stream, b.Hop(index)
	r, wake := s.rank, tag.Make(s.id, int(b.index), index)
	var after engine.Time // the data has been moved
	switch {
	case hop.Kind == plan.Release:
		if hop = s.release(hop, b.Channel); hop.Reduce == plan.Reduction {
			after = ncclReductionDelay
		}
		if r.bus != nil {
			hop.Bytes = b.nextBytes()
		}
	case hop.Reduce == plan.Reduction:
		// The reduction is an event of its own even if it takes no time. In
		// ASTRA-sim, that decides which of two phases that end together goes first.
		wake = tag.Make(s.id, tag.ReductionChannel, index)
	}
	b.hops++
	switch shard := r.shard; {
	case hop.Kind == plan.Timed:
		shard.site.WakeAt(shard.now+hop.Delay, r.gpu, wake)
	case r.bus != nil:
		r.bus.Carry(shard.now, hop, after, wake)
	default:
		shard.site.WakeAt(shard.now+shard.hopDelay+after, r.gpu, wake)
	}
}

// release counts a hop of SimAI's model in its channel's cycle, and returns
// the classic hop that it amounts to.
func (s *stream) release(hop plan.Hop, channel int) plan.Hop {
	released := plan.Hop{Kind: plan.Returning}
	count := &s.releases[channel]
	if *count == 0 { // the zero-latency release
		s.toggle, released.Kind = !s.toggle, plan.Outbound
	} else if hop.Reduce == plan.Reduction || hop.Reduce == plan.ReductionWhileToggled && s.toggle {
		released.Reduce = plan.Reduction
	}
	if *count++; *count == s.phase.Cycle {
		*count = 0
	}
	return released
}

// nextBytes returns the size of the next hop of SimAI's model.
func (b *block) nextBytes() (bytes int64) {
	stage := &b.stream.rank.shard.sizedStage
	stage.Reset()
	b.Stage(int(b.hops), stage)
	for _, flow := range stage.Sends {
		bytes += flow.Bytes
	}
	return bytes
}

// reduce is the second part of a classic hop: two reads and a write.
func (b *block) reduce(hop int) {
	s := b.stream
	shard := s.rank.shard
	access := engine.Time(min(float64(b.Hop(hop).Bytes)/shard.schedule.System.MemoryBandwidth, system.LongestDelay/4))
	shard.site.WakeAt(shard.now+3*access, s.rank.gpu, tag.Make(s.id, int(b.index), hop))
}
