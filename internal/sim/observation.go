package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/report"
)

// Observation holds the settings that say how a run is watched, and for how long.
type Observation struct {
	Monitors       bool          `json:"monitors,omitempty"`
	MaxTime        time.Duration `json:"max_time_ns,omitempty"` // wall time, from New
	MetricsAddress string        `json:"metrics,omitempty"`
	MetricsFile    string        `json:"metrics_file,omitempty"`
	Trace          bool          `json:"trace,omitempty"`
	TraceRanks     []RankRange   `json:"trace_ranks,omitempty"`
}

// RankRange holds the ranks from First to Last. A negative Last is the job's last.
type RankRange struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

// HasMetrics reports whether metrics are served or written.
func (o *Observation) HasMetrics() bool { return o.MetricsAddress != "" || o.MetricsFile != "" }

// Observation returns how the run is to be watched.
func (s *Simulation) Observation() Observation { return s.settings.Observation }

const (
	// fewSteps bounds what every run spends on the timelines of a small job.
	fewSteps = 4096
	// maxTraceSteps keeps a trace within about 500 MB, which Perfetto still opens.
	maxTraceSteps = 4_000_000
)

// steps returns the length of the ranks' scripts, together.
func (s *Simulation) steps(ranks []int) (count int) {
	job := &s.program.Job
	for _, rank := range ranks {
		count += len(job.Scripts[rank/(job.Ranks/len(job.Scripts))])
	}
	return count
}

// shownRanks returns the ranks of the report's timeline: all of them if they
// are few, and otherwise the first of each stage. No flag changes them.
func (s *Simulation) shownRanks() []int {
	if s.program.Job.Ranks <= report.MaxTimelines {
		if all := s.ranksOf([]RankRange{{0, -1}}); s.steps(all) <= fewSteps {
			return all
		}
	}
	return s.program.Recorded
}

func (s *Simulation) tracedRanks() []int {
	switch {
	case len(s.settings.TraceRanks) > 0:
		return s.ranksOf(s.settings.TraceRanks)
	case s.settings.Trace && s.program.Job.Ranks <= report.MaxTimelines:
		return s.ranksOf([]RankRange{{0, -1}})
	case s.settings.Trace:
		return s.program.Recorded
	default:
		return nil
	}
}

// ranksOf returns the job's ranks that lie in the ranges, ascending.
func (s *Simulation) ranksOf(ranges []RankRange) (ranks []int) {
	for rank := range s.program.Job.Ranks {
		if slices.ContainsFunc(ranges, func(r RankRange) bool { return r.First <= rank && (rank <= r.Last || r.Last < 0) }) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// recordedRanks returns every rank whose timeline some result file needs.
func (s *Simulation) recordedRanks() ([]int, error) {
	for _, r := range s.settings.TraceRanks {
		if last := s.program.Job.Ranks - 1; max(r.First, r.Last) > last {
			return nil, fmt.Errorf("--trace-ranks names rank %d, but the last rank is %d", max(r.First, r.Last), last)
		}
	}
	traced := s.tracedRanks()
	if steps := s.steps(traced); steps > maxTraceSteps {
		return nil, fmt.Errorf("a trace of %d ranks would have %d steps, and the limit is %d; name fewer with --trace-ranks", len(traced), steps, maxTraceSteps)
	}
	ranks := slices.Concat(s.shownRanks(), traced)
	slices.Sort(ranks)
	return slices.Compact(ranks), nil
}

func (s *Simulation) history(ranks []int, summary *report.Summary) report.History {
	timelines := make([]collectives.Timeline, len(ranks))
	for i, rank := range ranks {
		timelines[i] = s.runtime.Timeline(rank)
	}
	return report.History{Program: s.program, Timelines: timelines, End: summary.Finish}
}

func (s *Simulation) details(summary *report.Summary) report.Details {
	details := report.NewDetails(summary, s.history(s.shownRanks(), summary), s.runtime.Totals(), s.network.Counters())
	if s.fabric != nil {
		details.Fabric = report.NewFabricDetails(s.fabric.Ports(), summary.Finish)
	}
	return details
}
