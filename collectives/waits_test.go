package collectives_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
)

// waitsAt stops a run at a time, and returns its view of that time.
func (tr trial) waitsAt(t rapid.TB, stop engine.Time) (string, trialResult) {
	tr.options.StopAt = stop
	_, runtime, _, err := tr.prepare(t)
	if err != nil {
		t.Fatal(err)
	}
	r := tr.run(runtime, engine.Never)
	return collectives.Waits(runtime), r
}

// liveWaitsAt returns the view at a time within a run, which another goroutine reads all along.
func (tr trial) liveWaitsAt(t *testing.T, at engine.Time) (view string) {
	_, runtime, _, err := tr.prepare(t)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	reader.Go(func() {
		for collectives.Waits(runtime); ctx.Err() == nil; {
			collectives.Waits(runtime)
		}
	})
	err = runtime.Run(ctx, func(now engine.Time) engine.Time {
		if now < at {
			return at
		}
		view = cmp.Or(view, collectives.Waits(runtime))
		stop()
		return now + 1
	})
	stop()
	if reader.Wait(); view == "" {
		t.Fatalf("the run did not reach %d ns: %v", at, err)
	}
	return view
}

// withLateRank has every rank issue one call, and one of them after a millisecond.
func (tr trial) withLateRank(late int, call collectives.Call) trial {
	tr.job.Calls, tr.job.Scripts = []collectives.Call{call}, slices.Repeat([][]collectives.Step{{compute(1), issue(0)}}, tr.job.Ranks)
	tr.job.Scripts[late] = []collectives.Step{compute(engine.Millisecond), issue(0)}
	return tr
}

func TestWaitsNameTheRankThatHoldsOthersUp(t *testing.T) {
	const soon = 500 * engine.Microsecond
	rail, ring := railTrial(t, "-g 16"), collectives.Call{Bytes: 16_000, Group: consecutive(16)}

	slowLink := railTrial(t, "-g 4 -gps 1").only(collectives.Call{Bytes: 400_000, Group: consecutive(4)})
	for i, l := range slowLink.topology.Links {
		if l.A == 2 {
			slowLink.topology.Links[i].Rate /= 1000
		}
	}

	replayed := railTrial(t, "-g 8").only(collectives.Call{Bytes: mebibyte, Group: consecutive(8)})
	replayed.options.Replay = true

	hardware := rail.withLateRank(11, ring)
	hardware.options.NCCL = hoppers(t, 8, "")

	// The pair's call comes in every round, and rank 1 is late for the second.
	loop := railTrial(t, "-g 8")
	loop.job.Ranks, loop.job.Rounds, loop.job.Calls = 2, 3, []collectives.Call{{Bytes: 1000, Group: consecutive(2)}}
	loop.job.Scripts, loop.job.Loops = [][]collectives.Step{{issue(0), await(0), compute(1000)}}, [][]collectives.Loop{{{End: 3, Times: 3, Rounds: 1}}}
	loop.job.Slowdown = map[int]float64{1: 1000}

	// Rank 1 is kept from the pair's call by one with rank 3, which is late.
	queued := railTrial(t, "-g 8")
	queued.job.Ranks, queued.job.Calls = 4, []collectives.Call{{Bytes: 1000, Group: collectives.Group{Stride: 2, Size: 2}}, {Bytes: 1000, Group: consecutive(2)}}
	queued.job.Scripts = [][]collectives.Step{{issue(0), issue(1)}, {issue(0), issue(1)}, {issue(0), issue(1)}, {compute(engine.Millisecond), issue(0), issue(1)}}

	graph := graphTrial(t)
	graph.job.Slowdown = map[int]float64{11: 2}

	flows := railTrial(t, "-g 16")
	flows.job.Scripts, flows.job.Traffic = make([][]collectives.Step, 1), &collectives.Traffic{Flows: []collectives.Flow{
		{From: 0, To: 8, Bytes: 100}, {From: 1, To: 9, Bytes: 1 << 30, Start: 70}, {From: 2, To: 10, Bytes: 1, Start: engine.Second},
	}}

	for name, c := range map[string]struct {
		trial
		at   engine.Time
		want []string
	}{
		"late for a ring": {rail.withLateRank(5, ring), soon, []string{
			"running collectives: 1\n  call 0 (ring), since 1 ns, now on 15 of the ranks\n    slowest of 16: rank 5, which has not issued it\n",
			"waits to receive: 15, 3 shown\n  since 11 ns, rank 6 waits in call 0, at step 0 of 30 on channel 0, for data from node 5\n",
		}},
		"late for an all-to-all": {rail.withLateRank(5, collectives.Call{Op: collectives.AllToAll, Bytes: 16_000, Group: consecutive(16)}), soon, []string{
			"rank 5, which has not issued it", "rank 0 waits in call 0, at step 0 of 1 on channel 0, for data from node 5, perhaps others\n",
		}},
		"late under NCCL's model": {hardware, soon, []string{"rank 11, which has not issued it", "rank 0 waits in call 0, at step 0 of 3 on channel 0, for node 11, perhaps others to be ready"}},
		"held in a queue":         {queued, soon, []string{"call 0 (ring), since 0 ns, now on 1 of the ranks\n    slowest of 2: rank 3, which has not issued it", "rank 1, which has it in its queue"}},
		"late in a loop":          {loop, soon, []string{"slowest of 2: rank 1, which has not issued it"}},
		"late in a graph": {graph, 1500 * engine.Microsecond, []string{
			"node 0 of its graph (ring), since 1000000 ns", "slowest of 3: rank 11, which has not issued it", "for data from GPU 11",
		}},
		"behind a slow link": {slowLink, soon, []string{"slowest of 4: rank 2, at step 0 of 6 on channel 0", "rank 3 waits in call 0, at step 0 of 6 on channel 0, for data from node 2"}},
		"replayed":           {replayed, 1000, []string{"now on 8 of the ranks", "it is replayed", "waits to receive: 0\n"}},
		"single flows":       {flows, 50_000, []string{"flows finished: 1 of 3\nflows under way: 1\n  rank 9 waits for call 1, started at 70 ns\n"}},
	} {
		view := c.liveWaitsAt(t, c.at)
		for _, want := range c.want {
			if !strings.Contains(view, want) {
				t.Errorf("%s: found no %q in\n%s", name, want, view)
			}
		}
	}
}

