package page

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weftsim/weft/internal/report"
)

// run is one result. Its exported methods and fields are the template's.
type run struct {
	Source
	report.Summary
	Details   report.Details // empty if its file is missing
	Execution execution
	Trace     string // the file, if this very run wrote one

	labelled bool
}

type execution struct {
	report.Execution
	Settings map[string]json.RawMessage `json:"settings"`
}

func readRuns(sources []Source) (runs []*run, warnings []string, err error) {
	for _, source := range sources {
		r := &run{Source: Source{source.Path, cmp.Or(source.Label, source.Path)}, labelled: source.Label != ""}
		found, notes, readErr := r.read()
		if warnings, err = append(warnings, notes...), errors.Join(err, readErr); found {
			runs = append(runs, r)
		}
	}
	if err == nil && len(runs) == 0 {
		err = errors.New("found no result to report on; expected a folder that weft run has written to")
	}
	return runs, warnings, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// read prefers a folder's complete result to its partial one.
func (r *run) read() (found bool, warnings []string, err error) {
	info, err := os.Stat(r.Path)
	if err != nil {
		return false, nil, err
	}
	complete := filepath.Join(r.Path, report.SummaryName)
	summary, partial := complete, report.PartialName(complete)
	switch base := filepath.Base(r.Path); {
	case !info.IsDir() && (base == filepath.Base(complete) || base == filepath.Base(partial)):
		summary = r.Path
	case !info.IsDir() || !exists(complete) && !exists(partial):
		return false, []string{r.Path + " holds no " + report.SummaryName + " and is left out"}, nil
	case !exists(complete):
		summary = partial
	case exists(partial):
		warnings = append(warnings, fmt.Sprintf("%s also holds a later run that did not finish; name %s to see that one", r.Path, partial))
	}
	more, err := r.readFiles(summary)
	return err == nil, append(warnings, more...), err
}

// readFiles needs the summary, and does without the files beside it.
func (r *run) readFiles(summaryPath string) (warnings []string, err error) {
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
		return filepath.Join(filepath.Dir(summaryPath), name)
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
	if trace := beside(report.TraceName); string(r.Execution.Settings["trace"]) == "true" && exists(trace) {
		r.Trace = trace
	}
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
