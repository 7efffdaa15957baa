// Package exec is the one executor: it runs any schedule on any network.
//
// Each site of the network has a shard, which owns the ranks there. A rank's
// script issues calls, its dispatcher takes their streams through the queues,
// and a running stream's thread blocks send and receive.
package exec

import (
	"context"
	"sync"

	"github.com/weftsim/weft/collectives/internal/bus"
	"github.com/weftsim/weft/collectives/internal/critical"
	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/collectives/internal/tenancy"
	"github.com/weftsim/weft/collectives/internal/timeline"
	"github.com/weftsim/weft/collectives/internal/traffic"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Options says how a schedule is run and what is kept of it. The fields that
// collectives.Options has too mean the same.
type Options struct {
	Lockstep  bool
	Reference bool
	StopAt    engine.Time // engine.Never for none
	Record    []int
	NodeName  func(rank, node int32) string
	OnDone    func(call int32, took engine.Time)
	Tracker   *critical.Tracker // nil for none
	Traffic   *traffic.Run      // of a job that has it
	// NewReplayer, if not nil, is called for each site as the run begins. It may
	// return nil.
	NewReplayer func(ctx context.Context, site Site) Replayer
}

// Executor is one run of a schedule.
type Executor struct {
	network  netmodel.Network
	schedule *schedule.Schedule
	options  Options
	ranks    []rank   // each belongs to its shard
	shards   []*shard // of the sites that have ranks

	largeStages sync.Pool
}

// New attaches a schedule's ranks to a network that has no other user.
func New(network netmodel.Network, s *schedule.Schedule, options Options) *Executor {
	e := &Executor{network: network, schedule: s, options: options, ranks: make([]rank, s.Job.Ranks)}
	e.largeStages.New = func() any { return new(plan.Stage) }
	placed := s.Cluster.Placement
	byNode, bySite := make([]*rank, placed.Nodes()), make([]*shard, network.Layout().Sites)
	starts := make([]script, len(s.Job.Scripts))
	for i := range starts {
		starts[i] = script{
			next: program.NewCursor(&s.Job, i), restless: isRestless(&s.Job, i),
			blockedOn: notBlocked, totals: RankTotals{Finish: engine.Never},
		}
	}
	for id := range int32(len(e.ranks)) {
		r := &e.ranks[id]
		r.id, r.gpu, r.path = id, placed.GPU(id), options.Tracker.Rank(id)
		site := network.SiteOf(r.gpu)
		if bySite[site] == nil {
			first, end := placed.Neighbours(id)
			bySite[site] = e.addShard(site, byNode, int(end-first))
		}
		byNode[r.gpu], r.shard = r, bySite[site]
		r.shard.ranks = append(r.shard.ranks, r)
		r.streams = registry{rank: id, all: r.shard.streams, caches: !options.Reference}
		r.dispatcher = dispatcher{rank: r, queues: make([]queue, len(s.QueueSlots))}
		r.script = starts[program.ScriptOf(&s.Job, id)]
		r.script.rank, r.script.speed = r, program.SpeedOf(&s.Job, id)
		if s.System.Bus != nil {
			r.bus = bus.New(*s.System.Bus, r.shard.site, r.gpu)
		}
	}
	for _, id := range options.Record {
		e.ranks[id].timeline = timeline.NewRecorder(s.TransferQueue())
	}
	for id := 0; s.Job.Graphs != nil && id < len(e.ranks); id++ {
		e.ranks[id].graph = newGraph(&e.ranks[id])
	}
	return e
}

// addShard sizes the shard's maps for so many ranks.
func (e *Executor) addShard(site int, byNode []*rank, ranks int) *shard {
	s := &shard{
		byNode: byNode, schedule: e.schedule, options: &e.options, hopDelay: e.schedule.System.HopDelay,
		inlines:  !e.options.Reference,
		receives: match.New[*block](8 * ranks), streams: newStreamMap(2 * ranks), largeStages: &e.largeStages,
	}
	if e.options.Lockstep { // so this shard is the only one
		s.barrier = newBarrier(&e.schedule.Job)
	}
	var client netmodel.Client = s
	if e.options.Traffic.Watches(site) {
		client = watchingShard{s}
	}
	s.site = e.network.Attach(site, client)
	s.untold, _ = s.site.(tenancy.UntoldSender)
	e.shards = append(e.shards, s)
	return s
}

// Run runs the schedule, once, as collectives.Runtime.Run describes.
func (e *Executor) Run(ctx context.Context, observe func(now engine.Time) engine.Time) error {
	return RunTogether(ctx, e.network, []*Tenant{{Executor: e}}, e.options.StopAt, observe)
}

// prepare comes before the network runs, and returns how far ahead the ranks' signals are sent.
func (e *Executor) prepare(ctx context.Context) (lead engine.Time) {
	lead = min(program.SignalLead(&e.schedule.Job), e.options.Traffic.SignalLead())
	if e.schedule.PlansSignal {
		lead = min(lead, plan.SignalTime)
	}
	for _, s := range e.shards {
		if lead != engine.Never {
			s.napLead = lead
		}
		if e.options.NewReplayer != nil {
			s.replayer = e.options.NewReplayer(ctx, Site{s, e.ranks})
		}
	}
	return lead
}

// begin starts the ranks, in the network's first pause.
func (e *Executor) begin() {
	for id := range e.ranks {
		e.network.WakeAt(0, e.ranks[id].gpu, tag.Script)
		if e.options.Traffic != nil {
			e.network.WakeAt(0, e.ranks[id].gpu, tag.OfFlow(0))
		}
	}
}

func (e *Executor) finished() bool {
	count := 0
	for _, s := range e.shards {
		count += s.finishedRanks
	}
	return count == len(e.ranks)
}

// lastCallback returns the latest time at which any rank did anything.
func (e *Executor) lastCallback() engine.Time {
	var last engine.Time
	for _, s := range e.shards {
		last = max(last, s.now)
	}
	return last
}

// RankTotals sums up one rank. In a run that was cut short, Finish is
// engine.Never and Compute includes the step under way.
type RankTotals struct {
	Finish  engine.Time
	Compute engine.Time
}

// Totals returns the totals of every rank, after Run.
func (e *Executor) Totals() []RankTotals {
	totals := make([]RankTotals, len(e.ranks))
	for id := range e.ranks {
		totals[id] = e.ranks[id].script.totals
	}
	if e.options.Traffic != nil {
		addSentFlows(totals, e.schedule, e.options.Traffic)
	}
	return totals
}

// History returns that of a rank in Options.Record, after Run.
func (e *Executor) History(rank int) timeline.History {
	r := &e.ranks[rank]
	if r.graph != nil {
		return timeline.ReadGraph(r.timeline, r.id, r.graph.history)
	}
	return timeline.Read(r.timeline, e.schedule, r.id, r.script.speed)
}

// PendingReceives may be called while Run observes, and after it.
func (e *Executor) PendingReceives() (count int64) {
	for _, s := range e.shards {
		count += s.pendingReceives
	}
	return count
}

// FastPaths counts how often each of the executor's fast paths was taken.
type FastPaths struct{ InlineReceives, GatheredReceives, StreamCacheHits, QueueSearches int64 }

// FastPaths lets tests see, after Run, that they have tried each fast path.
func (e *Executor) FastPaths() (taken FastPaths) {
	for _, s := range e.shards {
		taken.InlineReceives += s.inlineReceives
		taken.GatheredReceives += s.gatheredReceives
	}
	for id := range e.ranks {
		taken.StreamCacheHits += e.ranks[id].streams.hits
		taken.QueueSearches += e.ranks[id].dispatcher.searches
	}
	return taken
}
