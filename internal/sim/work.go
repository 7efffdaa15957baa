package sim

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/report"
)

// work is what a run's results need to know of its kind of program: a training step,
// a Chakra trace or a traffic matrix. All but outline are for after the run.
type work interface {
	outline(o *Outline)
	// summarise completes a summary that has the run's end and the network's counts.
	summarise(run *collectives.Runtime, summary *report.Summary)
	detail(run *collectives.Runtime, summary *report.Summary, details *report.Details)
	// files returns the result files that not every run has.
	files(run *collectives.Runtime) []resultFile
}
