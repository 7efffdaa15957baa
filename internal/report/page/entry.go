package page

import (
	"cmp"
	"fmt"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// entry is a run in a comparison, or a design with one of its runs.
type entry struct {
	*run
	Number  int // unique on the page
	Unusual string
	IsShown bool

	// These are zero for a run that is not ranked.
	Steps    report.Spread // over its repeats and its seeds
	place    int           // one more than the runs that are clearly quicker
	tied     bool
	shortest report.Spread // the steps of the first entry
}

// Run gives the template the run itself.
func (e *entry) Run() *run { return e.run }

// StepTime returns the median, by which entries are ranked.
func (e *entry) StepTime() engine.Time { return e.Steps.Median }

// Varies reports whether the seeds move the step.
func (e *entry) Varies() bool { return e.Steps.Min < e.Steps.Max }

// BarShare returns a part's length against the longest step, in a bar as long as the median.
func (e *entry) BarShare(part, longest engine.Time) float64 {
	return share(part, longest) * share(e.StepTime(), e.run.StepTime())
}

// RangeShare returns the range's length against the longest step.
func (e *entry) RangeShare(longest engine.Time) float64 {
	return share(e.Steps.Max-e.Steps.Min, longest)
}

// HasResult reports whether the run left files, complete or not.
func (e *entry) HasResult() bool { return e.found }

// Place returns "3", or "=3" if others have it too.
func (e *entry) Place() string {
	if e.tied {
		return fmt.Sprint("=", e.place)
	}
	return fmt.Sprint(e.place)
}

// Caption names the run away from its row.
func (e *entry) Caption() string {
	if e.place == 0 {
		return e.Label + " (did not finish)"
	}
	return e.Place() + ". " + e.Label
}

// Slower returns the excess over the shortest step, which is 0.0% for no run:
// one that ties has none, nor has one whose range overlaps.
func (e *entry) Slower() string {
	switch excess := share(e.StepTime()-e.shortest.Median, e.shortest.Median); {
	case excess == 0:
		return "–"
	case e.Steps.Overlaps(e.shortest):
		return "overlaps"
	case excess < 0.0005:
		return "<0.1%"
	default:
		return percent(excess)
	}
}

// Why says why the run did not finish.
func (e *entry) Why() string {
	if e.Complete { // but not all its repeats
		return cmp.Or(e.Failure, e.Execution.Error)
	}
	return cmp.Or(e.Failure, e.Stopped().Reason())
}

// StepParts returns the parts of a mean pass.
func (e *entry) StepParts() []part { return perPass(e.run, e.Parts()) }

func perPass(r *run, parts []part) []part {
	for i := range parts {
		parts[i].Time = r.perPass(parts[i].Time)
	}
	return parts
}
