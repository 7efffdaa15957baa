package collectives_test

import (
	"reflect"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
)

func (r trialResult) lastRank() (last int) {
	for rank, timeline := range r.Timelines {
		if timeline.Finish > r.Timelines[last].Finish {
			last = rank
		}
	}
	return last
}

// walkBack finds the path from the whole history of a job of one script, which
// computes before each call and waits for it. Most ranks must have no slowdown.
func walkBack(job *collectives.Job, r trialResult) collectives.CriticalPath {
	path, rank := collectives.CriticalPath{Communication: make([]engine.Time, len(job.Calls)+1)}, r.lastRank()
	for id, call := range slices.Backward(job.Calls) {
		issued := func(rank int) engine.Time { return r.Timelines[rank].Calls[int32(id)].Issued }
		done, g := r.Timelines[rank].Calls[int32(id)].Done, call.Group
		first := rank - rank/g.Stride%g.Size*g.Stride
		rank = first
		for member := first; member < first+g.Stride*g.Size; member += g.Stride {
			if issued(member) > issued(rank) {
				rank = member
			}
		}
		usual, took := job.Scripts[0][3*id].Duration, issued(rank)-r.Timelines[rank].Calls[int32(id-1)].Done
		path.Communication[id] = done - issued(rank)
		path.Compute += usual
		path.Straggler += took - usual
	}
	return path
}

