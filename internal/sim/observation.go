package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/workload"
)

// Observation holds the settings that say how a run is watched, and for how long.
type Observation struct {
	Monitors       bool              `json:"monitors,omitempty"`
	MaxTime        time.Duration     `json:"max_time_ns,omitempty"` // wall time, from New
	MetricsAddress string            `json:"metrics,omitempty"`
	MetricsFile    string            `json:"metrics_file,omitempty"`
	MetricsLinger  time.Duration     `json:"metrics_linger_ns,omitempty"`
	MetricsLabels  map[string]string `json:"metrics_labels,omitempty"`
	Trace          bool              `json:"trace,omitempty"`
	TraceRanks     []RankRange       `json:"trace_ranks,omitempty"`
}

// RankRange holds the ranks from First to Last. A negative Last is the job's last.
type RankRange struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

func (r RankRange) holds(rank int) bool { return r.First <= rank && (rank <= r.Last || r.Last < 0) }

// HasMetrics reports whether metrics are served or written.
func (o *Observation) HasMetrics() bool { return o.MetricsAddress != "" || o.MetricsFile != "" }

// WithinMaxTime returns a context that ends MaxTime after start, if there is a limit.
func (o *Observation) WithinMaxTime(ctx context.Context, start time.Time) (context.Context, context.CancelFunc) {
	if o.MaxTime <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, start.Add(o.MaxTime), fmt.Errorf("the run reached its limit of %s of wall time", o.MaxTime))
}

// IdleMetricsFlags returns a warning for each flag that has no metrics to act on.
func (o *Observation) IdleMetricsFlags() (warnings []string) {
	if o.MetricsLinger > 0 && o.MetricsAddress == "" {
		warnings = append(warnings, "--metrics-linger has no effect without --metrics")
	}
	if len(o.MetricsLabels) > 0 && !o.HasMetrics() {
		warnings = append(warnings, "--metrics-label has no effect, as no metrics are served or written")
	}
	return warnings
}

const (
	// fewSteps bounds what every run spends on the timelines of a small job.
	fewSteps = 4096
	// maxTraceSteps keeps a trace within about 500 MB, which Perfetto still opens.
	maxTraceSteps = 4_000_000
)

// rankChoice says whose timelines the result files need.
type rankChoice struct {
	program *workload.Program
	Observation
}

// steps returns how many steps the ranks run, together.
func (c rankChoice) steps(ranks []int) (count int) {
	job := &c.program.Job
	byScript := make([]int, len(job.Scripts))
	for script := range byScript {
		for _, turns := range collectives.Turns(job, script) {
			byScript[script] += turns
		}
	}
	for _, rank := range ranks {
		count += byScript[rank/(job.Ranks/len(job.Scripts))]
	}
	return count
}

// shown returns the ranks of the report's timeline: all of them if they
// are few, and otherwise the first of each stage. No flag changes them.
func (c rankChoice) shown() []int {
	if c.program.Job.Ranks <= report.MaxTimelines {
		if all := ranksIn([]RankRange{{0, -1}}, c.program.Job.Ranks); c.steps(all) <= fewSteps {
			return all
		}
	}
	return c.program.Recorded
}

func (c rankChoice) traced() []int {
	return c.tracedOf(c.program.Job.Ranks, len(c.program.Job.Scripts))
}

// tracedOf returns the ranks of the trace, in a job of so many ranks and stages.
func (o *Observation) tracedOf(ranks, stages int) (traced []int) {
	switch {
	case len(o.TraceRanks) > 0:
		return ranksIn(o.TraceRanks, ranks)
	case o.Trace && ranks <= report.MaxTimelines:
		return ranksIn([]RankRange{{0, -1}}, ranks)
	case o.Trace:
		for stage := range stages {
			traced = append(traced, stage*(ranks/stages))
		}
	}
	return traced
}

// ranksIn returns those of so many ranks that lie in the ranges, ascending.
func ranksIn(ranges []RankRange, all int) (ranks []int) {
	for rank := range all {
		if slices.ContainsFunc(ranges, func(r RankRange) bool { return r.holds(rank) }) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (o *Observation) checkTraceRanks(ranks int) error {
	for _, r := range o.TraceRanks {
		if last := ranks - 1; max(r.First, r.Last) > last {
			return fmt.Errorf("--trace-ranks names rank %d, but the last rank is %d", max(r.First, r.Last), last)
		}
	}
	return nil
}

// checkTrace refuses what it can before the program is compiled.
func (o *Observation) checkTrace(ranks int, size workload.Size, passes int) error {
	traced := len(o.tracedOf(ranks, size.Stages))
	return cmp.Or(o.checkTraceRanks(ranks), checkTraceSteps(traced, traced*size.Steps*passes))
}

func checkTraceSteps(ranks, steps int) error {
	if steps > maxTraceSteps {
		return fmt.Errorf("a trace of %d ranks would have at least %d steps, and the limit is %d; name fewer with --trace-ranks", ranks, steps, maxTraceSteps)
	}
	return nil
}

// recorded returns every rank whose timeline some result file needs.
func (c rankChoice) recorded() ([]int, error) {
	traced := c.traced()
	if err := checkTraceSteps(len(traced), c.steps(traced)); err != nil {
		return nil, err
	}
	ranks := slices.Concat(c.shown(), traced)
	slices.Sort(ranks)
	return slices.Compact(ranks), nil
}
