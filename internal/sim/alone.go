package sim

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// aloneOutcome is what became of one job with the fabric to itself.
type aloneOutcome struct {
	duration engine.Time
	ports    report.PortUse
	err      error
}

// compareWithAlone completes the result of several jobs by a run of each alone, and returns
// the error of the whole. Those runs come after the one of all jobs, which is about as much
// work as they are together and so gets all the cores. count is as in Repeats.Run.
func compareWithAlone(ctx context.Context, s *Simulation, result *Result, runErr error, count func(ended, runs int)) error {
	jobs := result.Summary.Jobs
	switch {
	case len(jobs) == 0:
		return runErr
	case runErr != nil:
		result.warn("the run is incomplete, so the jobs were not run alone; it has no slow-downs and no shared links")
		return runErr
	}
	outcomes := []aloneOutcome{{duration: jobs[0].Duration()}}
	if len(jobs) > 1 {
		outcomes = runEachAlone(ctx, s, count)
	}
	ports := make([]report.PortUse, len(jobs))
	for i, o := range outcomes {
		switch cause := context.Cause(ctx); {
		case o.err == nil:
			jobs[i].SetAlone(o.duration)
		case cause != nil && errors.Is(o.err, cause):
			runErr = cause
		default:
			runErr = errors.Join(runErr, fmt.Errorf("%s, alone: %w", s.tenants[i].entry.Title(), firstLineOf(o.err, s.nodes)))
		}
		ports[i] = o.ports
	}
	result.Execution.PeakMemoryBytes = PeakMemoryBytes()
	if runErr != nil {
		runErr = errors.Join(errors.New("the jobs finished together, but not each alone, so slow-downs are missing"), runErr)
		result.Execution.Error = runErr.Error()
		return runErr
	}
	result.Summary.AddSharedLinks(s.wired.Ports(), s.nodes, ports)
	return nil
}

func runEachAlone(ctx context.Context, s *Simulation, count func(ended, runs int)) []aloneOutcome {
	outcomes := make([]aloneOutcome, len(s.tenants))
	queue := newRunQueue(len(outcomes), func(job, workers int) { outcomes[job] = runAlone(ctx, s, job, workers) })
	atOnce := max(s.Footprint().runsAtOnce(s.settings.Memory, len(outcomes)+1)-1, 1)
	queue.open(shareOut(min(s.settings.Workers, runtime.GOMAXPROCS(0)), atOnce)...)
	queue.wait(count)
	return outcomes
}

// runAlone keeps the job's servers, its start and so the faults that it meets, and the
// protocols that the whole list has settled.
func runAlone(ctx context.Context, all *Simulation, job, workers int) aloneOutcome {
	if ctx.Err() != nil {
		return aloneOutcome{err: context.Cause(ctx)}
	}
	inputs, settings := all.given.inputs, all.given.settings
	inputs.Jobs = &Jobs{Set: inputs.Jobs.Set, Work: inputs.Jobs.Work, only: &job}
	inputs.Config.FCTFile, inputs.Config.PFCFile = "", ""
	settings.Workers, settings.Repeats, settings.StopAt, settings.Observation = workers, 0, 0, Observation{}
	s, _, err := New(inputs, settings) // the run of all has given the warnings
	if err != nil {
		return aloneOutcome{err: err}
	}
	all.tenants[job].alone.Store(s)
	defer all.tenants[job].alone.Store(nil)
	result, err := s.simulate(ctx, nil, nil)
	return aloneOutcome{result.Summary.Jobs[0].Duration(), report.UseOf(s.wired.Ports()), err}
}