func TestTheCriticalPathEqualsAWalkBack(t *testing.T) {
	seeded.Check(t, 100, func(t *rapid.T) {
		tr := railTrial(t, "-g 8 -gps 4")
		oneOf(t, "slow link", &tr.topology.Links[0], &tr.topology.Links[5], &tr.topology.Links[len(tr.topology.Links)-1]).Rate /= 5
		tr.job.Scripts = make([][]collectives.Step, 1)
		tr.job.Slowdown = rapid.MapOfN(rapid.IntRange(0, 7), rapid.SampledFrom([]float64{1.1, 2, 5}), 0, 3).Draw(t, "slow ranks")
		for id := range rapid.Int32Range(1, 6).Draw(t, "calls") {
			call := randomCall(t, 8)
			call.Op, call.Bytes, call.From, call.To = call.Op%collectives.Broadcast, max(call.Bytes, 1), 0, 0
			tr.job.Calls = append(tr.job.Calls, call)
			tr.job.Scripts[0] = append(tr.job.Scripts[0], compute(span(t, "compute")), issue(id), await(id))
		}
		r := tr.finish(t)
		got, want := r.Path, walkBack(&tr.job, r)
		if want.SlowestRank = got.SlowestRank; !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestTheCriticalPathAddsUpToTheFinish(t *testing.T) {
	seeded.Check(t, 300, func(t *rapid.T) {
		tr := randomFabric(t)
		tr.job, tr.config.Failures = randomJob(t, tr.job.Ranks), nil
		tr.options = collectives.Options{Algorithm: oneOf(t, "algorithm", "", "tree", "nvls"), System: randomSystem(t)}
		r := tr.finish(t)
		parts := append([]engine.Time{r.Path.Compute, r.Path.Straggler, r.Path.Bubble}, r.Path.Communication...)
		var sum engine.Time
		for _, part := range parts {
			sum += part
		}
		if finish := r.Timelines[r.lastRank()].Finish; sum != finish || slices.Min(parts) < 0 {
			t.Fatalf("got %+v for a finish at %d ns", r.Path, finish)
		}
	})
}

func TestWhatTheCriticalPathCrosses(t *testing.T) {
	type script = []collectives.Step
	type times = []engine.Time
	const long, longer = engine.Millisecond, 3 * engine.Millisecond
	const sent = tinyFlow - 100 // a rank that only has to send leaves before the round trip
	gather := collectives.Call{Op: collectives.AllGather, Bytes: 2, Group: consecutive(2)}
	transfer := collectives.Call{Op: collectives.Transfer, Bytes: 2, Group: consecutive(2), To: 1}
	broadcast := collectives.Call{Op: collectives.Broadcast, Bytes: 2, Group: consecutive(2)}
	for name, c := range map[string]struct {
		calls    []collectives.Call
		scripts  []script
		slowdown map[int]float64
		want     collectives.CriticalPath
	}{
		"a call behind compute costs nothing": {
			[]collectives.Call{gather}, []script{{issue(0), compute(long), await(0)}}, nil,
			collectives.CriticalPath{Compute: long, Communication: times{0, 0}, SlowestRank: -1},
		},
		"a call costs what compute leaves of it": {
			[]collectives.Call{gather}, []script{{issue(0), compute(1000), await(0)}}, nil,
			collectives.CriticalPath{Compute: 1000, Communication: times{tinyFlow - 1000, 0}, SlowestRank: -1},
		},
		"a wait in a queue is for the call that runs there": {
			[]collectives.Call{gather, gather}, []script{{issue(0), compute(1000), issue(1), await(1), await(0)}}, nil,
			collectives.CriticalPath{Compute: 1000, Communication: times{tinyFlow - 1000, tinyFlow, 0}, SlowestRank: -1},
		},
		"a wait for a straggler is no communication": {
			[]collectives.Call{gather}, []script{{compute(long), issue(0), await(0)}}, map[int]float64{1: 3},
			collectives.CriticalPath{Compute: long, Straggler: 2 * long, Communication: times{tinyFlow, 0}, SlowestRank: 1},
		},
		"a wait for a sender's compute is bubble": {
			[]collectives.Call{transfer}, []script{{compute(longer), issue(0)}, {compute(long), issue(0), await(0), compute(long)}}, nil,
			collectives.CriticalPath{Compute: 2 * long, Bubble: longer - long, Communication: times{tinyFlow, 0}, SlowestRank: -1},
		},
		"a late receiver does not wait for its sender": {
			[]collectives.Call{transfer}, []script{{compute(long), issue(0)}, {compute(longer), issue(0), await(0)}}, nil,
			collectives.CriticalPath{Compute: longer, Communication: times{0, 0}, SlowestRank: -1},
		},
		"a broadcast's root does not wait for a straggler": {
			[]collectives.Call{broadcast}, []script{{compute(long), issue(0), await(0), compute(longer)}, {compute(2 * long), issue(0)}}, nil,
			collectives.CriticalPath{Compute: long + longer, Communication: times{sent, 0}, SlowestRank: -1},
		},
	} {
		tr := railTrial(t, "-g 2 -gps 2")
		tr.job.Calls, tr.job.Scripts, tr.job.Slowdown = c.calls, c.scripts, c.slowdown
		if got := tr.finish(t).Path; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestACallIsTimedToItsLastRank(t *testing.T) {
	tr := railTrial(t, "-g 4 -gps 4").only(collectives.Call{Op: collectives.Broadcast, Bytes: 8, Group: consecutive(4)})
	if got := tr.finish(t).Timings[0]; got.Rank0.Time != tinyFlow-100 || got.Slowest.Time != 3*tinyFlow || got.Slowest.Calls != 1 {
		t.Errorf("got %+v, want one hop on the root and three to the end of the chain", got)
	}
}

func TestTheCriticalPathKeepsNothingOfACall(t *testing.T) {
	if testing.Short() {
		t.Skip("measures the memory of large runs")
	}
	const ranks, calls = 16, 3000
	job := collectives.Job{Ranks: ranks, Scripts: make([][]collectives.Step, 1)}
	for id := range int32(calls) {
		job.Calls = append(job.Calls, collectives.Call{Op: collectives.Op(id) % collectives.Transfer, Bytes: 64, Group: consecutive(2)})
		job.Scripts[0] = append(job.Scripts[0], compute(100), issue(id), await(id))
	}
	liveBytesAfterRun := func(accounts *collectives.Accounts) int64 {
		tr := railTrial(t, "-g 16")
		fabric, _, err := netmodel.NewFabric(tr.topology, tr.config, netmodel.FabricOptions{Workers: 1})
		if err != nil {
			t.Fatal(err)
		}
		run, _, err := collectives.New(fabric, job, collectives.Options{Replay: true, Accounts: accounts})
		if err == nil {
			err = run.Run(t.Context(), nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		runtime.KeepAlive(run)
		return int64(stats.HeapAlloc)
	}
	without := liveBytesAfterRun(nil)
	if kept := liveBytesAfterRun(&collectives.Accounts{Count: 4, Of: func(call int32) int { return int(call % 4) }}) - without; kept > 2*ranks*calls {
		t.Errorf("the path keeps %d bytes after %d calls on each of %d ranks", kept, calls, ranks)
	}
}
