package sim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/report"
)

// MaxRepeats is the limit on Settings.Repeats.
const MaxRepeats = 1000

// Repeats is a run together with those that --repeats adds, whose seeds rise by
// one each time. Only the first is watched and writes files. It stays in memory
// until the last has ended, as its files appear together with the spread.
//
// The runs share the inputs, which none changes, and nothing else.
type Repeats struct {
	First *Simulation

	inputs   Inputs
	settings Settings                     // as given
	lanes    []int                        // the workers of each run that may go on at once
	others   []atomic.Pointer[Simulation] // the runs after the first, while they go on
}

// NewRepeats is New for settings that may ask for repeats. It also refuses runs
// that cannot fit their memory.
func NewRepeats(inputs Inputs, settings Settings) (r *Repeats, warnings []string, err error) {
	r = &Repeats{inputs: inputs, settings: settings, lanes: []int{settings.Workers}}
	cores, runs := min(settings.Workers, runtime.GOMAXPROCS(0)), distinctRuns(&inputs, &settings)
	if runs > 1 {
		r.lanes, r.others = shareOut(cores, runs), make([]atomic.Pointer[Simulation], runs-1)
	}
	if r.First, warnings, err = New(inputs, r.settingsOf(0, r.lanes[0])); err != nil {
		return nil, warnings, err
	}
	footprint := r.First.Footprint()
	if err := footprint.Check(settings.Memory); err != nil {
		return nil, warnings, err
	}
	if atOnce := footprint.runsAtOnce(settings.Memory, runs); atOnce < len(r.lanes) {
		r.First, r.lanes = nil, shareOut(cores, atOnce) // a run's workers are fixed when it is set up
		r.First, _, err = New(inputs, r.settingsOf(0, r.lanes[0]))
	}
	return r, warnings, err
}

// distinctRuns returns how many runs must be simulated.
func distinctRuns(in *Inputs, settings *Settings) int {
	if in.Topology == nil && settings.Jitter == 0 { // where no seed acts
		return 1
	}
	return max(settings.Repeats, 1)
}

// checkRepeats refuses seeds that would rise beyond what their flags take, as such
// a repeat could not be run again alone.
func checkRepeats(s *Settings) error {
	rise := uint64(max(s.Repeats, 1) - 1)
	switch {
	case rise > 0 && s.Seed > math.MaxInt64-rise:
		return fmt.Errorf("--repeats %d would take --seed past its limit of %d", s.Repeats, int64(math.MaxInt64))
	case uint64(s.HashSeed)+rise > math.MaxUint32:
		return fmt.Errorf("--repeats %d would take --hash-seed past its limit of %d", s.Repeats, uint32(math.MaxUint32))
	default:
		return nil
	}
}

// settingsOf numbers the runs from 0.
func (r *Repeats) settingsOf(run, workers int) Settings {
	s := r.settings
	s.Workers, s.Seed, s.HashSeed = workers, s.Seed+uint64(run), s.HashSeed+uint32(run)
	if run > 0 {
		s.Repeats, s.Observation = 0, Observation{}
	}
	return s
}

func (r *Repeats) seedsOf(run int) string {
	s := r.settingsOf(run, 1)
	return fmt.Sprintf("--seed %d --hash-seed %d", s.Seed, s.HashSeed)
}

// repeatOutcome is what became of one run.
type repeatOutcome struct {
	finish engine.Time
	jobs   []engine.Time // the duration of each of several
	err    error
}

