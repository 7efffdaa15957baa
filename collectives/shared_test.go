package collectives_test

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/internal/topogen"
	"github.com/weftsim/weft/netmodel"
)

type tenant struct {
	job     collectives.Job
	options collectives.Options
	collectives.Lease
}

// sharedTrial is several jobs on one fabric.
type sharedTrial struct {
	topology  *netmodel.Topology
	config    netmodel.Config
	tenants   []tenant
	isFlow    bool
	reference bool
	workers   int
	stopAt    engine.Time
}

// tenantFacts is all that can be seen of one job.
type tenantFacts struct {
	Timelines []collectives.Timeline
	Totals    []collectives.RankTotals
	Path      collectives.CriticalPath
	Timings   []collectives.Timing
	Flows     []collectives.FlowTimes
}

type sharedResult struct {
	facts
	jobs      []tenantFacts
	fastPaths map[string]int64
}

type observableNetwork interface {
	netmodel.Network
	Ports() iter.Seq[netmodel.PortState]
	TakeRecords([]netmodel.FlowRecord, []netmodel.PauseRecord) ([]netmodel.FlowRecord, []netmodel.PauseRecord)
}

func (tr sharedTrial) network(t rapid.TB) (network observableNetwork) {
	var err error
	if workers := max(tr.workers, 1); tr.isFlow {
		network, err = netmodel.NewFluid(tr.topology, tr.config, netmodel.FluidOptions{Workers: workers, RecordFlows: true, Reference: tr.reference})
	} else {
		network, _, err = netmodel.NewFabric(tr.topology, tr.config, netmodel.FabricOptions{Workers: workers, RecordFlows: true, Reference: tr.reference, FastForward: true})
	}
	if err != nil {
		t.Fatal(err)
	}
	return network
}

// recording records every rank, and gives each call an account.
func (j tenant) recording(reference bool) collectives.Options {
	o := j.options
	o.Replay, o.Reference = true, reference
	o.Accounts = &collectives.Accounts{Count: len(j.job.Calls) + 1, Of: func(call int32) int { return int(call) }}
	for rank := range j.job.Ranks {
		o.Record = append(o.Record, rank)
	}
	return o
}

func (j tenant) factsOf(r *collectives.Runtime, complete bool) tenantFacts {
	f := tenantFacts{Totals: r.Totals()}
	if j.job.Traffic != nil {
		f.Flows = r.FlowTimes()
		return f
	}
	for rank := range j.job.Ranks {
		f.Timelines = append(f.Timelines, r.Timeline(rank))
	}
	if f.Timings = r.Timings(); complete {
		f.Path = r.CriticalPath()
	}
	return f
}

// run pauses at least every so often, as trial.attempt does.
func (tr sharedTrial) run(t rapid.TB, pauseEvery engine.Time) (r sharedResult) {
	network := tr.network(t)
	shared := collectives.NewShared(network, tr.stopAt)
	var runtimes []*collectives.Runtime
	for _, j := range tr.tenants {
		runtime, _, err := shared.Add(j.job, j.recording(tr.reference), j.Lease)
		if err != nil {
			t.Fatal(err)
		}
		runtimes = append(runtimes, runtime)
	}
	if err := shared.Run(context.Background(), func(now engine.Time) engine.Time {
		r.Reached = now
		return now + min(pauseEvery, engine.Never-now)
	}); err != nil {
		r.Failure = err.Error()
	}
	r.fastPaths = map[string]int64{}
	for i, runtime := range runtimes {
		r.jobs = append(r.jobs, tr.tenants[i].factsOf(runtime, r.Failure == ""))
		r.fastPaths["replay"] += runtime.Status().Replayed
		r.fastPaths["stretch"] += runtime.Status().Stretches
	}
	if fabric, isFabric := network.(*netmodel.Fabric); isFabric && r.fastPaths["replay"] == 0 {
		r.fastPaths["fast-forward"] = fabric.SkippedHops()
	}
	r.Counters, r.Ports = network.Counters(), slices.Collect(network.Ports())
	r.Flows, _ = network.TakeRecords(nil, nil)
	sortFlows(r.Flows)
	return r
}

func gpuRange(first, count int) (gpus []int32) {
	for gpu := range count {
		gpus = append(gpus, int32(first+gpu))
	}
	return gpus
}

