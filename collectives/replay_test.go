package collectives_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/topogen"
	"github.com/weftsim/weft/netmodel"
)

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// span favours times that make things coincide, or nearly.
func span(t *rapid.T, label string) engine.Time {
	return oneOf[engine.Time](t, label, 0, 20_000, 1, 10, 100, 110, 1000, 3110) + oneOf[engine.Time](t, label+" plus", 0, 0, 0, 1, 25, 90, 700)
}

func randomFabric(t *rapid.T) trial {
	perServer := oneOf(t, "GPUs per server", 4, 2, 6, 8)
	tr := railTrial(t, fmt.Sprintf("-gps %d -g %d -nvbw %s -nl %s -l %s", perServer, perServer*oneOf(t, "servers", 1, 2),
		oneOf(t, "NVLink rate", "2880Gbps", "100Gbps", "4Gbps"), oneOf(t, "NVLink delay", "25ns", "1ns", "700ns"), oneOf(t, "delay", "500ns", "0ns")))
	if link := &tr.topology.Links[rapid.IntRange(0, len(tr.topology.Links)-1).Draw(t, "odd link")]; rapid.Bool().Draw(t, "slow") {
		link.Rate, link.Delay = link.Rate/3, link.Delay*oneOf[engine.Time](t, "longer", 1, 2)
	}
	if oneOf(t, "ports reversed", false, false, false, true) {
		slices.Reverse(tr.topology.Links)
	}
	if link := oneOf(t, "failing link", tr.topology.Links...); oneOf(t, "fails", false, false, false, true) {
		tr.config.Failures = []netmodel.Failure{{A: link.A, B: link.B, At: span(t, "failure")}}
		if f := &tr.config.Failures[0]; rapid.Bool().Draw(t, "it passes") {
			f.Until, f.Factor, tr.config.RerouteDelay = f.At+1+span(t, "outage"), oneOf(t, "factor", 0, 0.25), oneOf[engine.Time](t, "reroute delay", 0, 2000)
		}
	}
	tr.config.SendLatency = oneOf[engine.Time](t, "send latency", 3000, 0, 1, 100)
	tr.config.Congestion.Mode = oneOf(t, "controller", 1, 3, 7, 8, 10)
	tr.config.PerPairWindow = rapid.Bool().Draw(t, "window per pair")
	return tr
}

func randomCall(t *rapid.T, ranks int) collectives.Call {
	var groups []collectives.Group
	for stride := 1; stride < ranks; stride++ {
		for size := 2; size <= 8; size++ {
			if ranks%(stride*size) == 0 {
				groups = append(groups, collectives.Group{Stride: stride, Size: size})
			}
		}
	}
	call := collectives.Call{
		Op: collectives.Op(rapid.IntRange(0, int(collectives.Transfer)).Draw(t, "op")), Group: oneOf(t, "group", groups...),
		Bytes: oneOf[int64](t, "bytes", 100_000, 1, 5000, 400_000, 0), UpdateDelay: span(t, "update delay"),
		Queue: rapid.IntRange(0, 1).Draw(t, "queue"), Cycle: rapid.IntRange(1, 4).Draw(t, "cycle"),
	}
	if call.Op == collectives.Transfer {
		call.From = rapid.IntRange(0, call.Group.Size-1).Draw(t, "from")
		call.To = (call.From + 1) % call.Group.Size
	}
	return call
}

