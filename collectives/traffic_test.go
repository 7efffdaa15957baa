package collectives_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	flows "github.com/weftsim/weft/collectives/internal/traffic"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
)

// trafficFacts is all that can be seen of a run of single flows.
type trafficFacts struct {
	Failure  string
	Times    []collectives.FlowTimes
	Totals   []collectives.RankTotals
	Chain    []int32
	Counters netmodel.Counters
	Records  []netmodel.FlowRecord
}

func (tr trial) runTraffic(t rapid.TB, traffic collectives.Traffic, options netmodel.FabricOptions) (f trafficFacts, windows int64) {
	options.RecordFlows = true
	fabric, _, err := netmodel.NewFabric(tr.topology, tr.config, options)
	if err != nil {
		t.Fatal(err)
	}
	tr.job.Scripts, tr.job.Traffic, tr.options.Reference = make([][]collectives.Step, 1), &traffic, options.Reference
	run, _, err := collectives.New(fabric, tr.job, tr.options)
	if err != nil {
		return trafficFacts{Failure: err.Error()}, 0
	}
	if err := run.Run(context.Background(), nil); err != nil {
		f.Failure = err.Error()
	} else {
		f.Chain = run.CriticalFlows()
	}
	f.Times, f.Totals, f.Counters = run.FlowTimes(), run.Totals(), fabric.Counters()
	f.Records, _ = fabric.TakeRecords(nil, nil)
	sortFlows(f.Records)
	return f, fabric.Stats().Windows
}

func TestTriggersFireAtOnceUnlessTheyCrossSites(t *testing.T) {
	tr := railTrial(t, "-g 8 -gps 2")
	run := func(first collectives.Flow, from int32) (trafficFacts, int64) {
		first.From, first.To, first.Bytes, first.Start = 0, 2, 1_000_000, 1500
		return tr.runTraffic(t, collectives.Traffic{
			Flows: []collectives.Flow{first, {From: from, To: 6, Bytes: 1000, Trigger: 1}}, Triggers: []collectives.Trigger{{Count: 1}},
		}, netmodel.FabricOptions{Workers: 1})
	}
	windows := map[engine.Time]int64{}
	for from, late := range []engine.Time{0, 0, 0, 0, 1} { // the sender's server, the receiver's, and a third
		f, count := run(collectives.Flow{OnFinish: 1}, int32(from))
		if first := f.Times[0]; first.Start != 1500 || f.Times[1].Start != first.Finish+late || !slices.Equal(f.Chain, []int32{1, 0}) {
			t.Errorf("after a finish, from rank %d: got %+v", from, f)
		}
		windows[late] = max(windows[late], count)
	}
	if 2*windows[0] > windows[1] {
		t.Errorf("got %d windows without signals and %d with them, want far fewer without", windows[0], windows[1])
	}
	for from, late := range []engine.Time{1, 1, 0, 0, 1} {
		f, _ := run(collectives.Flow{OnArrival: 1}, int32(from))
		// The last ACK crosses two links of 500 ns, and takes 1 ns to send on each.
		if first := f.Times[0]; flows.ArrivalOf(first) != first.Finish-1002 || f.Times[1].Start != flows.ArrivalOf(first)+late {
			t.Errorf("after an arrival, from rank %d: got %+v", from, f.Times)
		}
	}
}

func TestTrafficThatCannotRunIsNamed(t *testing.T) {
	tr := railTrial(t, "-g 4 -gps 2")
	tr.options.CallName = func(flow int32) string { return fmt.Sprint("flow ", flow) }
	for want, flow := range map[string]collectives.Flow{
		"flow 0: found a flow from rank 1 to 1":                {From: 1, To: 1, Bytes: 1},
		"flow 0: found a flow from rank 0 to 4":                {To: 4, Bytes: 1},
		"flow 0: the size or the start is out of range":        {To: 1},
		"flow 0: it names a trigger that is not among":         {To: 1, Bytes: 1, OnArrival: 2},
		"rank 3 waits for flow 0, whose trigger has not fired": {To: 3, Bytes: 1, Trigger: 1},
	} {
		f, _ := tr.runTraffic(t, collectives.Traffic{Flows: []collectives.Flow{flow}, Triggers: make([]collectives.Trigger, 1)}, netmodel.FabricOptions{})
		if !strings.Contains(f.Failure, want) {
			t.Errorf("got %q, want %q", f.Failure, want)
		}
	}
}

