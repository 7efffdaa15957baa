package page

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/weftsim/weft/internal/report"
)

func readRuns(sources []Source) (runs []*run, warnings []string, err error) {
	sweep := commonSweep(sources)
	for _, source := range sources {
		r := newRun(source, sweep)
		notes, readErr := readResult(r)
		if !r.found && r.Failure != "" { // which is all that there is to say
			notes, readErr = nil, nil
		}
		if warnings, err = append(warnings, notes...), errors.Join(err, readErr); r.found || r.Failure != "" {
			runs = append(runs, r)
		}
	}
	if err == nil && len(runs) == 0 {
		err = errors.New("found no result to report on; expected a folder that weft run or weft sweep has written to")
	}
	return runs, warnings, err
}

// commonSweep returns the folder of the sweep that all sources are points of, or "".
func commonSweep(sources []Source) string {
	if len(sources) == 0 || slices.ContainsFunc(sources, func(s Source) bool { return s.Sweep != sources[0].Sweep }) {
		return ""
	}
	return sources[0].Sweep
}

// newRun names a point's sweep, unless that is the one that the whole page is on.
func newRun(source Source, pageSweep string) *run {
	r := &run{Source: source, dir: source.Path}
	switch r.Label = cmp.Or(r.Label, r.Path); r.Sweep {
	case "":
	case pageSweep:
		r.Folder, _ = filepath.Rel(r.Sweep, r.Path) // cannot fail, as the one lies in the other
	default:
		r.Label, r.Folder = r.Sweep+": "+r.Label, r.Path
		if r.Design != "" {
			r.Design = r.Sweep + ": " + r.Design
		}
	}
	return r
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// readResult prefers a folder's complete result to its partial one.
func readResult(r *run) (warnings []string, err error) {
	info, err := os.Stat(r.Path)
	if err != nil {
		return nil, err
	}
	complete := filepath.Join(r.Path, report.SummaryName)
	summary, partial := complete, report.PartialName(complete)
	switch base := filepath.Base(r.Path); {
	case !info.IsDir() && (base == filepath.Base(complete) || base == filepath.Base(partial)):
		summary, r.dir = r.Path, filepath.Dir(r.Path)
	case !info.IsDir() || !exists(complete) && !exists(partial):
		return []string{r.Path + " holds no " + report.SummaryName + " and is left out"}, nil
	case !exists(complete):
		summary = partial
	case exists(partial):
		warnings = append(warnings, fmt.Sprintf("%s also holds a later run that did not finish; name %s to see that one", r.Path, partial))
	}
	more, err := readFiles(r, summary)
	r.found = err == nil
	return append(warnings, more...), err
}

// readFiles needs the summary, and does without the files beside it.
func readFiles(r *run, summaryPath string) (warnings []string, err error) {
	summary := struct {
		*report.Summary
		Layers skipped `json:"layers"` // of which there may be a million
	}{Summary: &r.Summary}
	if err := readJSON(summaryPath, &summary, &r.Format); err != nil {
		return nil, err
	}
	beside := func(name string) string {
		if filepath.Base(summaryPath) != report.SummaryName {
			name = report.PartialName(name)
		}
		return filepath.Join(r.dir, name)
	}
	err = readJSON(beside(report.DetailsName), &r.Details, &r.Details.Format)
	if err == nil && (r.Details.Finish != r.Finish || r.Details.PacketHops != r.PacketHops) {
		err = fmt.Errorf("%s is from another run than %s", beside(report.DetailsName), summaryPath)
	}
	if err != nil {
		r.Details, warnings = report.Details{}, append(warnings, fmt.Sprintf("%v; the report shows only this run's totals", err))
	}
	if err := readJSON(beside(report.ExecutionName), &r.Execution, &r.Execution.Format); err != nil {
		r.Execution, warnings = execution{}, append(warnings, fmt.Sprintf("%v; the report lacks this run's settings", err))
	}
	traceOf := func(name string) string {
		if trace := beside(name); string(r.Execution.Settings["trace"]) == "true" && exists(trace) {
			return trace
		}
		return ""
	}
	r.faults = faultsOf(r.Execution.Settings)
	r.Trace, r.JobRuns = traceOf(report.TraceName), jobRuns(r, traceOf)
	return warnings, nil
}

// readJSON decodes a file into value, a field of which format points to.
func readJSON(path string, value any, format *int) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	switch err := json.Unmarshal(text, value); {
	case *format > report.Format:
		return fmt.Errorf("%s has format %d, and this release of Weft reads up to %d", path, *format, report.Format)
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case *format < 1:
		return fmt.Errorf("%s has no format field, so Weft did not write it", path)
	default:
		return nil
	}
}

type skipped struct{}

func (skipped) UnmarshalJSON([]byte) error { return nil }
