package sim_test

import (
	"context"
	"errors"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
)

func TestReadingTheWaitsChangesNoResult(t *testing.T) {
	const row = "900 ALLREDUCE 50000 900 ALLTOALL_EP 50000 0 ALLREDUCE 100000"
	step := newScenario("--ro -g 16 -gps 4", transformer("2 ep: 4 pp: 2 ga: 2 pp_comm: 20000", row, row))
	flows := step.with(func(s *sim.Settings) { s.Fidelity = report.FlowFidelity })
	job := newScenario("gpu: H100-SXM\nservers: 2\nnic: 400Gbps\n", "model: llama-3.1-8b\nsequence_length: 4096\nglobal_batch: 4\nparallel: {tp: 2, pp: 2}\n")
	for name, s := range map[string]scenario{
		"packets": step, "flows": flows, "NCCL's model": job,
		"trees in chunks": flows.with(func(s *sim.Settings) { s.Algorithm, s.Replay = "tree", false }),
	} {
		want := s.finish(t)
		s.settings.Workers = 3
		live := 0
		s.onView = func(view string) {
			if strings.Contains(view, "has reached") && strings.Contains(view, "slowest of") {
				live++
			}
		}
		for try := 0; live == 0; try++ { // a busy machine may end a run before the reader has had a turn
			if s.finish(t).wantSame(t, want, name); try == 50 {
				t.Fatalf("%s: no view was of a running collective", name)
			}
		}
	}
}

// hammer reads a run's view without a rest, until stop is called.
func hammer(s *sim.Simulation, onView func(string)) (stop func()) {
	var stopped atomic.Bool
	var reader sync.WaitGroup
	reader.Go(func() {
		for onView != nil && !stopped.Load() {
			onView(sim.WaitsOf(s))
		}
	})
	return func() {
		stopped.Store(true)
		reader.Wait()
	}
}

func TestTheWaitsSayWhatHasBecomeOfTheRun(t *testing.T) {
	s := newScenario("--ro -g 8", transformer("8", "1000 ALLREDUCE 8000 0 NONE 0 0 NONE 0"))
	s.settings.SlowRanks, s.settings.Replay = map[int]float64{5: 1000}, false
	for stop, want := range map[engine.Time]string{
		0: "the run has finished, and nothing waits\n",
		500_000: "the run ended unfinished at 500000 ns\nrunning collectives: 1\n" +
			"  layer (row 0) fwd all_reduce on TP (ring), since 1000 ns, now on 7 of the ranks\n    slowest of 8: rank 5, which has not issued it\n",
	} {
		s.settings.StopAt = stop
		simulation, _ := s.prepare(t)
		before := sim.WaitsOf(simulation)
		_, err := simulation.Run(t.Context(), nil, nil)
		if after := sim.WaitsOf(simulation); before != "the run has not started\n" || !strings.HasPrefix(after, want) {
			t.Errorf("got %q before and, after %v,\n%s\nwant\n%s", before, err, after, want)
		}
	}
}

func TestTheWaitsShowALaterRepeatWhileItRuns(t *testing.T) {
	s := newScenario("--ro -g 16", transformer("16", forward("ALLREDUCE", 1<<20)))
	s.settings.Repeats, s.settings.Workers = sim.MaxRepeats, 1
	inputs, err := s.read()
	if err != nil {
		t.Fatal(err)
	}
	repeats, _, err := sim.NewRepeats(inputs, s.settings)
	if err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`^run 1 of 1000 \(--seed 1 --hash-seed 0\) has finished.*\n\nrun \d+ of 1000 \(--seed \d+ --hash-seed \d+\) has reached \d+ ns\nrunning collectives: 1\n`)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		for ctx.Err() == nil && !want.MatchString(repeats.Waits()) {
			runtime.Gosched()
		}
		stop()
	}()
	if _, err := repeats.Run(ctx, nil, nil, func(int, int) {}); !errors.Is(err, context.Canceled) {
		t.Errorf("no view showed a later run, and the runs ended with %v", err)
	}
}
