// Package bench measures Weft's speed, on built-in scenarios or a user's files,
// by itself or side by side with SimAI. It is the body of "weft bench". The same
// scenarios are Go benchmarks:
//
//	go test ./bench -run '^$' -bench . -cpu 1,2 -count 10 -gpus 256
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
)

// Options says what to measure.
type Options struct {
	Scenarios []string // by name; none means all that apply
	GPUs      int      // of the scenarios, a power of two
	// Workload, Network and Config name files to measure in place of the
	// scenarios. Config may be empty.
	Workload, Network, Config string
	// Fidelity is packet or flow. It is that of the files, or else chooses among the
	// scenarios. If empty, files run as packets and all scenarios apply.
	Fidelity string

	Workers []int // ascending; the first is the base of the speed-up
	Runs    int   // of each scenario and number of workers

	Replay, NVLS, PXN bool
	SendLatency       engine.Time

	// Weft is the weft binary, which makes each measurement in a process of its
	// own. If empty, they are made in this one, and memory is not measured.
	Weft string
	// Peer, if not empty, is a SimAI binary to compare Weft with.
	Peer string
	JSON bool // in place of the table
}

// ErrInput marks the errors that the options or the files are to blame for.
var ErrInput = errors.New("cannot measure")

func refusal(err error) error { return fmt.Errorf("%w: %w", ErrInput, err) }

// findings is the output. It has either Scaling or Comparisons.
type findings struct {
	Format      int          `json:"format"`
	Version     string       `json:"version"`
	Platform    string       `json:"platform"`
	Cores       int          `json:"cores"`
	Runs        int          `json:"runs"`
	Replay      bool         `json:"replay"`
	SendLatency engine.Time  `json:"send_latency_ns"`
	Scaling     []scaling    `json:"scenarios,omitempty"`
	Comparisons []comparison `json:"comparisons,omitempty"`
}

// Run measures, and writes the figures to out and its progress to log. If the
// peer fails, the figures are written all the same.
func Run(ctx context.Context, options Options, out, log io.Writer) error {
	scenarios, err := options.check()
	if err != nil {
		return refusal(err)
	}
	found := findings{
		Format: report.Format, Version: sim.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Cores: runtime.GOMAXPROCS(0),
		Runs: options.Runs, Replay: options.Replay, SendLatency: options.SendLatency,
	}
	for _, s := range scenarios {
		fmt.Fprintln(log, "measuring", s.name)
		if err := found.add(ctx, &options, s, log); err != nil {
			return err
		}
	}
	if options.JSON {
		err = report.WriteJSON(out, found)
	} else {
		err = found.writeTable(out)
	}
	for _, c := range found.Comparisons {
		err = errors.Join(err, c.peerError())
	}
	return err
}

// check returns the scenarios to measure.
func (o *Options) check() ([]scenario, error) {
	switch {
	case o.Runs < 1 || len(o.Workers) == 0 || slices.Min(o.Workers) < 1:
		return nil, errors.New("it takes at least one run and one worker")
	case o.Peer != "" && o.Weft == "":
		return nil, errors.New("a peer is compared with a whole weft process, which cannot be profiled")
	case o.Peer != "" && o.SendLatency%engine.Microsecond != 0:
		return nil, errors.New("the peer takes a send latency in whole microseconds only")
	case o.Peer != "" && o.Fidelity == report.FlowFidelity:
		return nil, errors.New("a peer simulates packets, and is compared at that fidelity only")
	case o.Workload != "":
		return []scenario{{name: o.Workload}}, nil
	}
	return chooseScenarios(o)
}

func (f *findings) add(ctx context.Context, options *Options, s scenario, log io.Writer) error {
	scratch, err := os.MkdirTemp("", "weft-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	t, err := s.prepare(options, scratch)
	if err != nil {
		return err
	}
	if options.Peer != "" {
		c, err := compare(ctx, options, t, scratch)
		f.Comparisons = append(f.Comparisons, c)
		return err
	}
	figures, err := scale(ctx, options, t, log)
	f.Scaling = append(f.Scaling, figures)
	return err
}

// median returns the median of one figure of some measurements.
func median[T any](all []T, figure func(T) float64) float64 {
	values := make([]float64, len(all))
	for i, one := range all {
		values[i] = figure(one)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
