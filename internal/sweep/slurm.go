package sweep

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/internal/child"
	"github.com/weftsim/weft/internal/textfile"
)

const slurmFolder = "slurm"

// maxArraySize is within Slurm's default MaxArraySize.
const maxArraySize = 1000

// jobScript is the same for every sweep. Paths reach it as arguments and all
// else through files, so no shell ever parses a user's text.
const jobScript = "#!/bin/sh\nexec \"$@\"\n"

// CheckSbatch refuses options and output folders that Submit cannot use, and a
// machine without sbatch.
func CheckSbatch(dir string, options []string) error {
	if _, err := outputPattern(dir); err != nil {
		return err
	}
	own := []string{"--array", "-a", "--chdir", "-D", "--output", "-o", "--wrap", "--test-only", "--quiet", "-Q"}
	for i, option := range options {
		if name, _, _ := strings.Cut(option, "="); slices.Contains(own, name) {
			return fmt.Errorf("sbatch's %s cannot be passed on: the sweep arranges its own job array, which --jobs limits", name)
		}
		if i == 0 && !strings.HasPrefix(option, "-") {
			return fmt.Errorf("stray argument: %w", textfile.Unexpected(option, "an option of sbatch"))
		}
	}
	_, err := exec.LookPath("sbatch")
	return err
}

// Submit runs the pending points as Slurm job arrays and waits for them, at
// most jobs at a time unless that is 0. The end of ctx cancels the array.
func (s *Sweep) Submit(ctx context.Context, sbatchOptions []string, jobs int, log io.Writer) error {
	for points := range slices.Chunk(s.pending, maxArraySize) {
		args, err := s.sbatchArgs(points, sbatchOptions, jobs)
		if err != nil {
			return err
		}
		job, err := runSbatch(ctx, s.options.Dir, args, log)
		if err != nil {
			return err
		}
		if err := s.explainLost(points, job); err != nil {
			return err
		}
	}
	return nil
}

// sbatchArgs writes the files that an array needs. The list of its points is
// named by its content, so that a later sweep cannot change it.
func (s *Sweep) sbatchArgs(points []point, options []string, jobs int) ([]string, error) {
	var folders strings.Builder
	for _, p := range points {
		fmt.Fprintln(&folders, p.folder)
	}
	hash, _ := hashOf(text(folders.String()))
	list, script := filepath.Join(slurmFolder, hash+".points"), filepath.Join(slurmFolder, "job.sh")
	array := fmt.Sprint("--array=0-", len(points)-1)
	if jobs > 0 {
		array += fmt.Sprint("%", jobs)
	}
	output, err := outputPattern(s.options.Dir)
	err = errors.Join(err, writeFile(filepath.Join(s.options.Dir, list), text(folders.String())))
	err = errors.Join(err, writeFile(filepath.Join(s.options.Dir, script), text(jobScript)))
	// Of two options, the later counts.
	defaults := []string{"--job-name=weft", fmt.Sprint("--cpus-per-task=", s.options.Workers)}
	fixed := []string{array, "--wait", "--parsable", "--output=" + output}
	return slices.Concat(defaults, options, fixed, []string{script, s.options.Weft, "sweep", "--task", list}), err
}

// outputPattern names the tasks' output files. Slurm reads the whole path as a
// pattern, even the part that comes from the working directory.
func outputPattern(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if strings.Contains(dir, `\`) {
		return "", textfile.Unexpected(dir, "an output folder without a backslash, which Slurm cannot name")
	}
	return filepath.Join(strings.ReplaceAll(dir, "%", "%%"), slurmFolder, "%A_%a.out"), err
}

// runSbatch returns the job's id once all its tasks have ended.
func runSbatch(ctx context.Context, dir string, args []string, log io.Writer) (job string, err error) {
	var tail child.Tail
	command := child.Command(ctx, "sbatch", args...)
	command.Dir, command.Stderr = dir, &tail
	stdout, err := command.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := command.Start(); err != nil {
		return "", err
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	job, cluster, _ := strings.Cut(strings.TrimSpace(line), ";")
	if _, notAJob := strconv.ParseUint(job, 10, 64); notAJob != nil {
		return "", cmp.Or(context.Cause(ctx), fmt.Errorf("no job was submitted: %w", tail.Explain(cmp.Or(command.Wait(), notAJob))))
	}
	fmt.Fprintf(log, "waiting for Slurm job %s\n", job)
	_ = command.Wait() // gives the worst task's status, and the points' folders say more
	if ctx.Err() != nil || !command.ProcessState.Exited() {
		return job, errors.Join(cmp.Or(context.Cause(ctx), errors.New("sbatch was killed")), cancelJob(job, cluster))
	}
	return job, nil
}

func cancelJob(job, cluster string) error {
	command := exec.Command("scancel", job)
	if cluster != "" {
		command = exec.Command("scancel", "--clusters="+cluster, job)
	}
	var tail child.Tail
	command.Stderr = &tail
	if err := command.Run(); err != nil {
		return fmt.Errorf("job %s may still be running: %w", job, tail.Explain(err))
	}
	return nil
}

// explainLost gives a reason to the points whose tasks left none.
func (s *Sweep) explainLost(points []point, job string) error {
	for i, p := range points {
		folder := filepath.Join(s.options.Dir, p.folder)
		if outcomeOf(folder).status != statusUnfinished {
			continue
		}
		var tail child.Tail
		task := fmt.Sprint(job, "_", i)
		_ = copyOf(filepath.Join(s.options.Dir, slurmFolder, task+".out"))(&tail) // a task that never began has none
		if err := recordFailure(folder, tail.Explain(fmt.Errorf("no result from Slurm task %s", task))); err != nil {
			return err
		}
	}
	return nil
}

// RunTask is the body of an array's task, which starts in the output folder. It
// runs one of the points in a list that Submit wrote.
func RunTask(ctx context.Context, weft, list string) error {
	content, err := os.ReadFile(list)
	if err != nil {
		return err
	}
	folders := strings.Fields(string(content))
	index, err := textfile.Whole(os.Getenv("SLURM_ARRAY_TASK_ID"), 0, int64(len(folders)-1))
	if err != nil {
		return fmt.Errorf("SLURM_ARRAY_TASK_ID: %w", err)
	}
	return errors.Join(runPoint(ctx, weft, folders[index]))
}