// randomJob gives each rank a script of its own. All issue the calls in one
// order, but some compute for longer, and a few wait where the others go on.
func randomJob(t *rapid.T, ranks int) collectives.Job {
	job := collectives.Job{Ranks: ranks, Scripts: make([][]collectives.Step, ranks)}
	someRanks := rapid.SliceOfN(rapid.IntRange(0, ranks-1), 0, 2)
	for id := range rapid.Int32Range(1, 7).Draw(t, "calls") {
		if id > 0 && rapid.Bool().Draw(t, "repeat") {
			job.Calls = append(job.Calls, oneOf(t, "repeated", job.Calls...))
		} else {
			job.Calls = append(job.Calls, randomCall(t, ranks))
		}
		call, pause, waits := job.Calls[id], span(t, "compute"), rapid.Bool().Draw(t, "waits")
		late, lateBy, contrary := someRanks.Draw(t, "late"), span(t, "late by"), someRanks.Draw(t, "contrary")
		awaited := id - min(id, oneOf[int32](t, "awaited", 0, 0, 1, 2))
		for rank := range ranks {
			steps := []collectives.Step{compute(pause)}
			if slices.Contains(late, rank) {
				steps = append(steps, compute(lateBy))
			}
			if call.Op == collectives.Transfer {
				steps = append(steps, compute(1))
			}
			if takesPart(call, rank) {
				steps = append(steps, issue(id))
			}
			if waits != slices.Contains(contrary, rank) && takesPart(job.Calls[awaited], rank) {
				steps = append(steps, await(awaited))
			}
			job.Scripts[rank] = append(job.Scripts[rank], steps...)
		}
	}
	return job
}

func takesPart(call collectives.Call, rank int) bool {
	index := rank / call.Group.Stride % call.Group.Size
	return call.Op != collectives.Transfer || index == call.From || index == call.To
}

func randomSystem(t *rapid.T) *collectives.System {
	system := collectives.DefaultSystem()
	if oneOf(t, "system file", false, false, true) {
		system.Splits, system.Queues, system.ActiveChunks = oneOf(t, "splits", 1, 1, 2), oneOf(t, "queues", 1, 2), oneOf(t, "active chunks", 1, 3)
		system.Policy, system.HopDelay = oneOf(t, "policy", collectives.LIFO, collectives.FIFO), oneOf[engine.Time](t, "hop delay", 0, 10)
	}
	return &system
}

// difference names the first field in which two runs differ, or is empty.
func difference(got, want facts) string {
	for field, value := range reflect.ValueOf(got).Fields() {
		if other := reflect.ValueOf(want).FieldByIndex(field.Index); !reflect.DeepEqual(value.Interface(), other.Interface()) {
			return fmt.Sprintf("%s:\n%+v\nwant\n%+v", field.Name, value, other)
		}
	}
	return ""
}

func TestWhenReplayFires(t *testing.T) {
	const long = engine.Millisecond
	one, other := collectives.Call{Bytes: mebibyte, Group: consecutive(4)}, collectives.Call{Bytes: mebibyte, Group: consecutive(4), Queue: 1}
	across := collectives.Call{Bytes: mebibyte, Group: collectives.Group{Stride: 8, Size: 2}, Queue: 1}
	inTurn := []collectives.Step{issue(0), await(0), compute(long), issue(1)}
	for _, c := range []struct {
		name, flags        string
		second             collectives.Call
		script             []collectives.Step
		adjust             func(*trial)
		replayed, declined int64 // of four sets
	}{
		{name: "one after the other", second: other, script: inTurn, replayed: 8},
		{name: "a late rank", second: other, script: inTurn, replayed: 8, adjust: func(tr *trial) { tr.job.Slowdown = map[int]float64{1: 1.01} }},
		{name: "beside traffic between servers", second: across, script: []collectives.Step{issue(1), issue(0)}, replayed: 4},
		{name: "a conflict that starts later", second: other, script: []collectives.Step{issue(0), compute(5000), issue(1)}, declined: 8},
		{name: "several NVSwitches", flags: "-nsps 2", second: other, script: inTurn, declined: 8},
		{name: "loss", flags: "-er 0.000001", second: other, script: inTurn, declined: 8},
		{name: "a stop in the second", second: other, script: inTurn, replayed: 4, declined: 4, adjust: func(tr *trial) { tr.options.StopAt = long + 30_000 }},
		{name: "a failure in the first", second: other, script: inTurn, replayed: 4, declined: 4, adjust: func(tr *trial) {
			tr.config.Failures = []netmodel.Failure{{A: 18, B: 26, At: 5000}} // a ToR and one of two spines
		}},
		{name: "after a failure that cuts a rank off", second: other, script: inTurn, replayed: 4, declined: 4, adjust: func(tr *trial) {
			tr.config.Failures = []netmodel.Failure{{A: 0, B: 18, At: long}}
		}},
	} {
		tr := railTrial(t, "-g 16 "+c.flags)
		tr.job.Calls, tr.job.Scripts, tr.options.Replay = []collectives.Call{one, c.second}, [][]collectives.Step{c.script}, true
		if c.adjust != nil {
			c.adjust(&tr)
		}
		if got := tr.attempt(t, engine.Never).status; got.Replayed != c.replayed || got.Declined != c.declined {
			t.Errorf("%s: got %+v, want %d replayed and %d declined", c.name, got, c.replayed, c.declined)
		}
	}
}

