// Package collectives runs the ranks of a job on a network: it turns each call
// into point-to-point flows, schedules calls in each rank's stream queues, and
// matches sends to receives.
//
// All state that changes belongs to one site of the network. A rank learns of
// other ranks only through messages, so the sites can run in parallel.
package collectives

import (
	"context"
	"errors"
	"fmt"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Options says how a job's calls are run and what is kept of them.
type Options struct {
	// NVLS, NVLSTree and PXN are SimAI's AS_NVLS_ENABLE, AS_NVLSTREE_ENABLE and
	// AS_PXN_ENABLE.
	NVLS, NVLSTree, PXN bool
	// Algorithm, if not empty, is used for every call that it can run: "ring",
	// "tree", "nvls" or "nvls-tree".
	Algorithm string

	// System says how calls are cut up and queued. Nil means DefaultSystem.
	System *System
	// Dimensions arranges the ranks for the classic algorithms, and their sizes
	// must multiply to Job.Ranks. The default is one dimension.
	Dimensions []Dimension
	// Lockstep runs the ranks as ASTRA-sim 1.0 does: a chunk leaves a phase when
	// every rank has finished it. It needs a network of one site.
	Lockstep bool

	// Replay lets a collective that has a server's links to itself be simulated
	// once for all its repeats. It changes no result.
	Replay bool
	// Reference turns off every fast path, Replay included, and leaves the general
	// code that they are tested against. It changes no result. System.Boost is a
	// part of the model, and stays.
	Reference bool
	// StopAt, if not 0, ends the run before the events of that time.
	StopAt engine.Time

	// Record lists the ranks whose timelines are kept.
	Record []int
	// CallName, if not nil, names a call in messages.
	CallName func(call int32) string
	// OnDone, if not nil, hears once from each set of ranks how long a call took
	// from issue to done. It is called by several goroutines at once.
	OnDone func(call int32, took engine.Time)
}

// Runtime is one run of a job.
type Runtime struct {
	job      Job
	options  Options
	network  netmodel.Network
	layout   netmodel.Layout
	cluster  plan.Cluster
	schedule *schedule
	groups   *xsync.MapOf[groupKey, *plan.Group]
	outcomes *outcomeCache // nil without replay
	barrier  *barrier      // nil without lockstep
	ranks    []rank        // each belongs to its shard
	shards   []*shard      // of the sites that have ranks
	ctx      context.Context
}

type groupKey struct {
	Group
	first int
}

// New prepares a job for a network that has no other user. It refuses a job
// whose ranks must exchange data and have no route, or with a call that starts
// over 2^24 flows at once. The warnings tell of algorithms and settings that
// were asked for and cannot be used.
func New(network netmodel.Network, job Job, options Options) (r *Runtime, warnings []string, err error) {
	r = newRuntime(network, job, options)
	if err := errors.Join(r.checkJob(), r.checkSystem()); err != nil {
		return nil, nil, err
	}
	if r.schedule, warnings, err = r.makeSchedule(); err != nil {
		return nil, nil, err
	}
	warnings = append(warnings, r.makeBarrier()...)
	if err := errors.Join(r.checkSignals(), r.checkFlows()); err != nil {
		return nil, nil, err
	}
	// A rehearsal knows nothing of the state of a bus, or of other servers' ranks.
	if options.Replay && !options.Reference && r.schedule.bus == nil && !options.Lockstep {
		r.outcomes = newOutcomeCache()
	}
	r.makeRanks()
	return r, warnings, nil
}

func newRuntime(network netmodel.Network, job Job, options Options) *Runtime {
	layout := network.Layout()
	if options.StopAt == 0 {
		options.StopAt = engine.Never
	}
	if options.System == nil {
		options.System = new(DefaultSystem())
	}
	if len(options.Dimensions) == 0 {
		options.Dimensions = []Dimension{{Size: job.Ranks, Bandwidth: 1}}
	}
	if options.CallName == nil {
		options.CallName = func(call int32) string { return fmt.Sprintf("call %d", call) }
	}
	return &Runtime{
		job: job, options: options, network: network, layout: layout,
		cluster: plan.Cluster{RanksPerServer: layout.RanksPerServer, NVLS: layout.NVLS, NVSwitches: network.NVSwitches},
		groups:  xsync.NewMapOf[groupKey, *plan.Group](),
	}
}

func (r *Runtime) makeRanks() {
	r.ranks = make([]rank, r.job.Ranks)
	bySite := make([]*shard, r.layout.Sites)
	for id := range r.ranks {
		site := r.network.SiteOf(int32(id))
		if bySite[site] == nil {
			bySite[site] = newShard(r, site)
			r.shards = append(r.shards, bySite[site])
		}
		r.ranks[id] = rank{
			id: int32(id), shard: bySite[site], script: r.job.Scripts[id/r.job.ranksPerScript()], slowdown: 1,
			queues: make([]queue, len(r.schedule.queueSlots)), blockedOn: notBlocked, totals: RankTotals{Finish: engine.Never},
		}
		if r.schedule.bus != nil {
			r.ranks[id].bus = &sharedBus{Bus: r.schedule.bus, rank: &r.ranks[id]}
		}
	}
	for id, factor := range r.job.Slowdown {
		r.ranks[id].slowdown = factor
	}
	for _, id := range r.options.Record {
		r.ranks[id].timeline = newTimeline(id, len(r.ranks[id].script), r.schedule.transferQueue())
	}
}

// set returns the set of a group that holds a rank.
func (r *Runtime) set(g Group, rank int32) *plan.Group {
	key := groupKey{g, g.first(rank)}
	set, _ := r.groups.LoadOrCompute(key, func() *plan.Group { return plan.NewGroup(&r.cluster, key.first, g.Stride, g.Size) })
	return set
}

// ErrStopped is returned by Run when it reaches Options.StopAt.
var ErrStopped = errors.New("the run reached its stop time")

// Run runs the job, once. It returns nil only if every rank finished: otherwise
// ErrStopped, the context's cause, the network's error, or one that says what
// each rank waits for.
//
// observe, if not nil, is called every few milliseconds while nothing runs, and
// at the end, with a time before which all has happened. It returns a time at
// which it must be called next, or engine.Never.
func (r *Runtime) Run(ctx context.Context, observe func(now engine.Time) engine.Time) error {
	r.ctx = ctx
	var stopped error
	started := false
	err := r.network.Run(r.signalLead(), func(next engine.Time) (engine.Time, bool) {
		switch {
		case !started:
			started, next = true, 0
			for id := range r.ranks {
				r.network.WakeAt(0, int32(id), scriptTag)
			}
		case next == engine.Never:
			next = r.breakDeadlock()
		}
		until := r.options.StopAt
		if r.finished() {
			// Repeated packets may still be on their way. Pauses follow the wall
			// clock, so to end at one would make the counters differ between runs.
			if next < until {
				return until, true
			}
			next = engine.Never
		}
		switch {
		case next == engine.Never:
			next, until = r.lastCallback()+1, 0
		case next >= r.options.StopAt:
			next, stopped = r.options.StopAt, ErrStopped
		default:
			stopped = context.Cause(ctx)
		}
		if observe != nil {
			if due := observe(next); until > 0 {
				until = min(until, due)
			}
		}
		return until, stopped == nil && until > 0
	})
	switch {
	case err != nil:
		if observe != nil { // the engine does not pause after a failure
			observe(r.lastCallback() + 1)
		}
		return err
	case r.finished():
		return nil
	case stopped != nil:
		return stopped
	default:
		return r.stallError()
	}
}

func (r *Runtime) finished() bool {
	count := 0
	for _, s := range r.shards {
		count += s.finishedRanks
	}
	return count == len(r.ranks)
}

// lastCallback returns the latest time at which any rank did anything.
func (r *Runtime) lastCallback() engine.Time {
	var last engine.Time
	for _, s := range r.shards {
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
func (r *Runtime) Totals() []RankTotals {
	totals := make([]RankTotals, len(r.ranks))
	for id := range r.ranks {
		totals[id] = r.ranks[id].totals
	}
	return totals
}

// Timeline returns the history of a rank in Options.Record, after Run.
func (r *Runtime) Timeline(rank int) Timeline { return *r.ranks[rank].timeline }

// Status holds facts about a run's execution.
type Status struct {
	PendingReceives int64
	// Replayed and Declined count the collectives within a server that were
	// replayed, and those that had to be simulated although replay was on.
	Replayed, Declined int64
	ReplayedFlows      int64
}

// Status may be called while Run observes, and after it.
func (r *Runtime) Status() Status {
	var total Status
	for _, s := range r.shards {
		total.PendingReceives += s.status.PendingReceives
		total.Replayed += s.status.Replayed
		total.Declined += s.status.Declined
		total.ReplayedFlows += s.status.ReplayedFlows
	}
	return total
}
