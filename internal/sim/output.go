package sim

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
)

// Output is the set of files that one run writes. None appears under its name
// until all are written, and those of an incomplete run get other names, so a
// run that fails leaves earlier results alone.
type Output struct {
	*outputPlan
	files []*atomicfile.File // begun
	paths []string           // of the files that have appeared

	recorder report.Recorder
	records  *report.RecordLog
	monitors *report.Monitors
}

func openOutput(plan *outputPlan, s *setup) (*Output, error) {
	for _, file := range plan.results {
		if err := atomicfile.Check(filepath.Join(plan.dir, file.name)); err != nil {
			return nil, err
		}
	}
	if path := s.settings.MetricsFile; path != "" {
		if err := atomicfile.Check(path); err != nil {
			return nil, fmt.Errorf("--metrics-file: %w", err)
		}
	}
	o := &Output{outputPlan: plan, recorder: s.wired}
	if err := o.openStreams(s); err != nil {
		o.discard()
		return nil, err
	}
	return o, nil
}

// Paths returns where the files are, after Run.
func (o *Output) Paths() []string { return o.paths }

// finish writes and commits the files, and returns runErr with any error of its own.
func (o *Output) finish(result *Result, runErr error) error {
	if o == nil {
		return runErr
	}
	defer o.discard()
	if err := o.commit(result, runErr == nil); err != nil {
		return errors.Join(runErr, fmt.Errorf("no result was written: %w", err))
	}
	for _, file := range o.files {
		o.paths = append(o.paths, file.Path())
	}
	return runErr
}

func (o *Output) commit(result *Result, complete bool) error {
	if !complete {
		for _, stream := range o.files {
			stream.Rename(filepath.Base(report.PartialName(stream.Path())))
		}
	}
	var execution int // its place among the files
	for _, file := range o.results {
		if file.name == report.ExecutionName {
			execution, result.Execution.Files = len(o.files), listFiles(o.dir, o.files)
		}
		if err := o.write(file, result, complete); err != nil {
			return err
		}
	}
	// run.json comes first and goes last, so that it lists whatever a kill leaves.
	inOrder := slices.Concat(o.files[execution:execution+1], o.files[:execution], o.files[execution+1:])
	return atomicfile.Replace(o.dir, inOrder, func() []string {
		earlier := earlierRuns{plan: o.outputPlan}
		for _, file := range o.files {
			earlier.replaced = append(earlier.replaced, atomicfile.Resolve(file.Path()))
		}
		stale := earlier.staleFiles(complete)
		result.Warnings = append(result.Warnings, earlier.warnings...)
		return stale
	})
}

func (o *Output) write(file resultFile, result *Result, complete bool) error {
	w, err := atomicfile.Create(resultPath(o.dir, file.name, complete))
	if err != nil {
		return err
	}
	o.files = append(o.files, w)
	err = file.write(w, result)
	return cmp.Or(w.End(), err) // which names the file
}

func resultPath(dir, name string, complete bool) string {
	if !complete {
		name = report.PartialName(name)
	}
	return filepath.Join(dir, name)
}

func (o *Output) discard() {
	for _, file := range o.files {
		file.Discard()
	}
}
