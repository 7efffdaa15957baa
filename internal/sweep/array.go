package sweep

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/weftsim/weft/internal/child"
	"github.com/weftsim/weft/internal/slurm"
	"github.com/weftsim/weft/internal/textfile"
)

// Each array has two files of one name in slurmFolder: the list of its points,
// and what sbatch said. That receipt stays for as long as the job may.
const (
	slurmFolder   = "slurm"
	listSuffix    = ".points"
	receiptSuffix = ".job"
)

// jobScript is the same for every sweep. Paths reach it as arguments and all
// else through files, so no shell ever parses a user's text.
const jobScript = "#!/bin/sh\nexec \"$@\"\n"

// array is a Slurm job whose tasks run points.
type array struct {
	dir     string // the output folder
	receipt string
	job     slurm.Job
	tasks   map[int]string // the folders of those that are waited for, by index
}

// submitArray returns an array if there is a job, whatever the error.
func submitArray(ctx context.Context, o Options, points []point, options slurm.Options, atOnce int) (*array, error) {
	name, script := filepath.Join(slurmFolder, strings.ToLower(rand.Text())), filepath.Join(slurmFolder, "job.sh")
	a := &array{dir: o.Dir, receipt: filepath.Join(o.Dir, name+receiptSuffix), tasks: map[int]string{}}
	var list strings.Builder
	for i, p := range points {
		a.tasks[i] = p.folder
		fmt.Fprintln(&list, p.folder)
	}
	output, err := slurm.OutputPattern(filepath.Join(o.Dir, slurmFolder))
	err = errors.Join(err, writeFile(filepath.Join(o.Dir, name+listSuffix), text(list.String())), writeFile(filepath.Join(o.Dir, script), text(jobScript)))
	if err != nil {
		return nil, err
	}
	receipt, err := openLocked(ctx, a.receipt, os.O_RDWR|os.O_CREATE, nil)
	if err != nil {
		return nil, err
	}
	defer receipt.Close()
	refusal := slurm.Array{
		Name: "weft", Tasks: len(points), AtOnce: atOnce, CPUsPerTask: o.Workers, Dir: o.Dir, Output: output,
		Script: []string{script, o.Weft, "sweep", "--task", name + listSuffix},
	}.Submit(ctx, options, receipt)
	said, err := io.ReadAll(io.NewSectionReader(receipt, 0, textfile.MaxFileBytes))
	var submitted bool
	if a.job, submitted = slurm.ReadReceipt(said); submitted {
		return a, receipt.Sync()
	}
	a.forget()
	// The cause may be on any line, as a hint or a site's rules often follow it.
	cause := strings.Join(strings.Fields(strings.ToValidUTF8(string(said), "?")), " ")
	return nil, fmt.Errorf("no job was submitted: %s (%w)", cause, cmp.Or(refusal, err, errors.New("sbatch gave no job id")))
}

// findArrays returns the arrays that earlier sweeps did not see end.
func findArrays(ctx context.Context, dir string) (arrays []*array, err error) {
	names, _ := fs.Glob(os.DirFS(dir), slurmFolder+"/*"+receiptSuffix) // whose pattern is valid
	for _, name := range names {
		a := &array{dir: dir, receipt: filepath.Join(dir, name), tasks: map[int]string{}}
		switch submitted, err := a.read(ctx); {
		case errors.Is(err, fs.ErrNotExist): // another sweep has just seen it end
		case err != nil:
			return nil, err
		case submitted:
			arrays = append(arrays, a)
		default:
			a.forget()
		}
	}
	return arrays, nil
}

// read waits for an sbatch that is still at work on the receipt.
func (a *array) read(ctx context.Context) (submitted bool, err error) {
	receipt, err := openLocked(ctx, a.receipt, os.O_RDWR, nil)
	if err != nil {
		return false, err
	}
	defer receipt.Close()
	said, err := io.ReadAll(receipt)
	if a.job, submitted = slurm.ReadReceipt(said); err != nil || !submitted {
		return false, err
	}
	folders, err := readList(strings.TrimSuffix(a.receipt, receiptSuffix) + listSuffix)
	for i, folder := range folders {
		a.tasks[i] = folder
	}
	return true, err
}

// resume keeps the tasks that are still in Slurm and run a pending point.
func (a *array) resume(ctx context.Context, pending map[string]bool) error {
	status, err := a.status(ctx)
	if err != nil {
		return fmt.Errorf("%w; if it has ended, delete %s", err, a.receipt)
	}
	// Ids start again when they run out or Slurm is set up anew, and two clusters
	// may share the folder.
	own, _ := os.Stat(a.dir)
	if jobs, err := os.Stat(status.Dir); err != nil || !os.SameFile(jobs, own) {
		clear(a.tasks)
		a.forget()
	}
	maps.DeleteFunc(a.tasks, func(index int, folder string) bool {
		_, inSlurm := status.Started[index]
		return !inSlurm || !pending[folder]
	})
	return nil
}

func (a *array) status(ctx context.Context) (slurm.Status, error) {
	status, err := a.job.Status(ctx)
	if err != nil {
		err = fmt.Errorf("cannot tell whether Slurm job %s still runs: %w", a.job.ID, err)
	}
	return status, err
}

// update stops waiting for the tasks that have ended.
func (a *array) update(status slurm.Status, board *board) (err error) {
	for index, folder := range a.tasks {
		switch started, inSlurm := status.Started[index]; {
		case started:
			board.set(folder, running)
		case inSlurm:
			board.set(folder, waiting)
		default:
			err = errors.Join(err, a.explainIfLost(index))
			board.set(folder, stateOf(filepath.Join(a.dir, folder)))
			delete(a.tasks, index)
		}
	}
	if len(status.Started) == 0 {
		a.forget()
	}
	return err
}

// explainIfLost gives a reason to a point whose task left none.
func (a *array) explainIfLost(index int) error {
	folder, task := filepath.Join(a.dir, a.tasks[index]), a.job.Task(index)
	if outcomeOf(folder).status != statusUnfinished {
		return nil
	}
	var tail child.Tail
	_ = copyOf(filepath.Join(a.dir, slurmFolder, task+".out"))(&tail) // a task that never began has none
	return recordFailure(folder, tail.Explain(fmt.Errorf("no result from Slurm task %s", task)))
}

func (a *array) cancel() error {
	err := a.job.Cancel()
	if err == nil { // or the next sweep would wait for tasks that are only dying
		a.forget()
	}
	return err
}

// forget need not succeed, as a later sweep finds out that the job has ended.
func (a *array) forget() { _ = os.Remove(a.receipt) }

func readList(path string) (folders []string, err error) {
	content, err := os.ReadFile(path)
	return strings.Fields(string(content)), err
}

// RunTask is the body of an array's task, which starts in the output folder. It
// runs one of the points in a list that Submit wrote.
func RunTask(ctx context.Context, weft, list string) error {
	folders, err := readList(list)
	if err != nil {
		return err
	}
	index, err := textfile.Whole(os.Getenv("SLURM_ARRAY_TASK_ID"), 0, int64(len(folders)-1))
	if err != nil {
		return fmt.Errorf("SLURM_ARRAY_TASK_ID: %w", err)
	}
	return errors.Join(runPoint(ctx, weft, folders[index], nil))
}