// leafTrial has two leaves of 8 GPUs under one spine.
func leafTrial(t rapid.TB, perServer int) sharedTrial {
	topology, err := topogen.Topology(fmt.Sprintf("-g 16 -gps %d -npa 8 -psn 1", perServer))
	if err != nil {
		t.Fatal(err)
	}
	return sharedTrial{topology: topology, config: netmodel.DefaultConfig()}
}

// deadlockingTenant is that of TestADeadlockThatNoFlowRevealsIsBroken, on every pair of ranks.
func deadlockingTenant(ranks int) tenant {
	call := collectives.Call{Bytes: 64, Group: consecutive(2)}
	j := tenant{job: collectives.Job{Ranks: ranks, Calls: []collectives.Call{call, call, call}}, options: collectives.Options{Algorithm: "nvls"}}
	for range ranks / 2 {
		j.job.Scripts = append(j.job.Scripts,
			[]collectives.Step{issue(0), issue(1), issue(2)}, []collectives.Step{issue(0), issue(1), await(0), compute(1), issue(2)})
	}
	return j
}

func trafficTenant(ranks int, traffic collectives.Traffic) tenant {
	return tenant{job: collectives.Job{Ranks: ranks, Scripts: make([][]collectives.Step, 1), Traffic: &traffic}}
}

// ncclTenant has runs of collectives among neighbours, which replay can take as stretches.
func ncclTenant(t *rapid.T, ranks, domain int) tenant {
	j := tenant{job: collectives.Job{Ranks: ranks, Scripts: make([][]collectives.Step, 1)}}
	j.options.NCCL = &collectives.NCCL{
		Generation: "hopper", Network: "infiniband", NVLink: 2880e9, NIC: 400e9, NVLinkFraming: 1, GPUsPerServer: 4, GPUsPerNIC: 1, Domain: domain,
		Path: func(int32, int32) (engine.Time, bool) { return engine.Microsecond, false },
	}
	for id := range rapid.Int32Range(2, 6).Draw(t, "calls") {
		j.job.Calls = append(j.job.Calls, collectives.Call{
			Op: oneOf(t, "op", collectives.AllReduce, collectives.AllToAll), Bytes: oneOf[int64](t, "bytes", 4096, 400_000),
			Group: consecutive(oneOf(t, "size", 4, 2, ranks)),
		})
		j.job.Scripts[0] = append(j.job.Scripts[0], compute(span(t, "compute")), issue(id), await(id))
	}
	return j
}

func (tr sharedTrial) randomTenant(t *rapid.T, gpus []int32) (j tenant) {
	switch kind := oneOf(t, "kind", "collectives", "collectives", "traffic", "long flow", "classic", "deadlock"); {
	case kind == "traffic":
		j = trafficTenant(len(gpus), randomTraffic(t, int32(len(gpus))))
	case kind == "long flow":
		j = trafficTenant(len(gpus), collectives.Traffic{Flows: []collectives.Flow{{To: int32(len(gpus) - 1), Bytes: 12 * mebibyte}}})
	case tr.config.Lasting:
		j = ncclTenant(t, len(gpus), tr.topology.GPUsPerServer)
	case kind == "deadlock":
		j = deadlockingTenant(len(gpus))
	case kind == "classic" && len(gpus) == 8:
		j.job, j.options = randomClassicJob(t)
	default:
		j.job = randomJob(t, len(gpus))
		j.options = collectives.Options{Algorithm: oneOf(t, "algorithm", "", "tree", "nvls", "nvls-tree"), PXN: rapid.Bool().Draw(t, "PXN")}
	}
	j.GPUs, j.Start = gpus, oneOf[engine.Time](t, "start", 0, 0, 1, 13)*span(t, "start time")
	return j
}

// randomFault takes down or slows a link, or all those of a switch, for a while or for good.
func randomFault(t *rapid.T, topology *netmodel.Topology) (failures []netmodel.Failure) {
	hit, isWhole := oneOf(t, "link", topology.Links...), rapid.Bool().Draw(t, "whole switch")
	f := netmodel.Failure{At: span(t, "fault"), Factor: oneOf(t, "factor", 0, 0.5, 0, 0.05)}
	if length := oneOf[engine.Time](t, "length", 9000, 60_000, 0, 40); length > 0 {
		f.Until = f.At + length
	}
	for _, link := range topology.Links {
		if link == hit || isWhole && (link.A == hit.B || link.B == hit.B) {
			f.A, f.B = link.A, link.B
			failures = append(failures, f)
		}
	}
	return failures
}

