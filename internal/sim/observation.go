package sim

import (
	"context"
	"fmt"
	"time"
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
