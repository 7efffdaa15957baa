package sim

import (
	"context"
	"errors"
	"os"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/atomicfile"
)

// Run simulates, once, and writes the result files if output is not nil. The
// error says why the run is incomplete or its files could not be written; the
// result holds what was finished all the same.
//
// watch, if not nil, is called now and then while the workers wait. If the
// settings ask for metrics, it is also called at the start and at the end.
func (s *Simulation) Run(ctx context.Context, output *Output, watch func(Progress)) (*Result, error) {
	return s.run(ctx, output, watch, nil)
}

// run tells count of the further runs that several jobs need, as Repeats.Run does.
func (s *Simulation) run(ctx context.Context, output *Output, watch func(Progress), count func(ended, runs int)) (*Result, error) {
	ctx, release := s.settings.WithinMaxTime(ctx, s.created)
	defer release()
	result, err := s.simulate(ctx, output, watch)
	return result, output.finish(result, compareWithAlone(ctx, s, result, err, count))
}

// simulate is Run up to where the output is finished.
func (s *Simulation) simulate(ctx context.Context, output *Output, watch func(Progress)) (*Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, release := s.settings.WithinMaxTime(ctx, s.created)
	defer release()
	var reached engine.Time
	watcher := newWatcher(s, watch)
	runErr := s.load.Run(ctx, func(now engine.Time) engine.Time {
		reached = now
		s.live.pause(now)
		due, failed := output.collect(now)
		if failed {
			stop(errors.New("the run was stopped, as one of its files cannot be written"))
		}
		if err := outgrown(s.settings.Memory); err != nil {
			stop(err)
		}
		watcher.pause(now)
		return due
	})
	s.live.end(runErr)
	runErr = errors.Join(withNodeNames(runErr, s.nodes), output.closeStreams(runErr == nil))
	result := s.result(reached, runErr)
	watcher.end(&result.Summary)
	return result, runErr
}

// OpenOutput makes the folder and tries the run's files, so that a place that
// cannot be written is found before the run. No file may be an input, or one of
// others, which the command writes itself. The output must be given to Run.
func (s *Simulation) OpenOutput(dir string, others ...string) (o *Output, warnings []string, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, nil, err
	}
	atomicfile.Recover(dir)
	plan, err := planOutput(dir, s.resultFiles(), &s.setup, others)
	if err != nil {
		return nil, nil, err
	}
	o, err = openOutput(plan, &s.setup)
	return o, plan.warnings, err
}

// CheckOutput is OpenOutput's check of the files' names, and writes nothing.
func (s *Simulation) CheckOutput(dir string, others ...string) error {
	_, err := planOutput(dir, s.resultFiles(), &s.setup, others)
	return err
}
