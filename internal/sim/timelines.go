package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/workload"
)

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
		if all := allRanks(c.program.Job.Ranks); c.steps(all) <= fewSteps {
			return all
		}
	}
	return c.program.Recorded
}

func (c rankChoice) traced() []int {
	return c.tracedOf(c.program.Job.Ranks, len(c.program.Job.Scripts))
}

// tracedOf returns the ranks of the trace, in a job of so many ranks and stages.
func (o *Observation) tracedOf(ranks, stages int) []int {
	if ranks <= report.MaxTimelines {
		return o.tracedOr(ranks, allRanks(ranks))
	}
	firsts := make([]int, stages)
	for stage := range firsts {
		firsts[stage] = stage * (ranks / stages)
	}
	return o.tracedOr(ranks, firsts)
}

// tracedOr returns the ranks of the trace, which are the usual ones unless the settings name some.
func (o *Observation) tracedOr(ranks int, usual []int) []int {
	switch {
	case len(o.TraceRanks) > 0:
		return ranksIn(o.TraceRanks, ranks)
	case o.Trace:
		return usual
	default:
		return nil
	}
}

func allRanks(ranks int) []int { return ranksIn([]RankRange{{0, -1}}, ranks) }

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
