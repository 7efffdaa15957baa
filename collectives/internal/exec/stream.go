package exec

import (
	"slices"
	"sync/atomic"

	"github.com/weftsim/weft/collectives/internal/critical"
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
)

// stream is one rank's part in one phase, from the queue until its flows have
// all been sent and received. Neither it nor its blocks are used again, as an
// observer may still hold them.
type stream struct {
	rank     *rank
	phase    *schedule.Phase
	id       uint32 // of the phase, in its call's round
	position uint32 // in its queue's order of starts
	priority int
	call     int32 // its number
	node     int32 // that issued it, in a graph
	running  bool
	replayed bool
	started  engine.Time
	path     critical.Stream

	toggle        bool
	isShown       atomic.Bool // see registry.show
	blocks        []block
	releases      []int  // by channel, since its cycle began
	firstReleases [1]int // which spares most an allocation
	openBlocks    int
	unsent        int
	awaitingSent  int     // blocks
	gather        *gather // nil unless it misses a message
	shownGather   atomic.Pointer[gather]
}

func (s *stream) instance() schedule.Instance {
	return schedule.Instance{Phase: s.phase, ID: s.id, Call: s.call}
}

// plannedTransfer is a rank's part in a phase.
type plannedTransfer struct {
	phase  *schedule.Phase
	blocks []plan.ThreadBlock
}

// mostPlannedTransfers is a send and a receive in each direction of a pipeline.
const mostPlannedTransfers = 4

// blocksOf returns the rank's part in a phase, until it is called again. A transfer that
// comes in every round is planned once.
func (r *rank) blocksOf(p *schedule.Phase) []plan.ThreadBlock {
	for i := range r.planned {
		if r.planned[i].phase == p {
			return r.planned[i].blocks
		}
	}
	shard := r.shard
	shard.blocks = shard.schedule.Blocks(p, r.id, shard.blocks[:0])
	if p.Spec.Op == program.Transfer && program.Rounds(&shard.schedule.Job) > 1 && len(r.planned) < mostPlannedTransfers && !shard.options.Reference {
		r.planned = append(r.planned, plannedTransfer{p, slices.Clone(shard.blocks)})
	}
	return shard.blocks
}

// execute starts the stream's blocks.
func (s *stream) execute() {
	r, p := s.rank, s.phase
	shard := r.shard
	if p.Boosted && int(program.First(p.Group, r.id))%program.RanksPerScript(&shard.schedule.Job) != 0 {
		// The rank only waits for the set of its script's first rank.
		r.streams.show(s)
		s.finish()
		return
	}
	plans := r.blocksOf(p)
	s.blocks, s.openBlocks = make([]block, len(plans)), len(plans)
	channels := 0
	for i, planned := range plans {
		s.blocks[i] = block{ThreadBlock: planned, stream: s, index: int32(i)}
		channels = max(channels, planned.Channel+1)
	}
	if s.releases = s.firstReleases[:]; channels > len(s.firstReleases) {
		s.releases = make([]int, channels)
	}
	r.streams.show(s)
	for i := range s.blocks {
		for range s.blocks[i].Window {
			s.blocks[i].beginHop()
		}
	}
}

func (s *stream) sent(sent uint64) {
	for i := 0; s.awaitingSent > 0 && i < len(s.blocks); i++ {
		if b := &s.blocks[i]; b.awaitedTag == sent {
			b.awaitedTag = 0
			s.awaitingSent--
			b.beginHop()
		}
	}
	s.unsent--
	s.leaveIfDone()
}

func (s *stream) leaveIfDone() {
	if s.openBlocks == 0 && s.unsent == 0 {
		s.finish()
	}
}

func (s *stream) finish() {
	if barrier := s.rank.shard.barrier; barrier != nil && s.phase.Spec.Op != program.Transfer {
		barrier.arrive(s)
	} else {
		s.rank.dispatcher.leave(s)
	}
}
