package exec

import (
	"sync/atomic"

	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/netmodel"
)

// block is the progress of one plan.ThreadBlock.
type block struct {
	plan.ThreadBlock
	stream      *stream
	handed      int // stages
	outstanding int // receives
	awaitedTag  uint64
	inline      missingFlow // with no tag if there is none
	// These are narrow so that a block fills two cache lines.
	index int32
	hops  int32 // begun
	ended int32 // hops that have ended and not yet handed over a stage

	// For observers: see shown.go.
	shownSender atomic.Int32
	shown       atomic.Uint64
}

// largeGroup is the size above which no shard keeps room for a stage with a flow to
// every member. Together, the shards would keep room for all of the flows.
const largeGroup = 64

// endHop hands over the next stage, and any that a gate held back.
func (b *block) endHop() {
	shard := b.stream.rank.shard
	if p := b.stream.phase; p.Spec.Op != program.AllToAll || p.Group.Size <= largeGroup || b.Stages > 1 {
		b.handOver(&shard.stage)
		return
	}
	stage := shard.largeStages.Get().(*plan.Stage)
	b.handOver(stage)
	shard.largeStages.Put(stage)
}

func (b *block) handOver(stage *plan.Stage) {
	for b.ended++; b.ended > 0; b.ended-- {
		stage.Reset()
		b.Stage(b.handed, stage)
		if stage.Gate && b.outstanding > 0 {
			return
		}
		b.handed++
		b.send(stage)
		if b.post(stage); stage.Passes {
			b.beginHop()
		}
	}
	b.closeIfDone()
}

func (b *block) send(stage *plan.Stage) {
	s := b.stream
	for _, flow := range stage.Sends {
		m := netmodel.Message{
			From: b.Node, To: flow.Peer, Bytes: flow.Bytes, Tag: tag.Make(s.id, flow.Channel, flow.Step), Note: s.position, Lane: -1,
			Connection: flow.Connection, Limit: flow.Limit,
		}
		if shard := s.rank.shard; stage.Signals {
			shard.site.Signal(shard.now+plan.SignalTime, m)
			continue
		}
		if untold := s.rank.shard.untold; untold != nil && stage.Unawaited {
			untold.SendUntold(m)
			continue
		}
		if b.Node == s.rank.gpu {
			s.unsent++
		}
		if stage.AwaitSent {
			b.awaitedTag = m.Tag
			s.awaitingSent++
		}
		s.rank.shard.site.Send(m)
	}
}

func (b *block) post(stage *plan.Stage) {
	s, receives := b.stream, stage.Receives
	shard := s.rank.shard
	missing, gather := 0, b.newGather(receives)
	for _, flow := range receives {
		key := match.Key{From: flow.Peer, To: b.Node, Tag: tag.Make(s.id, flow.Channel, flow.Step)}
		if gather.post(key, flow.Bytes) || b.postInline(key, flow.Bytes) || !shard.receives.Post(key, flow.Bytes, b) {
			missing++
		} else if b.Node == s.rank.gpu {
			s.rank.earlyMessages--
		}
	}
	b.outstanding += missing
	shard.pendingReceives += int64(missing)
	if gather != nil && gather.missing > 0 {
		gather.showLast(len(gather.senders) - 1)
		s.shownGather.Store(gather)
	}
	showStage(b, stage.Signals)
	if missing == 0 && len(receives) > 0 {
		b.beginHop()
	}
}

func (b *block) received() {
	if b.outstanding--; b.outstanding == 0 || b.Window > 1 {
		b.beginHop()
		b.closeIfDone()
	}
}

func (b *block) closeIfDone() {
	if b.handed == b.Stages && b.outstanding == 0 {
		s := b.stream
		if s.openBlocks--; s.openBlocks > 0 || s.unsent > 0 || s.rank.shard.barrier != nil { // or the stream ends now
			hide(b, shownWaiting)
		}
		s.leaveIfDone()
	}
}
