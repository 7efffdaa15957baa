// Package slurm submits job arrays, follows them and cancels them, through
// Slurm's commands. No shell is involved.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/weftsim/weft/internal/child"
	"github.com/weftsim/weft/internal/textfile"
)

// CheckCommands returns an error on a machine that cannot submit and follow jobs.
func CheckCommands() error {
	_, submitErr := exec.LookPath("sbatch")
	_, followErr := exec.LookPath("squeue")
	return cmp.Or(submitErr, followErr)
}

// newCommand drops the variables with which users filter what these commands
// show or cancel, and the one that would make sbatch wait.
func newCommand(ctx context.Context, program, clusters string, args ...string) *exec.Cmd {
	if clusters != "" {
		args = slices.Insert(args, 0, "--clusters="+clusters)
	}
	command := child.Command(ctx, program, args...)
	unwanted := regexp.MustCompile(`^(SQUEUE_|SCANCEL_|SBATCH_WAIT=)`)
	command.Env = slices.DeleteFunc(os.Environ(), unwanted.MatchString)
	return command
}

func ask(ctx context.Context, program, clusters string, args ...string) (string, error) {
	var tail child.Tail
	command := newCommand(ctx, program, clusters, args...)
	command.Stderr = &tail
	output, err := command.Output()
	return string(output), tail.Explain(err)
}

// MaxArrayTasks returns the size of the largest array that every cluster in the
// options takes. It is 0 where arrays are turned off.
func MaxArrayTasks(ctx context.Context, options Options) (int, error) {
	var configs string
	for cluster := range strings.SplitSeq(options.clusters, ",") {
		config, err := ask(ctx, "scontrol", cluster, "show", "config")
		if err != nil {
			return 0, err
		}
		configs += config
	}
	var limits []int
	for _, match := range regexp.MustCompile(`(?mi)(?:^MaxArraySize\s*=\s*|\bmax_array_tasks=)(\d{1,9})`).FindAllStringSubmatch(configs, -1) {
		limit, _ := strconv.Atoi(match[1]) // of digits
		limits = append(limits, limit)
	}
	if len(limits) == 0 {
		return 0, errors.New("scontrol does not show it")
	}
	return slices.Min(limits), nil
}

// Array is a job to submit.
type Array struct {
	Name          string
	Tasks, AtOnce int // AtOnce is 0 for no limit
	CPUsPerTask   int
	Dir           string   // in which the tasks start
	Output        string   // from OutputPattern
	Script        []string // from Dir, with its arguments
}

// OutputPattern names the tasks' output files in a folder. Slurm reads the whole
// path as a pattern, even the part that comes from the working directory.
func OutputPattern(folder string) (string, error) {
	folder, err := filepath.Abs(folder)
	if strings.Contains(folder, `\`) {
		return "", textfile.Unexpected(folder, "an output folder without a backslash, which Slurm cannot name")
	}
	return filepath.Join(strings.ReplaceAll(folder, "%", "%%"), "%A_%a.out"), err
}

// Submit lets sbatch write to a receipt, from which ReadReceipt gives the job.
// sbatch has a process group of its own and no pipe to this process, so the
// receipt gets the id even if this one is killed meanwhile.
func (a Array) Submit(ctx context.Context, options Options, receipt *os.File) error {
	indices := fmt.Sprint("--array=0-", a.Tasks-1)
	if a.AtOnce > 0 {
		indices += fmt.Sprint("%", a.AtOnce)
	}
	// Of two options, the later counts. --parsable comes twice, as an unknown
	// option that lacks its value takes the next word.
	defaults := []string{"--parsable", "--job-name=" + a.Name, fmt.Sprint("--cpus-per-task=", a.CPUsPerTask)}
	fixed := []string{"--parsable", indices, "--output=" + a.Output}
	command := newCommand(ctx, "sbatch", "", slices.Concat(defaults, options.words, fixed, a.Script)...)
	command.Dir, command.Stdout, command.Stderr = a.Dir, receipt, receipt
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command.Run()
}

// Job is an array that was submitted.
type Job struct{ ID, Cluster string }

// ReadReceipt finds the job among what sbatch and a site's plug-ins have said.
func ReadReceipt(receipt []byte) (job Job, found bool) {
	match := regexp.MustCompile(`(?m)^(\d+)(?:;(\S+))?$`).FindSubmatch(receipt)
	if match == nil {
		return Job{}, false
	}
	return Job{string(match[1]), string(match[2])}, true
}

// Task returns the name of a task, which with ".out" is that of its output file.
func (j Job) Task(index int) string { return fmt.Sprint(j.ID, "_", index) }

// Status holds the tasks of a job that have not ended.
type Status struct {
	Started map[int]bool // by index
	Dir     string       // in which they start
}

// Status asks Slurm. A job that it has forgotten has no tasks.
func (j Job) Status(ctx context.Context) (Status, error) {
	status := Status{Started: map[int]bool{}}
	listing, err := ask(ctx, "squeue", j.Cluster, "--jobs="+j.ID, "--all", "--array", "--noheader", "--format=%K %T %Z")
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
		return status, err
	}
	for _, match := range regexp.MustCompile(`(?m)^(\d{1,9}) (\S+) (.*)$`).FindAllStringSubmatch(listing, -1) {
		index, _ := strconv.Atoi(match[1]) // of digits
		status.Started[index], status.Dir = match[2] != "PENDING", match[3]
	}
	return status, nil
}

// Cancel ends all of a job's tasks. It is for a caller whose context has ended.
func (j Job) Cancel() error {
	if _, err := ask(context.Background(), "scancel", j.Cluster, j.ID); err != nil {
		return fmt.Errorf("job %s may still be running: %w", j.ID, err)
	}
	return nil
}
