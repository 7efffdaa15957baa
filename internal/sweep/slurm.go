package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/weftsim/weft/internal/slurm"
)

const (
	// usualArrayTasks is within Slurm's default MaxArraySize.
	usualArrayTasks = 1000

	// The pause between two questions to Slurm grows with the wait.
	shortestPause, longestPause = 250 * time.Millisecond, 30 * time.Second
	// outagePatience outlasts a restart of Slurm's controller.
	outagePatience = 15 * time.Minute
)

// CheckSbatch refuses options and output folders that Submit cannot use, and a
// machine without Slurm.
func CheckSbatch(dir string, words []string) (slurm.Options, error) {
	options, err := slurm.ParseOptions(words)
	_, folderErr := slurm.OutputPattern(filepath.Join(dir, slurmFolder))
	return options, cmp.Or(err, folderErr, slurm.CheckCommands())
}

// Submit runs the pending points as Slurm job arrays and waits for them, at most
// jobs at a time unless that is 0. It also waits for the points that an earlier
// sweep has left in Slurm. The end of ctx cancels the arrays.
func (s *Sweep) Submit(ctx context.Context, options slurm.Options, jobs int, log io.Writer) error {
	d := dispatcher{sweep: s, options: options, jobs: jobs, log: log, queue: slices.Clone(s.pending)}
	err := d.run(ctx)
	if ctx.Err() == nil {
		return err
	}
	err = context.Cause(ctx)
	for _, a := range d.arrays {
		err = errors.Join(err, a.cancel())
	}
	return err
}

// dispatcher moves a sweep's points through Slurm.
type dispatcher struct {
	sweep   *Sweep
	options slurm.Options
	jobs    int
	log     io.Writer

	queue      []point  // that are not in Slurm
	arrays     []*array // that are waited for
	arrayTasks int      // 0 until it is needed
}

func (d *dispatcher) run(ctx context.Context) error {
	if err := d.adopt(ctx); err != nil {
		return err
	}
	// A limit holds for one array, and so for the sweep only if that is alone.
	for len(d.queue) > 0 {
		if d.jobs > 0 {
			if err := d.await(ctx, d.arrays...); err != nil {
				return err
			}
		}
		next, err := d.submitNext(ctx)
		if err == nil {
			err = d.await(ctx, next)
		}
		if err != nil {
			return err
		}
	}
	return d.await(ctx, d.arrays...)
}

// adopt takes over the arrays that still hold points of this sweep.
func (d *dispatcher) adopt(ctx context.Context) error {
	earlier, err := findArrays(ctx, d.sweep.options.Dir)
	if err != nil {
		return err
	}
	pending, adopted := map[string]bool{}, map[string]bool{}
	for _, p := range d.queue {
		pending[p.folder] = true
	}
	for _, a := range earlier {
		if err := a.resume(ctx, pending); err != nil {
			return err
		}
		for _, folder := range a.tasks {
			adopted[folder] = true
		}
		if len(a.tasks) > 0 {
			d.arrays = append(d.arrays, a)
			fmt.Fprintf(d.log, "waiting for Slurm job %s, in which an earlier sweep left %d of the points\n", a.job.ID, len(a.tasks))
		}
	}
	d.queue = slices.DeleteFunc(d.queue, func(p point) bool {
		if adopted[p.folder] {
			return true
		}
		_, finished := readFigures(filepath.Join(d.sweep.options.Dir, p.folder)) // since Prepare
		if finished {
			d.sweep.board.set(p.folder, succeeded)
		}
		return finished
	})
	return nil
}

// submitNext submits as much of the queue as an array holds.
func (d *dispatcher) submitNext(ctx context.Context) (a *array, err error) {
	if d.arrayTasks == 0 {
		if d.arrayTasks, err = slurm.MaxArrayTasks(ctx, d.options); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			d.arrayTasks = usualArrayTasks
			fmt.Fprintf(d.log, "warning: cannot read Slurm's MaxArraySize, so an array gets up to %d points: %v\n", d.arrayTasks, err)
		} else if d.arrayTasks == 0 {
			return nil, errors.New("no job was submitted: this Slurm takes no job arrays, as its MaxArraySize is 0")
		}
	}
	count := min(d.arrayTasks, len(d.queue))
	if a, err = submitArray(ctx, d.sweep.options, d.queue[:count], d.options, d.jobs); a != nil {
		d.queue, d.arrays = d.queue[count:], append(d.arrays, a)
		fmt.Fprintf(d.log, "waiting for Slurm job %s\n", a.job.ID)
	}
	return a, err
}

// await follows all the arrays until the given ones have ended.
func (d *dispatcher) await(ctx context.Context, arrays ...*array) error {
	arrays = slices.Clone(arrays)
	began, answered, failing := time.Now(), time.Now(), false
	for pause := time.Duration(0); slices.ContainsFunc(arrays, func(a *array) bool { return len(a.tasks) > 0 }); {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		unanswered, err := d.poll(ctx)
		switch {
		case err != nil || ctx.Err() != nil:
			return cmp.Or(context.Cause(ctx), err)
		case unanswered == nil:
			answered = time.Now()
		case time.Since(answered) > outagePatience:
			return fmt.Errorf("%w; the tasks may run on, and the same command waits for them again", unanswered)
		case !failing:
			fmt.Fprintf(d.log, "warning: %v; trying again\n", unanswered)
		}
		failing, pause = unanswered != nil, min(max(time.Since(began)/10, shortestPause), longestPause)
	}
	return nil
}

// poll returns what kept Slurm from answering apart from other errors, as it may pass.
func (d *dispatcher) poll(ctx context.Context) (unanswered, err error) {
	for _, a := range d.arrays {
		if status, askErr := a.status(ctx); askErr != nil {
			unanswered = askErr
		} else {
			err = errors.Join(err, a.update(status, d.sweep.board))
		}
	}
	d.arrays = slices.DeleteFunc(d.arrays, func(a *array) bool { return len(a.tasks) == 0 })
	return unanswered, err
}
