package collectives_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

func TestEachQueueRunsItsNewestCallNext(t *testing.T) {
	const delay = 500
	call := func(queue int) collectives.Call {
		return collectives.Call{Op: collectives.AllGather, Bytes: 2, Group: consecutive(2), Queue: queue, UpdateDelay: delay}
	}
	tr := railTrial(t, "-g 2 -gps 2")
	tr.job.Calls = []collectives.Call{call(1), call(1), call(1), call(0), call(1)}
	tr.job.Scripts = [][]collectives.Step{{issue(0), issue(1), issue(2), issue(3), await(3), issue(4)}}
	timeline := tr.finish(t).Timelines[0]
	// A queue moves on during the update delay, before call 4 is issued.
	for id, turn := range []engine.Time{0, 3, 1, 0, 2} {
		if got := timeline.Calls[int32(id)]; got.Started != turn*tinyFlow || got.Done != (turn+1)*tinyFlow+delay {
			t.Errorf("call %d has %+v, want turn %d of %d ns", id, got, turn, tinyFlow)
		}
	}
	if !slices.Equal(timeline.Busy[0], []collectives.Span{{Start: 0, End: tinyFlow}}) || timeline.Finish != 4*tinyFlow+delay {
		t.Errorf("got %+v", timeline)
	}
}

// disagreement has two ranks pick different calls once call 0 ends: the first
// has issued call 2 by then, and the second has not. Two more compute for long.
func disagreement(t *testing.T, algorithm string) trialResult {
	call := collectives.Call{Bytes: 64, Group: consecutive(2)}
	tr := railTrial(t, "-g 4 -gps 2")
	tr.options.Algorithm, tr.job.Calls = algorithm, []collectives.Call{call, call, call}
	tr.job.Scripts = [][]collectives.Step{
		{issue(0), issue(1), issue(2)},
		{issue(0), issue(1), await(0), compute(1), issue(2)},
		{compute(engine.Second)}, {compute(engine.Second)},
	}
	r := tr.finish(t)
	first, second := r.Timelines[0].Calls, r.Timelines[1].Calls
	if first[2].Started != first[0].Done || second[1].Started != second[0].Done {
		t.Fatalf("the ranks agree: %+v and %+v", first, second)
	}
	return r
}

func TestAFlowMakesARankRunTheSendersChoiceToo(t *testing.T) {
	r := disagreement(t, "ring")
	first, second := r.Timelines[0].Calls, r.Timelines[1].Calls
	if first[1].Started != second[1].Started+tinyFlow || second[2].Started != first[2].Started+tinyFlow {
		t.Errorf("got %+v and %+v, want each to join the other as its first flow arrives", first, second)
	}
}

// With NVLS, ranks send only to their NVSwitch and never hear of each other.
func TestADeadlockThatNoFlowRevealsIsBroken(t *testing.T) {
	if r := disagreement(t, "nvls"); r.Counters.Flows != 3*16 {
		t.Errorf("got %d flows, want 16 for each call", r.Counters.Flows)
	}
}

func TestAStallNamesTheRanksAndWhatTheyWaitFor(t *testing.T) {
	tr := railTrial(t, "-g 4 -gps 4").only(collectives.Call{Op: collectives.AllToAll, Bytes: 400, Group: consecutive(4)})
	tr.job.Scripts = [][]collectives.Step{{issue(0)}, {}, {issue(0), await(0)}, {}}
	tr.options.CallName = func(int32) string { return "the exchange" }
	const missing = "100 bytes from node 1 (channel 0, step 0), 100 bytes from node 3 (channel 0, step 0)"
	want := "the run stalled at 3110 ns: no event is left, and 2 of 4 ranks are waiting\n" +
		"  rank 0 waits in the exchange for " + missing + "\n" +
		"  rank 2 waits in the exchange for " + missing
	if got := tr.attempt(t, engine.Never).Failure; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAStallReportStaysShort(t *testing.T) {
	tr := railTrial(t, "-g 264")
	tr.job.Scripts = make([][]collectives.Step, 3)
	for id := range int32(50) {
		tr.job.Calls = append(tr.job.Calls, collectives.Call{Op: collectives.AllToAll, Bytes: 3, Group: collectives.Group{Stride: 88, Size: 3}})
		tr.job.Scripts[0], tr.job.Scripts[1] = append(tr.job.Scripts[0], issue(id)), append(tr.job.Scripts[1], issue(id))
	}
	lines := strings.Split(tr.attempt(t, engine.Never).Failure, "\n")
	if len(lines) != 130 || lines[129] != "  and 48 more ranks" {
		t.Fatalf("got %d lines, the last %q", len(lines), lines[len(lines)-1])
	}
	if !strings.HasPrefix(lines[1], "  rank 0 waits in call 0 for 1 bytes from node 176") || !strings.HasSuffix(lines[1], "in 47 more calls") {
		t.Errorf("got %q", lines[1])
	}
}

func TestJobsThatCannotRunAreRefused(t *testing.T) {
	transfer := collectives.Call{Op: collectives.Transfer, Bytes: 1, Group: consecutive(2), To: 1}
	for want, spoil := range map[string]func(*trial){
		"does not fit a network of 16":     func(tr *trial) { tr.job.Ranks = 32 },
		"there is no rank 16":              func(tr *trial) { tr.job.Slowdown = map[int]float64{16: 2} },
		"slowdown is negative":             func(tr *trial) { tr.job.Slowdown = map[int]float64{1: -2} },
		"do not divide 16 ranks":           func(tr *trial) { tr.job.Calls[0].Group.Size = 3 },
		"the queue is out of range":        func(tr *trial) { tr.job.Calls[0].Queue = 3 },
		"passes the limit of 36 years":     func(tr *trial) { tr.job.Scripts[0][0] = compute(1 << 61) },
		`unknown algorithm "mesh"`:         func(tr *trial) { tr.options.Algorithm = "mesh" },
		"needs at least 1 ns":              func(tr *trial) { tr.job.Calls[0].Bytes = 0 },
		"rank 0 must send to rank 1, and ": func(tr *trial) { tr.topology.Links = nil },
	} {
		tr := railTrial(t, "-g 16").only(transfer)
		spoil(&tr)
		if _, _, _, err := tr.prepare(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
