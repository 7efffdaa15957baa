package collectives_test

import (
	"cmp"
	"context"
	"slices"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/topogen"
	"github.com/weftsim/weft/netmodel"
)

const mebibyte = 1 << 20

// trial is a job, usually on a packet fabric.
type trial struct {
	topology *netmodel.Topology
	config   netmodel.Config
	job      collectives.Job
	options  collectives.Options
	servers  []int // that the job fills; nil for the first
}

// railTrial takes flags of the topology generator, on top of a small
// rail-optimised fabric. The send latency is 3 µs.
func railTrial(t rapid.TB, flags string) trial {
	topology, err := topogen.Topology("--ro -gt H100 -psn 2 -app 8 " + flags)
	if err != nil {
		t.Fatal(err)
	}
	config := netmodel.DefaultConfig()
	config.SendLatency = 3 * engine.Microsecond
	return trial{topology: topology, config: config, job: collectives.Job{Ranks: topology.Count(netmodel.GPU)}}
}

// only makes the job a single call.
func (tr trial) only(call collectives.Call) trial {
	tr.job.Calls, tr.job.Scripts = []collectives.Call{call}, [][]collectives.Step{{issue(0)}}
	return tr
}

func issue(call int32) collectives.Step { return collectives.Step{Kind: collectives.Issue, Call: call} }
func await(call int32) collectives.Step { return collectives.Step{Kind: collectives.Wait, Call: call} }

func compute(duration engine.Time) collectives.Step {
	return collectives.Step{Kind: collectives.Compute, Duration: duration}
}

func consecutive(size int) collectives.Group { return collectives.Group{Stride: 1, Size: size} }

// facts is all that can be seen of a simulated run.
type facts struct {
	Failure   string
	Reached   engine.Time
	Timelines []collectives.Timeline
	Counters  netmodel.Counters
	Flows     []netmodel.FlowRecord
	Ports     []netmodel.PortState
	Path      collectives.CriticalPath // of a complete run
	Timings   []collectives.Timing
}

type trialResult struct {
	facts
	status    collectives.Status
	volume    collectives.Volume
	warnings  []string
	fastPaths map[string]int64
}

func (tr trial) prepare(t rapid.TB) (*netmodel.Fabric, *collectives.Runtime, []string, error) {
	fabric, _, err := netmodel.NewFabric(tr.topology, tr.config, netmodel.FabricOptions{Workers: 1, RecordFlows: true})
	if err != nil {
		t.Fatal(err)
	}
	runtime, warnings, err := tr.newRuntime(fabric)
	return fabric, runtime, warnings, err
}

// newRuntime records every rank, and gives each call an account.
func (tr trial) newRuntime(network netmodel.Network) (*collectives.Runtime, []string, error) {
	for rank := range tr.job.Ranks {
		tr.options.Record = append(tr.options.Record, rank)
	}
	if tr.options.Accounts == nil {
		tr.options.Accounts = &collectives.Accounts{Count: len(tr.job.Calls) + 1, Of: func(call int32) int { return int(call) }}
	}
	if tr.servers != nil {
		return collectives.NewOnServers(network, tr.job, tr.options, tr.servers)
	}
	return collectives.New(network, tr.job, tr.options)
}

// attempt runs the job with a pause at least every so often, or only when the
// engine wants one if that is engine.Never.
func (tr trial) attempt(t rapid.TB, pauseEvery engine.Time) trialResult {
	fabric, runtime, warnings, err := tr.prepare(t)
	if err != nil {
		t.Fatal(err)
	}
	r := tr.run(runtime, pauseEvery)
	r.Counters, r.Ports, r.warnings = fabric.Counters(), slices.Collect(fabric.Ports()), warnings
	r.Flows, _ = fabric.TakeRecords(nil, nil)
	sortFlows(r.Flows)
	return r
}

// runAnalytical runs the job on an analytical network in place of the fabric.
func (tr trial) runAnalytical(t rapid.TB, dimensions []netmodel.AnalyticalDimension) trialResult {
	network, err := netmodel.NewAnalytical(dimensions)
	if err != nil {
		t.Fatal(err)
	}
	runtime, _, err := tr.newRuntime(network)
	if err != nil {
		t.Fatal(err)
	}
	r := tr.run(runtime, engine.Never)
	r.Counters = network.Counters()
	return r
}

func (tr trial) run(runtime *collectives.Runtime, pauseEvery engine.Time) (r trialResult) {
	if err := runtime.Run(context.Background(), func(now engine.Time) engine.Time {
		r.Reached = now
		return now + min(pauseEvery, engine.Never-now)
	}); err != nil {
		r.Failure = err.Error()
	} else {
		r.Path = runtime.CriticalPath()
	}
	r.Timings = runtime.Timings()
	for rank := range tr.job.Ranks {
		r.Timelines = append(r.Timelines, runtime.Timeline(rank))
	}
	r.status, r.volume, r.fastPaths = runtime.Status(), runtime.Volume(), collectives.FastPaths(runtime)
	return r
}

func sortFlows(flows []netmodel.FlowRecord) {
	slices.SortFunc(flows, func(a, b netmodel.FlowRecord) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.SourcePort, b.SourcePort),
			cmp.Compare(a.Start, b.Start), cmp.Compare(a.Duration, b.Duration)) // a lasting connection keeps its port
	})
}

// finish runs a job that must succeed.
func (tr trial) finish(t rapid.TB) trialResult {
	t.Helper()
	r := tr.attempt(t, engine.Never)
	if r.Failure != "" || r.status.PendingReceives != 0 {
		t.Fatalf("%d receives are pending: %s", r.status.PendingReceives, r.Failure)
	}
	return r
}
