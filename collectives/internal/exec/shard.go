package exec

import (
	"sync"

	"github.com/weftsim/weft/collectives/internal/bus"
	"github.com/weftsim/weft/collectives/internal/critical"
	"github.com/weftsim/weft/collectives/internal/invariant"
	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/collectives/internal/tenancy"
	"github.com/weftsim/weft/collectives/internal/timeline"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// shard is the client of one site, and owns the ranks there. Only that site's
// LP writes to its maps, so their locks are never contended.
type shard struct {
	site     netmodel.Site
	untold   tenancy.UntoldSender // the site, or nil
	now      engine.Time          // of the last callback
	ranks    []*rank              // its own
	byNode   []*rank              // the placement's way back; nil for a node without a rank
	hopDelay engine.Time
	napLead  engine.Time // how far a script stays ahead when it naps
	inlines  bool        // receives; see postInline
	receives match.Table[*block]
	streams  *streamMap

	schedule *schedule.Schedule
	options  *Options
	barrier  *barrier // nil without lockstep
	replayer Replayer // nil without replay

	stage, sizedStage plan.Stage         // scratch
	blocks            []plan.ThreadBlock // scratch
	largeStages       *sync.Pool         // of *plan.Stage, shared by all shards: see largeGroup

	warmed           int // only keeps the compiler from dropping the loads
	finishedRanks    int
	pendingReceives  int64
	inlineReceives   int64 // so far
	gatheredReceives int64 // likewise
}

// rank holds the parts of one rank. All belong to its shard.
type rank struct {
	shard *shard
	id    int32
	gpu   int32       // its node in the network
	bus   *bus.Shared // nil unless the system has one

	earlyMessages int // in the shard's table, before their receives
	gathers       int // in its streams

	planned    []plannedTransfer
	streams    registry
	dispatcher dispatcher
	script     script
	graph      *graph             // nil unless it drives the script
	timeline   *timeline.Recorder // nil unless recorded
	path       *critical.Rank     // nil without a tracker
}

// rankOn returns the rank on a node, or nil for an NVSwitch.
func (s *shard) rankOn(node int32) *rank {
	if uint(node) >= uint(len(s.byNode)) {
		return nil
	}
	return s.byNode[node]
}

// Warm reads what the ranks' next callbacks will need, a level at a time so that the
// loads overlap. A network may call it when many callbacks are due.
func (s *shard) Warm() {
	var streams [16]*stream
	ranks, sum := s.ranks[:min(len(s.ranks), len(streams))], 0
	for i, r := range ranks {
		streams[i], sum = r.streams.newest(), sum+r.gathers
	}
	for _, stream := range streams[:len(ranks)] {
		if stream != nil && len(stream.blocks) > 0 {
			b := &stream.blocks[0]
			sum += b.Stages + b.outstanding + int(b.inline.key.Tag) + stream.releases[0] + int(stream.id)
		}
	}
	s.warmed = sum
}

// enter begins a callback.
func (s *shard) enter(now engine.Time) {
	if invariant.Enabled {
		invariant.Check(now >= s.now, "time ran back from %d to %d ns", s.now, now)
	}
	s.now = now
}

// Wake implements netmodel.Client.
func (s *shard) Wake(node int32, wake uint64) {
	s.enter(s.site.Now())
	r := s.byNode[node]
	switch phase, channel := tag.Phase(wake), tag.Channel(wake); {
	case phase == 0:
		r.wake(wake)
	case channel == tag.ReplayChannel:
		r.dispatcher.leave(r.streams.find(phase))
	case channel == tag.ReductionChannel:
		r.streams.find(phase).blocks[0].reduce(tag.Step(wake))
	default:
		r.streams.find(phase).blocks[channel].endHop()
	}
}

// wake handles the wakes that belong to no phase.
func (r *rank) wake(wake uint64) {
	switch {
	case wake == tag.Script && r.graph != nil:
		r.graph.wake()
	case wake == tag.Deadlock && r.graph != nil && r.graph.outOfTurn != noNode:
		r.graph.startOutOfTurn()
	case wake == tag.Script:
		r.script.resume()
	case wake == tag.Deadlock:
		r.dispatcher.startOldest()
	case tag.IsFlow(wake):
		r.shard.options.Traffic.StartDue(r.shard.site, r.id)
	default:
		r.bus.Wake(r.shard.now, wake)
	}
}

// Sent implements netmodel.Client. Nothing waits for the sends of an NVSwitch or a
// relay, or for a single flow to leave.
func (s *shard) Sent(node int32, sent uint64) {
	s.enter(s.site.Now())
	if r := s.rankOn(node); r != nil && !tag.IsFlow(sent) && !plan.StartsAtRelay(tag.Channel(sent)) {
		r.streams.find(tag.Phase(sent)).sent(sent)
	}
}

// Delivered implements netmodel.Client.
func (s *shard) Delivered(m netmodel.Message) {
	s.enter(s.site.Now())
	if tag.IsFlow(m.Tag) {
		s.deliverFlow(m)
		return
	}
	key := match.Key{From: m.From, To: m.To, Tag: m.Tag}
	var waiter *block
	r := s.rankOn(m.To)
	if r != nil && r.gathers > 0 {
		waiter = r.deliverGathered(key)
	}
	if waiter == nil && r != nil && s.inlines {
		waiter = r.deliverInline(key)
	}
	if waiter == nil {
		waiter, _ = s.receives.Deliver(key, m.Bytes)
	}
	if waiter != nil {
		s.pendingReceives--
		waiter.received()
	} else if r != nil && !plan.EndsAtRelay(tag.Channel(m.Tag)) {
		r.earlyMessages++
		r.dispatcher.claim(tag.Phase(m.Tag), m.Note)
	}
}