func TestWaitsAreShortAndKeepNamesOnTheirLines(t *testing.T) {
	tr := railTrial(t, "-g 64")
	tr.job.Scripts = make([][]collectives.Step, 64)
	for to := range int32(63) { // for which the last rank is late
		tr.job.Calls = append(tr.job.Calls, collectives.Call{Op: collectives.Transfer, Bytes: 1, Group: consecutive(64), From: 63, To: int(to)})
		tr.job.Scripts[to], tr.job.Scripts[63] = []collectives.Step{issue(to)}, append(tr.job.Scripts[63], compute(engine.Second), issue(to))
	}
	tr.options.CallName = func(int32) string { return "<b>%d\x1b[2J\n层" + strings.Repeat("x", 10_000) + " end" }
	view, _ := tr.waitsAt(t, 1000)
	if lines := strings.Count(view, "\n"); lines != 2+2*20+10 || len(view) > 20_000 || strings.Count(view, `<b>%d\x1b[2J\n层x`) != 30 ||
		strings.Count(view, "x end") != 30 || !strings.Contains(view, "running collectives: 63, 20 shown") {
		t.Errorf("got %d lines:\n%s", lines, view)
	}
}

// Reference mode keeps every stream and receive in the maps, and the timelines say who has issued what.
func TestWaitsAgreeWithTheTimelinesAndTheReference(t *testing.T) {
	slowest := regexp.MustCompile(`call (\d+) .*\n +slowest of \d+: rank (\d+), (which [a-z ]+|at step)`)
	seen := coverage{}
	seeded.Check(t, 150, func(t *rapid.T) {
		tr := railTrial(t, "-g 8 -gps 4")
		if oneOf(t, "classic", false, false, true) {
			tr.job, tr.options = randomClassicJob(t)
		} else {
			tr.job = randomJob(t, 8)
			tr.options = collectives.Options{Algorithm: oneOf(t, "algorithm", "", "tree", "nvls"), PXN: rapid.Bool().Draw(t, "PXN"), System: randomSystem(t)}
		}
		stop := 1 + tr.finish(t).Reached*engine.Time(rapid.IntRange(1, 19).Draw(t, "twentieths"))/20
		view, r := tr.waitsAt(t, stop)
		for _, match := range slowest.FindAllStringSubmatch(view, -1) {
			id, _ := strconv.Atoi(match[1])
			rank, _ := strconv.Atoi(match[2])
			call := tr.job.Calls[id]
			if seen[match[3]]++; call.Bytes == 0 { // a signal is recorded ahead of its time
				continue
			}
			times, issued := r.Timelines[rank].Calls[int32(id)]
			if issued == (match[3] == "which has not issued it") || issued && times.Done != engine.Never {
				t.Fatalf("rank %d has the times %+v in call %d, and the view is\n%s", rank, times, id, view)
			}
		}
		tr.options.Reference = true
		want, _ := tr.waitsAt(t, stop)
		compareViews(t, strings.Split(view, "\n"), strings.Split(want, "\n"), seen)
	})
	seen.require(t, "which has not issued it", "at step", "same senders", "one of the senders")
}

func compareViews(t *rapid.T, got, want []string, seen coverage) {
	for i := range max(len(got), len(want)) {
		line, senders, _ := strings.Cut(got[min(i, len(got)-1)], ", for data ")
		wantedLine, wanted, _ := strings.Cut(want[min(i, len(want)-1)], ", for data ")
		one, isPartial := strings.CutSuffix(strings.TrimPrefix(senders, "from "), ", perhaps others")
		switch {
		case line == wantedLine && (wanted == "" || wanted == "that has just come"):
		case line == wantedLine && senders == wanted:
			seen["same senders"]++
		case line == wantedLine && isPartial && (strings.HasSuffix(wanted, one) || strings.HasSuffix(wanted, " more")):
			seen["one of the senders"]++
		default:
			t.Fatalf("line %d differs: got\n%s\nwant\n%s", i+1, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

func BenchmarkWaitsOfALargeRun(b *testing.B) {
	const gpus = 131_072
	tr := railTrial(b, fmt.Sprintf("-g %d -psn 64 -app 2048 -asn 2048", gpus))
	tr.job.Calls = []collectives.Call{{Bytes: 1 << 30, Group: consecutive(8)}, {Bytes: 1 << 30, Group: collectives.Group{Stride: 8, Size: gpus / 8}, Queue: 1}}
	tr.job.Scripts, tr.options.StopAt = [][]collectives.Step{{issue(0), issue(1)}}, 100
	network, err := netmodel.NewFluid(tr.topology, tr.config, netmodel.FluidOptions{Workers: 1})
	if err != nil {
		b.Fatal(err)
	}
	runtime, _, err := collectives.New(network, tr.job, tr.options)
	if err != nil {
		b.Fatal(err)
	}
	if err := runtime.Run(context.Background(), nil); !errors.Is(err, collectives.ErrStopped) {
		b.Fatal(err)
	}
	for b.Loop() {
		if view := collectives.Waits(runtime); !strings.Contains(view, fmt.Sprint("waits to receive: ", 2*gpus)) {
			b.Fatal(view)
		}
	}
}
