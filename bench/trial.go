package bench

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/child"
	"github.com/weftsim/weft/internal/sim"
)

// trial asks for one measurement. It reaches a child process as JSON.
type trial struct {
	Name     string
	GPUs     int
	Workers  int
	Project  int          // the workers of a projection, or 0
	Settings sim.Settings // without a workload file, Name is a scenario with a model
}

// work is what a trial did. Only how it went about that may depend on the workers,
// as their number decides whether ToRs take turns with servers, or are divided.
type work struct {
	GPUs       int         `json:"gpus"`
	Finish     engine.Time `json:"finish_ns"`
	Events     int64       `json:"events"`
	Windows    int64       `json:"windows"`
	PacketHops int64       `json:"packet_hops"`
	ECNMarks   int64       `json:"ecn_marks"`
	// SkippedHops is the part of PacketHops that was replayed or fast-forwarded.
	SkippedHops int64 `json:"skipped_packet_hops"`
	// These are of a run at flow fidelity, which has no packets.
	Flows          int64   `json:"flows,omitempty"`
	ReplayedFlows  int64   `json:"replayed_flows,omitempty"`
	ContendedShare float64 `json:"contended_share,omitempty"`
	Fidelity       string  `json:"fidelity,omitempty"` // as in summary.json; incast and phold have none
}

func (w work) hasResultOf(other work) bool {
	other.Events, other.Windows, other.SkippedHops, other.ReplayedFlows = w.Events, w.Windows, w.SkippedHops, w.ReplayedFlows
	return w == other
}

// sample is the answer to a trial.
type sample struct {
	work
	cost
	Threads      int
	BestSpeedUps map[int]float64 // by the number of workers
	Projection   engine.Projection
	BarrierShare float64
	Warnings     []string
}

type cost struct{ WallSeconds, PeakBytes float64 }

func sampleOf(stats engine.Stats) sample {
	var total, waiting time.Duration
	for _, worker := range stats.Workers {
		total, waiting = total+worker.Busy+worker.Waiting, waiting+worker.Waiting
	}
	best := map[int]float64{}
	for _, workers := range projectedWorkers() {
		best[workers] = stats.BestSpeedUp(workers)
	}
	return sample{
		work: work{Events: stats.Events, Windows: stats.Windows}, Projection: stats.Projection,
		BestSpeedUps: best, Threads: len(stats.Workers), BarrierShare: float64(waiting) / float64(max(total, 1)),
	}
}

// measure times a trial in this process, from reading its inputs to its last
// event. It writes no result file.
func (t trial) measure(ctx context.Context) (sample, error) {
	model := runFiles
	for _, s := range builtIn() {
		if s.name == t.Name && s.model != nil && t.Settings.WorkloadFile == "" {
			model = s.model
		}
	}
	t.Workers = min(t.Workers, runtime.GOMAXPROCS(0)) // as in a run
	start := time.Now()
	s, err := model(ctx, t)
	s.WallSeconds = time.Since(start).Seconds()
	return s, cmp.Or(context.Cause(ctx), err)
}

func runFiles(ctx context.Context, t trial) (sample, error) {
	t.Settings.Workers, t.Settings.Project = t.Workers, t.Project
	inputs, warnings, err := sim.Load(t.Settings)
	if err != nil {
		return sample{}, refusal(err)
	}
	inputs.Config.FCTFile, inputs.Config.PFCFile = "", "" // nobody would collect the records
	simulation, more, err := sim.New(inputs, t.Settings)
	if err != nil {
		return sample{}, refusal(err)
	}
	result, err := simulation.Run(ctx, nil, nil)
	s, summary := sampleOf(result.Engine), &result.Summary
	s.GPUs, s.Finish, s.PacketHops, s.ECNMarks = summary.GPUs, summary.Finish, summary.PacketHops, summary.ECNMarks
	s.SkippedHops, s.Fidelity = result.Execution.Replay.SkippedHops, summary.Fidelity
	if summary.ContendedShare != nil {
		s.Flows, s.ReplayedFlows, s.ContendedShare = summary.Flows, result.Execution.Replay.Flows, *summary.ContendedShare
	}
	s.Warnings = append(s.Warnings, append(warnings, more...)...)
	return s, err
}

// Serve makes one measurement for Run in another process, which starts
// "weft bench --serve" and talks to it through in and out.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	var t trial
	if err := json.NewDecoder(in).Decode(&t); err != nil {
		return refusal(err)
	}
	s, err := t.measure(ctx)
	if err != nil {
		return err
	}
	s.PeakBytes = float64(sim.PeakMemoryBytes())
	return json.NewEncoder(out).Encode(s)
}

// measureApart measures in a new process, which has its own peak of memory and
// no heap left by another trial.
func (t trial) measureApart(ctx context.Context, weft string) (s sample, err error) {
	question, err := json.Marshal(t)
	if err != nil {
		return s, err
	}
	var answer bytes.Buffer
	command := child.Command(ctx, weft, "bench", "--serve")
	command.Stdin, command.Stdout = bytes.NewReader(question), &answer
	if _, err := runProcess(command); err != nil {
		return s, weftError(ctx, err)
	}
	err = json.Unmarshal(answer.Bytes(), &s)
	return s, err
}

// runProcess runs a command and returns what the whole process cost.
func runProcess(command *exec.Cmd) (cost, error) {
	var tail child.Tail
	command.Stderr = &tail
	start := time.Now()
	if err := command.Run(); err != nil {
		return cost{}, tail.Explain(err)
	}
	// On Linux the peak is never below the parent's own, so Run keeps no topology
	// or workload in memory.
	peak := sim.PeakBytes(command.ProcessState.SysUsage().(*syscall.Rusage))
	return cost{time.Since(start).Seconds(), float64(peak)}, nil
}

// weftError passes on a child's verdict on the input.
func weftError(ctx context.Context, err error) error {
	const exitBadInput = 2
	var exit *exec.ExitError
	if ctx.Err() == nil && errors.As(err, &exit) && exit.ExitCode() == exitBadInput {
		return refusedByChild{err}
	}
	return cmp.Or(context.Cause(ctx), err)
}

// refusedByChild is an ErrInput in the child's own words.
type refusedByChild struct{ error }

func (refusedByChild) Is(target error) bool { return target == ErrInput }