// Run is the first's Run, with the spread in its summary. If any run does not
// finish there is no spread, and the files are written as partial. Once the first
// has finished, count is told how many runs have ended whenever another does.
func (r *Repeats) Run(ctx context.Context, output *Output, watch func(Progress), count func(ended, runs int)) (*Result, error) {
	if r.settings.Repeats == 0 {
		return r.First.run(ctx, output, watch, count)
	}
	ctx, release := r.settings.WithinMaxTime(ctx, r.First.created)
	defer release()
	runs := distinctRuns(&r.inputs, &r.settings)
	outcomes := make([]repeatOutcome, r.settings.Repeats)
	others := newRunQueue(runs-1, func(other, workers int) { outcomes[1+other] = r.runOther(ctx, 1+other, workers) })
	others.open(r.lanes[1:]...)
	result, err := r.First.simulate(ctx, output, watch)
	result.Execution.Workers, err = r.settings.Workers, compareWithAlone(ctx, r.First, result, err, nil)
	if err != nil {
		release()
		others.wait(nil)
		if runs > 1 {
			result.warn(fmt.Sprintf("the first of %d runs (%s) did not finish, so the others were given up", runs, r.seedsOf(0)))
		}
		return result, output.finish(result, err)
	}
	others.open(r.lanes[0])
	others.wait(count)
	outcomes[0] = outcomeOf(result, nil)
	for run := runs; run < len(outcomes); run++ { // those for which the first stands
		outcomes[run] = outcomes[0]
	}
	if result.Summary.Spread, err = r.spreadOf(outcomes, context.Cause(ctx)); err != nil {
		result.Execution.Error = err.Error()
	} else {
		addJobSpreads(result.Summary.Jobs, outcomes)
		result.warn(idleAfterRepeats(&r.settings, result.Summary.Spread.Max)...)
		if runs > 1 {
			result.warn(lateFaults(&r.First.setup, result.Summary.Spread.Max)...)
		}
	}
	result.Execution.PeakMemoryBytes = PeakMemoryBytes()
	return result, output.finish(result, err)
}

func (r *Repeats) runOther(ctx context.Context, run, workers int) repeatOutcome {
	if ctx.Err() != nil {
		return repeatOutcome{err: context.Cause(ctx)}
	}
	s, _, err := New(r.inputs, r.settingsOf(run, workers)) // the first has given the warnings
	if err != nil {
		return repeatOutcome{err: err}
	}
	r.others[run-1].Store(s)
	defer r.others[run-1].Store(nil)
	result, err := s.simulate(ctx, nil, nil)
	return outcomeOf(result, err)
}

func outcomeOf(result *Result, err error) repeatOutcome {
	o := repeatOutcome{finish: result.Summary.Finish, err: err}
	for i := range result.Summary.Jobs {
		o.jobs = append(o.jobs, result.Summary.Jobs[i].Duration())
	}
	return o
}

func addJobSpreads(jobs []report.Job, outcomes []repeatOutcome) {
	durations := make([]engine.Time, len(outcomes))
	for job := range jobs {
		for run, o := range outcomes {
			durations[run] = o.jobs[job]
		}
		jobs[job].Spread = new(report.SpreadOf(durations...))
	}
}

// spreadOf names each run that failed. Those that were cut short from outside, for
// the cause stopped, are only counted.
func (r *Repeats) spreadOf(outcomes []repeatOutcome, stopped error) (*report.Spread, error) {
	var finishes []engine.Time
	var failures []error
	cutShort := false
	for run, o := range outcomes {
		switch {
		case o.err == nil:
			finishes = append(finishes, o.finish)
		case stopped != nil && errors.Is(o.err, stopped):
			cutShort = true
		default:
			failures = append(failures, fmt.Errorf("the repeat with %s: %w", r.seedsOf(run), firstLineOf(o.err, r.First.nodes)))
		}
	}
	if len(finishes) == len(outcomes) {
		return new(report.SpreadOf(finishes...)), nil
	}
	if cutShort {
		failures = append(failures, stopped)
	}
	return nil, errors.Join(fmt.Errorf("only %d of %d runs finished, so there is no spread", len(finishes), len(outcomes)), errors.Join(failures...))
}

// firstLineOf leaves out what every rank waits for, and keeps the names of the nodes, which follow that.
func firstLineOf(err error, nodes *census.Census) error {
	cause, _, hasMore := strings.Cut(err.Error(), "\n")
	if !hasMore {
		return err
	}
	return withNodeNames(errors.New(strings.TrimSuffix(cause, ":")), nodes)
}
