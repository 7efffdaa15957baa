package page

import (
	"encoding/json"
	"fmt"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// run is one result. Its exported methods and fields are the template's.
type run struct {
	Source
	report.Summary
	Details   report.Details // empty if its file is missing
	Execution execution
	Trace     string   // the file, if this very run wrote one
	JobRuns   []jobRun // of a jobs file
	Folder    string   // of a sweep's point, as the page names it

	faults []fault
	start  engine.Time // of one of several jobs, by the clock of the faults

	dir   string // that holds the result
	found bool   // false for a point that failed and left no result
}

type execution struct {
	report.Execution
	Settings map[string]json.RawMessage `json:"settings"`
}

// StepTime returns the mean time of a pass, by which runs are ranked.
func (r *run) StepTime() engine.Time { return r.perPass(r.Finish) }

func (r *run) perPass(t engine.Time) engine.Time { return t / engine.Time(max(r.Passes, 1)) }

// Whole names what the run was to simulate.
func (r *run) Whole() string {
	if r.MatrixFlows > 0 || r.Jobs != nil {
		return "the run"
	}
	if r.Passes > 1 {
		return fmt.Sprintf("the %s passes", count(r.Passes))
	}
	return "the step"
}

func (r *run) cluster() string {
	if r.Jobs != nil {
		return counted(r.GPUs, "GPU")
	}
	if r.MatrixFlows > 0 {
		return counted(r.GPUs, "host")
	}
	if r.TraceNodes != nil {
		return fmt.Sprintf("%s (a Chakra trace of %s)", counted(r.GPUs, "GPU"), counted(*r.TraceNodes, "node"))
	}
	l := r.Layout
	text := fmt.Sprintf("%s (%s", counted(r.GPUs, "GPU"), l)
	if l.EP > 1 && r.Training == nil { // a job's layout names it
		text += fmt.Sprintf(", ep %d", l.EP)
	}
	return text + ")"
}

// Settings returns those of run.json in words.
func (r *run) Settings() []setting { return readableSettings(r.Execution.Settings) }

// Stopped returns what the page says of an incomplete run.
func (r *run) Stopped() stopped { return stopped{r} }

// Traffic returns what the page says of a traffic matrix.
func (r *run) Traffic() traffic { return traffic{r} }

// Several returns what the page says of a jobs file.
func (r *run) Several() several { return several{r} }

// TrainingFigures returns a label and a text for each of a job's figures.
func (r *run) TrainingFigures() (figures [][2]string) {
	if t := r.Training; t != nil {
		figures = append(figures, [2]string{"Model", fmt.Sprintf("%s, of %.4g billion parameters", t.Model, float64(t.Parameters)/1e9)})
		t.Describe(r.GPUs, func(label, format string, args ...any) {
			figures = append(figures, [2]string{label, fmt.Sprintf(format, args...)})
		})
	}
	return figures
}
