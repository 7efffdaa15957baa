package sim

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

// Output is the set of files that one run writes. None appears under its name
// until all are written, and those of an incomplete run get other names, so a
// run that fails leaves earlier results alone.
type Output struct {
	dir     string
	results []resultFile
	files   []outputFile // begun, in the order in which they will appear
	taken   []string     // absolute paths
	paths   []string     // of the files that have appeared

	fabric   *netmodel.Fabric
	records  *report.RecordLog
	monitors *report.Monitors
	moved    []string // folders that the config names and that cannot be written
}

// resultFile is begun only after the run, so that a kill leaves nothing of it.
type resultFile struct {
	name  string
	write func(io.Writer, *Result) error
}

type outputFile struct {
	*atomicfile.File
	path string // in a complete run
}

// openOutput makes the folder and tries the run's files, so that a place that
// cannot be written is found before the run.
func openOutput(dir string, results []resultFile, s *setup) (o *Output, warnings []string, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, nil, err
	}
	atomicfile.RemoveAbandoned(dir)
	o = &Output{dir: dir, results: results, fabric: s.fabric}
	if !s.system.LayerReports {
		o.results = slices.DeleteFunc(o.results, func(f resultFile) bool { return filepath.Ext(f.name) == ".csv" })
	}
	for _, file := range o.results {
		if err := o.reserve(filepath.Join(dir, file.name)); err != nil {
			return nil, nil, err
		}
	}
	if path := s.settings.MetricsFile; path != "" {
		if err := o.reserve(path); err != nil {
			return nil, nil, fmt.Errorf("--metrics-file: %w", err)
		}
	}
	if warnings, err = o.openStreams(s.inputs.Config, s.settings); err != nil {
		o.discard()
		return nil, nil, err
	}
	return o, warnings, nil
}

// reserve makes sure that a path can be written and is no other file's.
func (o *Output) reserve(path string) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if path != os.DevNull && slices.Contains(o.taken, absolute) {
		return fmt.Errorf("two of the run's files would both be %s", path)
	}
	if err := atomicfile.Check(path); err != nil {
		return err
	}
	o.taken = append(o.taken, absolute)
	return nil
}

func (o *Output) begin(path string) (*atomicfile.File, error) {
	file, err := atomicfile.Create(path)
	if err == nil {
		o.files = append(o.files, outputFile{file, path})
	}
	return file, err
}

// Paths returns where the files are, after Run.
func (o *Output) Paths() []string { return o.paths }

// finish writes and commits the files, and returns runErr with any error of its own.
func (o *Output) finish(result *Result, runErr error) error {
	if o == nil {
		return runErr
	}
	defer o.discard()
	for _, file := range o.results {
		if err := o.write(file, result); err != nil {
			return errors.Join(runErr, fmt.Errorf("no result was written: %w", err))
		}
	}
	for _, file := range o.files {
		path, err := file.commit(runErr == nil)
		if err != nil {
			return errors.Join(runErr, err)
		}
		o.paths = append(o.paths, path)
	}
	return runErr
}

func (o *Output) write(file resultFile, result *Result) error {
	w, err := o.begin(filepath.Join(o.dir, file.name))
	if err != nil {
		return err
	}
	err = file.write(w, result)
	return cmp.Or(w.Close(), err) // which names the file
}

func (f outputFile) commit(complete bool) (path string, err error) {
	if !complete {
		path = f.Rename(filepath.Base(report.PartialName(f.path)))
		return path, f.Commit()
	}
	if err := f.Commit(); err != nil {
		return "", err
	}
	_ = os.Remove(report.PartialName(f.path)) // left by an earlier try, if at all
	return f.path, nil
}

func (o *Output) discard() {
	for _, file := range o.files {
		file.Discard()
	}
}
