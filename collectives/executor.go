package collectives

import (
	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/netmodel"
)

// stream is one rank's part in one phase, from the queue until its flows have
// all been sent and received.
type stream struct {
	rank     *rank
	phase    *phase
	id       uint32 // of the phase
	position uint32 // in its queue's order of starts
	priority int
	running  bool

	toggle       bool
	lanes        []lane
	releases     []int // by channel, since its cycle began
	openLanes    int
	unsent       int
	awaitingSent int // lanes
	sole         soleReceive
}

// lane is the progress of one plan.ThreadBlock.
type lane struct {
	plan.ThreadBlock
	stream      *stream
	index       int
	hops        int // begun
	ended       int // hops that have ended and not yet handed over a stage
	handed      int // stages
	outstanding int // receives
	awaitedTag  uint64
}

// execute starts the stream's lanes.
func (s *stream) execute() {
	r, p := s.rank, s.phase
	shard := r.shard
	if shard.runtime.barrier.excuses(r, p) {
		s.finish()
		return
	}
	shard.lanes = p.algorithm.Blocks(p.spec, shard.runtime.set(p.group, r.id), p.group.index(r.id), shard.lanes[:0])
	s.lanes, s.openLanes = make([]lane, len(shard.lanes)), len(shard.lanes)
	channels := 0
	for i, planned := range shard.lanes {
		s.lanes[i] = lane{ThreadBlock: planned, stream: s, index: i}
		channels = max(channels, planned.Channel+1)
	}
	s.releases = make([]int, channels)
	for i := range s.lanes {
		for range s.lanes[i].Window {
			s.lanes[i].beginHop()
		}
	}
}

// endHop hands over the next stage, and any that a gate held back.
func (l *lane) endHop() {
	stage := &l.stream.rank.shard.stage
	for l.ended++; l.ended > 0; l.ended-- {
		stage.Reset()
		l.Stage(l.handed, stage)
		if stage.Gate && l.outstanding > 0 {
			return
		}
		l.handed++
		l.send(stage)
		l.post(stage.Receives)
	}
	l.closeIfDone()
}

func (l *lane) send(stage *plan.Stage) {
	s := l.stream
	for _, flow := range stage.Sends {
		m := netmodel.Message{
			From: l.Node, To: flow.Peer, Bytes: flow.Bytes, Tag: makeTag(s.id, flow.Channel, flow.Step), Note: s.position, Lane: -1,
		}
		if flow.Pinned {
			m.Lane = int32(flow.Channel)
		}
		if l.Node == s.rank.id {
			s.unsent++
		}
		if stage.AwaitSent {
			l.awaitedTag = m.Tag
			s.awaitingSent++
		}
		s.rank.shard.site.Send(m)
	}
}

func (l *lane) post(receives []plan.Flow) {
	s := l.stream
	shard := s.rank.shard
	missing := 0
	for _, flow := range receives {
		key := match.Key{From: flow.Peer, To: l.Node, Tag: makeTag(s.id, flow.Channel, flow.Step)}
		if l.postSole(key, flow.Bytes) || !shard.receives.Post(key, flow.Bytes, l) {
			missing++
		} else if l.Node == s.rank.id {
			s.rank.earlyMessages--
		}
	}
	l.outstanding += missing
	shard.status.PendingReceives += int64(missing)
	if missing == 0 && len(receives) > 0 {
		l.beginHop()
	}
}

func (l *lane) received() {
	if l.outstanding--; l.outstanding == 0 || l.Window > 1 {
		l.beginHop()
		l.closeIfDone()
	}
}

func (l *lane) closeIfDone() {
	if l.handed == l.Stages && l.outstanding == 0 {
		l.stream.openLanes--
		l.stream.leaveIfDone()
	}
}

func (s *stream) sent(tag uint64) {
	for i := 0; s.awaitingSent > 0 && i < len(s.lanes); i++ {
		if l := &s.lanes[i]; l.awaitedTag == tag {
			l.awaitedTag = 0
			s.awaitingSent--
			l.beginHop()
		}
	}
	s.unsent--
	s.leaveIfDone()
}

func (s *stream) leaveIfDone() {
	if s.openLanes == 0 && s.unsent == 0 {
		s.finish()
	}
}

func (s *stream) finish() {
	if barrier := s.rank.shard.runtime.barrier; barrier != nil && s.phase.spec.Op != plan.Transfer {
		barrier.arrive(s)
	} else {
		s.rank.leave(s)
	}
}
