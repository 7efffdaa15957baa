package sweep

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/report"
)

const (
	statusOK         = "ok"
	statusFailed     = "failed"
	statusUnfinished = "unfinished"
)

// readFigures reports whether a point is finished. A run puts summary.json in
// place last, and only when it is complete.
func readFigures(folder string) (o outcome, finished bool) {
	var summary map[string]json.RawMessage
	if readJSON(filepath.Join(folder, report.SummaryName), &summary) != nil {
		return outcome{}, false
	}
	o = outcome{status: statusOK, figures: make([]int64, len(figureNames()))}
	for i, name := range figureNames() {
		// An earlier release neither trimmed nor reordered, and wrote no count of them.
		if json.Unmarshal(summary[name], &o.figures[i]) != nil && name != "trims" && name != "out_of_order" {
			return outcome{}, false
		}
	}
	for name, field := range map[string]any{
		"hardware": &o.hardware, "fct_ns": &o.fct, contendedName: &o.contended, "training": &o.training, "spread": &o.spread,
		"jobs": &o.jobs, sharedLinksName: &o.sharedLinks,
	} {
		if summary[name] != nil && json.Unmarshal(summary[name], field) != nil {
			return outcome{}, false
		}
	}
	return o, true
}

type outcome struct {
	status      string
	figures     []int64
	hardware    *census.Hardware
	fct         *report.CompletionTimes // of a traffic matrix
	contended   *float64                // at flow fidelity
	training    *report.Training        // of a job
	spread      *report.Spread          // of repeats
	jobs        []report.Job            // of a jobs file
	sharedLinks *report.SharedLinks     // likewise
	failure     string                  // on one line
}

func outcomeOf(folder string) outcome {
	if o, finished := readFigures(folder); finished {
		return o
	}
	if failure, err := os.ReadFile(filepath.Join(folder, failureName)); err == nil {
		return outcome{status: statusFailed, failure: strings.Join(strings.Fields(string(failure)), " ")}
	}
	return outcome{status: statusUnfinished}
}