// randomTraffic gives each new trigger activations by earlier flows, so all can fire.
func randomTraffic(t *rapid.T, ranks int32) (traffic collectives.Traffic) {
	rank := rapid.Int32Range(0, ranks-1)
	addFlow := func(trigger, from int32) {
		traffic.Flows = append(traffic.Flows, collectives.Flow{
			From: from, To: (from + rapid.Int32Range(1, ranks-1).Draw(t, "distance")) % ranks, Trigger: trigger,
			Bytes: oneOf[int64](t, "bytes", 20_000, 1, 300_000, 2_000_000), Start: oneOf[engine.Time](t, "start", 0, 0, 1, 40_000),
		})
	}
	for range rapid.IntRange(1, 5).Draw(t, "timed flows") {
		addFlow(0, rank.Draw(t, "sender"))
	}
	for range rapid.IntRange(0, 4).Draw(t, "triggers") {
		number, activations := int32(len(traffic.Triggers)+1), 0
		var last *collectives.Flow
		for range rapid.IntRange(1, 4).Draw(t, "activations") {
			f := &traffic.Flows[rapid.IntRange(0, len(traffic.Flows)-1).Draw(t, "cause")]
			if hook := oneOf(t, "hook", &f.OnFinish, &f.OnFinish, &f.OnArrival); *hook == 0 {
				*hook, activations, last = number, activations+1, f
			}
		}
		if activations == 0 {
			continue
		}
		traffic.Triggers = append(traffic.Triggers, collectives.Trigger{Count: rapid.Int32Range(0, int32(activations)).Draw(t, "count")})
		ends := []int32{last.From, last.To}
		for range rapid.IntRange(1, activations).Draw(t, "flows") {
			addFlow(number, oneOf(t, "sender", ends[0], ends[1], rank.Draw(t, "stranger")))
		}
	}
	return traffic
}

// checkStarts works each flow's start out from the finishes and arrivals, and returns
// by how much the triggers were late.
func checkStarts(t *rapid.T, traffic collectives.Traffic, times []collectives.FlowTimes) (delays []engine.Time) {
	activations, waited := make([][]engine.Time, 1+len(traffic.Triggers)), map[int32]int32{}
	for i, f := range traffic.Flows {
		activations[f.OnFinish] = append(activations[f.OnFinish], times[i].Finish)
		activations[f.OnArrival] = append(activations[f.OnArrival], flows.ArrivalOf(times[i]))
	}
	for i, f := range traffic.Flows {
		due, allowed := f.Start, engine.Time(0)
		if f.Trigger != 0 {
			nth := traffic.Triggers[f.Trigger-1].Count
			if waited[f.Trigger]++; nth == 0 {
				nth = waited[f.Trigger]
			}
			due, allowed = slices.Sorted(slices.Values(activations[f.Trigger]))[nth-1], 1
			delays = append(delays, times[i].Start-due)
		}
		if times[i].Start < due || times[i].Start > due+allowed {
			t.Fatalf("flow %d is due at %d ns, and has the times %+v", i, due, times[i])
		}
	}
	return delays
}

func TestTrafficStartsWhenDueOnAnyWorkersAndInReferenceMode(t *testing.T) {
	seen := coverage{}
	seeded.Check(t, 150, func(t *rapid.T) {
		tr := railTrial(t, oneOf(t, "fabric", "-g 8 -gps 2", "-g 6 -gps 1 -npa 2", "-g 8 -gps 4 -nsps 2", "-g 8 -gps 2 -er 0.002"))
		tr.config.SendLatency = oneOf[engine.Time](t, "send latency", 3000, 0)
		tr.config.Routing, tr.config.Transport = oneOf(t, "routing", netmodel.ECMP, netmodel.REPS, netmodel.Adaptive), oneOf(t, "transport", netmodel.RoCE, netmodel.UET)
		if link := oneOf(t, "failing link", tr.topology.Links...); oneOf(t, "fails", false, false, false, true) {
			tr.config.Failures = []netmodel.Failure{{A: link.A, B: link.B, At: 9000}}
		}
		tr.options.StopAt = oneOf[engine.Time](t, "stop", 0, 0, 0, 45_000)
		traffic := randomTraffic(t, int32(tr.job.Ranks))
		want, _ := tr.runTraffic(t, traffic, netmodel.FabricOptions{Workers: 1, Reference: true})
		if got, _ := tr.runTraffic(t, traffic, netmodel.FabricOptions{Workers: oneOf(t, "workers", 2, 1, 5), FastForward: true}); !reflect.DeepEqual(got, want) {
			t.Fatalf("got\n%+v\nwant\n%+v", got, want)
		}
		if want.Failure != "" {
			if tr.options.StopAt == 0 && tr.config.Failures == nil {
				t.Fatal(want.Failure)
			}
			seen["incomplete"]++
			return
		}
		for _, delay := range checkStarts(t, traffic, want.Times) {
			seen[fmt.Sprint("late by ", delay)]++
		}
		last := slices.MaxFunc(want.Totals, func(a, b collectives.RankTotals) int { return int(a.Finish - b.Finish) })
		if want.Times[want.Chain[0]].Finish != last.Finish || traffic.Flows[want.Chain[len(want.Chain)-1]].Trigger != 0 {
			t.Fatalf("the chain %v does not lead from the finish at %d ns to a start time", want.Chain, last.Finish)
		}
	})
	seen.require(t, "incomplete", "late by 0", "late by 1")
}