// faultsSeen returns the kinds of fault that came and went before a time.
func (tr sharedTrial) faultsSeen(end engine.Time) map[string]bool {
	seen := map[string]bool{}
	for _, f := range tr.config.Failures {
		switch {
		case f.Until == 0 || f.Until >= end:
		case f.Factor > 0:
			seen["slow spell"] = true
		case tr.config.RerouteDelay > 0:
			seen["outage"], seen["late routes"] = true, true
		default:
			seen["outage"] = true
		}
	}
	return seen
}

// randomSharedTrial deals out blocks of four GPUs, two of which may be one server.
func randomSharedTrial(t *rapid.T) sharedTrial {
	perServer := oneOf(t, "GPUs per server", 4, 8)
	tr := leafTrial(t, perServer)
	if rapid.Bool().Draw(t, "rails") {
		tr.topology = railTrial(t, fmt.Sprintf("-g 16 -gps %d -l %s", perServer, oneOf(t, "delay", "500ns", "500ns", "0ns"))).topology
	}
	if tr.isFlow = oneOf(t, "flows", false, false, true); oneOf(t, "NCCL", false, false, true) {
		collectives.ConfigureForNCCL(&tr.config)
	}
	for range oneOf(t, "faults", 0, 0, 0, 1, 3) {
		tr.config.Failures = append(tr.config.Failures, randomFault(t, tr.topology)...)
		tr.config.RerouteDelay = oneOf(t, "reroute delay", 0, 500, 30*engine.Microsecond)
	}
	blocks := rapid.Permutation([]int{0, 4, 8, 12}).Draw(t, "blocks")
	for _, count := range oneOf(t, "shares", []int{2, 2}, []int{2, 1, 1}, []int{1, 2}) {
		var gpus []int32
		for _, first := range blocks[:count] {
			gpus = append(gpus, gpuRange(first, 4)...)
		}
		if blocks = blocks[count:]; perServer > 4 {
			slices.Sort(gpus)
		}
		tr.tenants = append(tr.tenants, tr.randomTenant(t, gpus))
	}
	tr.stopAt = oneOf[engine.Time](t, "stop", 0, 0, 0, 1, 7) * span(t, "stop time")
	return tr
}

func TestJobsOnSeparateLeavesRunExactlyAsAlone(t *testing.T) {
	seeded.Check(t, 100, func(t *rapid.T) {
		tr := leafTrial(t, 4)
		if tr.isFlow = rapid.Bool().Draw(t, "flows"); oneOf(t, "NCCL", false, false, true) {
			collectives.ConfigureForNCCL(&tr.config)
		}
		first, second := tr.randomTenant(t, gpuRange(0, 8)), tr.randomTenant(t, gpuRange(8, 8))
		tr.tenants = []tenant{first, second}
		together := tr.run(t, engine.Never)

		own, _, err := collectives.New(tr.network(t), first.job, first.recording(false))
		if err != nil || own.Run(context.Background(), nil) != nil || together.Failure != "" {
			t.Fatal("a run failed:", err, together.Failure)
		}
		second.Start = 0
		tr.tenants = []tenant{second}
		if want := []tenantFacts{first.factsOf(own, true), tr.run(t, engine.Never).jobs[0]}; !reflect.DeepEqual(together.jobs, want) {
			t.Fatalf("got %+v, want %+v", together.jobs, want)
		}
	})
}

func TestADeadlockIsBrokenWhileTheNeighbourRuns(t *testing.T) {
	tr := leafTrial(t, 4)
	stuck, busy := deadlockingTenant(8), trafficTenant(2, collectives.Traffic{Flows: []collectives.Flow{{To: 1, Bytes: 100 * mebibyte}}})
	stuck.GPUs, busy.GPUs = gpuRange(0, 8), []int32{8, 12}
	tr.tenants = []tenant{stuck, busy}
	r := tr.run(t, engine.Never)
	var lastStart engine.Time
	for _, flow := range r.Flows {
		lastStart = max(lastStart, flow.Start)
	}
	// The job is idle within 100 µs, and its neighbour is busy for 2 ms.
	if r.Failure != "" || lastStart < 100*engine.Microsecond || lastStart > 200*engine.Microsecond {
		t.Errorf("the last flow starts at %d ns: %s", lastStart, r.Failure)
	}
}