// Each case would go wrong without one clause of the proof.
func TestReplayHeedsWhatCameBefore(t *testing.T) {
	type script = []collectives.Step
	const ring, conflict, across, pair = 0, 1, 2, 3
	calls := []collectives.Call{
		ring:     {Bytes: mebibyte, Group: consecutive(4)},
		conflict: {Bytes: mebibyte, Group: consecutive(4), Queue: 1},
		across:   {Bytes: mebibyte, Group: collectives.Group{Stride: 4, Size: 2}},
		pair:     {Bytes: mebibyte, Group: consecutive(2), Queue: 1},
	}
	for name, scripts := range map[string][2]script{ // of a server's first two ranks, and of its others
		"a conflict that has yet to send":      {{issue(conflict), compute(5), issue(ring)}, {issue(conflict), compute(5), issue(ring)}},
		"a queue that will be taken":           {{issue(ring)}, {compute(1), issue(across), issue(ring)}},
		"a conflict before a late rank's turn": {{issue(ring)}, {compute(1), issue(pair), issue(ring)}},
	} {
		tr := railTrial(t, "-g 8 -gps 4")
		tr.job.Calls, tr.job.Scripts = calls, slices.Repeat(scripts[:], 2)
		simulated := tr.finish(t)
		tr.options.Replay = true
		if text := difference(tr.finish(t).facts, simulated.facts); text != "" {
			t.Errorf("%s: got %s", name, text)
		}
	}
}

func TestReplayedRecordsDoNotPileUp(t *testing.T) {
	const calls, flowsPerCall = 400, 896
	topology, err := topogen.Topology("-g 8 -psn 1")
	if err != nil {
		t.Fatal(err)
	}
	fabric, _, err := netmodel.NewFabric(topology, netmodel.DefaultConfig(), netmodel.FabricOptions{RecordFlows: true})
	if err != nil {
		t.Fatal(err)
	}
	job := collectives.Job{Ranks: 8, Scripts: make([][]collectives.Step, 1)}
	for call := range int32(calls) {
		job.Calls = append(job.Calls, collectives.Call{Op: collectives.AllReduce, Bytes: 4096, Group: consecutive(8)})
		job.Scripts[0] = append(job.Scripts[0], compute(1000), issue(call), await(call))
	}
	runtime, _, err := collectives.New(fabric, job, collectives.Options{Replay: true})
	if err != nil {
		t.Fatal(err)
	}
	var flows []netmodel.FlowRecord
	most, total := 0, 0
	err = runtime.Run(t.Context(), func(engine.Time) engine.Time {
		flows, _ = fabric.TakeRecords(flows[:0], nil)
		most, total = max(most, len(flows)), total+len(flows)
		return engine.Never
	})
	if err != nil || runtime.Status().Replayed != calls || total != calls*flowsPerCall || most > 70_000 {
		t.Errorf("%+v, error %v: %d of %d records came at once, want at most 70,000", runtime.Status(), err, most, total)
	}
}
