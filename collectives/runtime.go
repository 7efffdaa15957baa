package collectives

import (
	"context"
	"errors"
	"fmt"

	"github.com/weftsim/weft/collectives/internal/critical"
	"github.com/weftsim/weft/collectives/internal/exec"
	"github.com/weftsim/weft/collectives/internal/placement"
	"github.com/weftsim/weft/collectives/internal/preflight"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/replay"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/timeline"
	"github.com/weftsim/weft/collectives/internal/traffic"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Options says how a job's calls are run and what is kept of them.
type Options struct {
	// NVLS, NVLSTree and PXN are SimAI's AS_NVLS_ENABLE, AS_NVLSTREE_ENABLE and
	// AS_PXN_ENABLE. PXN also takes any flow that has no route through another
	// GPU of the sender's server.
	NVLS, NVLSTree, PXN bool
	// Relay does only the latter, and leaves the rings as they are.
	Relay bool
	// Algorithm, if not empty, is used for every call that it can run: "ring",
	// "tree", "nvls" or "nvls-tree".
	Algorithm string

	// NCCL, if not nil, runs the calls as NCCL does on real hardware, and not as SimAI's
	// model of it does. The options above but Relay are then of no use, as is System.
	NCCL *NCCL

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
	// CallName, if not nil, names a call in messages. Like OnDone, it gets an
	// index into Job.Calls, whatever the round, or else into the flows of Job.Traffic.
	CallName func(call int32) string
	// NodeName, if not nil, names a node of Job.Graphs in messages.
	NodeName func(rank, node int32) string
	// OnDone, if not nil, hears once from each set of ranks how long a call took
	// from issue to done. It is called by several goroutines at once.
	OnDone func(call int32, took engine.Time)
	// Accounts, if not nil, has the run keep its critical path and its timings.
	// A job with Traffic has CriticalFlows and FlowTimes in their place.
	Accounts *Accounts
}

func (o Options) withDefaults(ranks int) Options {
	if o.StopAt == 0 {
		o.StopAt = engine.Never
	}
	if o.System == nil || o.NCCL != nil {
		o.System = new(DefaultSystem())
	}
	if len(o.Dimensions) == 0 {
		o.Dimensions = []Dimension{{Size: ranks, Bandwidth: 1}}
	}
	if o.CallName == nil {
		o.CallName = func(call int32) string { return fmt.Sprintf("call %d", call) }
	}
	if o.NodeName == nil {
		o.NodeName = func(_, node int32) string { return fmt.Sprintf("node %d of its graph", node) }
	}
	return o
}

// Runtime is one run of a job.
type Runtime struct {
	schedule *schedule.Schedule
	executor *exec.Executor
	replay   *replay.Run       // nil without replay
	tracker  *critical.Tracker // nil without accounts
	traffic  *traffic.Run      // nil unless the job has it
	isTenant bool              // of a Shared
}

// New prepares a job for a network that has no other user, with each rank on the
// GPU of its number. It refuses a job whose ranks must exchange data and have no
// route, or with a call that starts over 2^24 flows at once. The warnings tell of
// algorithms and settings that were asked for and cannot be used.
func New(network netmodel.Network, job Job, options Options) (r *Runtime, warnings []string, err error) {
	options = options.withDefaults(job.Ranks)
	layout := network.Layout()
	if err := check(layout, &job, &options); err != nil {
		return nil, nil, err
	}
	return assemble(network, placement.Identity(job.Ranks, layout.RanksPerServer), job, options)
}

// ErrStopped is returned by Run when it reaches Options.StopAt.
var ErrStopped = exec.ErrStopped

// Run runs the job, once. It returns nil only if every rank finished: otherwise
// ErrStopped, the context's cause, the network's error, or one that says what
// each rank waits for.
//
// observe, if not nil, is called every few milliseconds while nothing runs, and
// at the end, with a time before which all has happened. It returns a time at
// which it must be called next, or engine.Never.
func (r *Runtime) Run(ctx context.Context, observe func(now engine.Time) engine.Time) error {
	if r.isTenant {
		return errors.New("a job that shares its network runs in Shared.Run")
	}
	var reached engine.Time
	err := r.executor.Run(ctx, noting(&reached, observe))
	r.tracker.Stop(reached)
	return err
}

// noting returns an observer that also keeps the last time that it was given.
func noting(reached *engine.Time, observe func(now engine.Time) engine.Time) func(engine.Time) engine.Time {
	return func(now engine.Time) engine.Time {
		if *reached = now; observe == nil {
			return engine.Never
		}
		return observe(now)
	}
}

// Totals returns the totals of every rank, after Run.
func (r *Runtime) Totals() []RankTotals { return r.executor.Totals() }

// History returns what a rank in Options.Record did, after Run.
func (r *Runtime) History(rank int) History { return r.executor.History(rank) }

// Timeline returns the same as History, written out. That takes memory for each
// turn of a loop.
func (r *Runtime) Timeline(rank int) Timeline { return timeline.WriteOut(r.History(rank)) }

// OpenCalls returns, after a Run that ended early, when a rank had issued each of
// its calls whose flows had not finished. The keys are those of Timeline.Calls,
// and the rank need not be in Options.Record.
func (r *Runtime) OpenCalls(rank int) map[int32]engine.Time { return r.executor.OpenCalls(rank) }

// Algorithm returns the name of what runs a call, given by a key of OpenCalls.
func (r *Runtime) Algorithm(call int32) string {
	scheduled, _ := r.schedule.Issue(call)
	return scheduled.Algorithm
}

// Volume returns the traffic of the whole job. It goes by the first set of each
// group, and in a large set by its first members, so it is an estimate for
// large trees and for sets that are spread unevenly over servers.
func (r *Runtime) Volume() Volume { return preflight.Estimate(r.schedule) }

// Peak estimates the most that the run will have under way at once. It goes by
// the largest calls, and cannot foresee a backlog of them. With Options.Replay it
// counts no flows within a server.
func (r *Runtime) Peak() Peak { return preflight.EstimatePeak(r.schedule, r.replay != nil) }

// Status holds facts about a run's execution.
type Status struct {
	PendingReceives int64
	// Replayed and Declined count the collectives within a server that were
	// replayed, and those that had to be simulated although replay was on.
	Replayed, Declined int64
	ReplayedFlows      int64
	// Stretches counts the runs of such collectives that were replayed at once.
	Stretches int64
}

// Status may be called while Run observes, and after it.
func (r *Runtime) Status() Status {
	status := Status{PendingReceives: r.executor.PendingReceives()}
	if r.replay != nil {
		counts := r.replay.Counts()
		status.Replayed, status.Declined, status.ReplayedFlows, status.Stretches = counts.Replayed, counts.Declined, counts.Flows, counts.Stretches
	}
	return status
}

// ComputeTime returns the sum of the Compute steps that a rank is to run, or of its
// GPU's nodes, with the job's Slowdown, Skew and Jitter.
func (r *Runtime) ComputeTime(rank int) engine.Time {
	return program.ComputeTime(&r.schedule.Job, int32(rank))
}