func TestAStalledJobIsNamedAndTheOthersFinish(t *testing.T) {
	tr := leafTrial(t, 4)
	stalls := tenant{job: collectives.Job{Ranks: 2, Calls: []collectives.Call{{Bytes: 8, Group: consecutive(2)}}, Scripts: [][]collectives.Step{{issue(0)}, {}}}}
	works := tenant{job: collectives.Job{Ranks: 1, Scripts: [][]collectives.Step{{compute(engine.Second)}}}}
	stalls.Lease, works.GPUs = collectives.Lease{Name: "job A", GPUs: []int32{4, 5}, Start: 700}, []int32{0}
	tr.tenants = []tenant{works, stalls}
	r := tr.run(t, engine.Never)
	if !strings.HasPrefix(r.Failure, "job A, whose times count from 700 ns: the run stalled at ") || !strings.Contains(r.Failure, "rank 0 waits in call 0 for 2 bytes from node 5") ||
		r.jobs[0].Totals[0].Finish != engine.Second {
		t.Errorf("got %q, and the other job's %+v", r.Failure, r.jobs[0].Totals)
	}
}

func TestLeasesThatCannotBeAreRefused(t *testing.T) {
	job := collectives.Job{Ranks: 2, Scripts: make([][]collectives.Step, 1)}
	for want, lease := range map[string]collectives.Lease{
		"GPU 1 belongs to another job": {GPUs: []int32{1, 2}}, "no GPU 16": {GPUs: []int32{15, 16}},
		"found 1 GPUs": {GPUs: []int32{2}}, "from -1 ns": {GPUs: []int32{2, 3}, Start: -1},
	} {
		shared := collectives.NewShared(leafTrial(t, 4).network(t), 0)
		first, _, err := shared.Add(job, collectives.Options{}, collectives.Lease{GPUs: []int32{0, 1}})
		if err != nil || first.Run(context.Background(), nil) == nil {
			t.Fatal("the first job was refused, or ran by itself:", err)
		}
		if _, _, err := shared.Add(job, collectives.Options{}, lease); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAJobDoesNotRelayThroughItsNeighbour(t *testing.T) {
	tr := sharedTrial{topology: railTrial(t, "-g 8 -gps 4").topology, config: netmodel.DefaultConfig()}
	tr.topology.Links = slices.DeleteFunc(tr.topology.Links, func(l netmodel.Link) bool {
		return tr.topology.Nodes[l.A] == netmodel.Switch && tr.topology.Nodes[l.B] == netmodel.Switch
	})
	job := collectives.Job{Ranks: 2, Calls: []collectives.Call{{Bytes: 8, Group: consecutive(2)}}, Scripts: [][]collectives.Step{{issue(0)}}}
	_, _, err := collectives.NewShared(tr.network(t), 0).Add(job, collectives.Options{Relay: true}, collectives.Lease{GPUs: []int32{0, 5}})
	if !strings.Contains(fmt.Sprint(err), "no route") {
		t.Errorf("got %v, want no route, as only GPU 1 joins the two", err)
	}
}

func TestNCCLDoesNotRelayThroughAGPUOutsideTheJob(t *testing.T) {
	tr := sharedTrial{topology: railTrial(t, "-g 8 -gps 4").topology, config: netmodel.DefaultConfig(), isFlow: true}
	collectives.ConfigureForNCCL(&tr.config)
	send := collectives.Call{Op: collectives.Transfer, Bytes: 1 << 20, Group: consecutive(2), To: 1}
	job := collectives.Job{Ranks: 2, Calls: []collectives.Call{send}, Scripts: [][]collectives.Step{{issue(0), await(0)}}}
	network := tr.network(t)
	shared := collectives.NewShared(network, 0)
	if _, _, err := shared.Add(job, collectives.Options{NCCL: hoppers(t, 4, "")}, collectives.Lease{GPUs: []int32{0, 5}}); err != nil {
		t.Fatal(err)
	}
	if err := shared.Run(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	for port := range network.Ports() {
		if port.Kind == netmodel.GPU && port.Node != 0 && port.SentBytes > 0 {
			t.Errorf("GPU %d sent %d bytes, want only GPU 0 to send", port.Node, port.SentBytes)
		}
	}
}
