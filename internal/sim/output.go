package sim

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

// Output is the set of files that one run writes. None appears under its name
// until all are written, and those of an incomplete run get other names, so a
// run that fails leaves earlier results alone.
type Output struct {
	dir     string
	files   []*outputFile // in the order in which they appear
	records *report.RecordLog
	moved   []string // folders that the config names and that cannot be written
}

type outputFile struct {
	*atomicfile.File
	path  string
	write func(io.Writer, *Result) error // nil for a file that is streamed
}

// OpenOutput makes the folder and starts the run's files, so that a place that
// cannot be written is found before the run. The output must be given to Run.
func (s *Simulation) OpenOutput(dir string) (o *Output, warnings []string, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, nil, err
	}
	o = &Output{dir: dir}
	fct, fctErr := o.stream(s.inputs.Config.FCTFile)
	pfc, pfcErr := o.stream(s.inputs.Config.PFCFile)
	if err = errors.Join(fctErr, pfcErr); err == nil {
		err = o.addResultFiles()
	}
	if err != nil {
		o.discard()
		return nil, nil, err
	}
	if fct != nil || pfc != nil {
		o.records = report.NewRecordLog(fct, pfc)
	}
	if len(o.moved) > 0 {
		warnings = append(warnings, fmt.Sprintf("cannot write to %s; the files that %s puts there go to %s",
			strings.Join(o.moved, " and "), s.settings.ConfigFile, dir))
	}
	return o, warnings, nil
}

// addResultFiles puts summary.json last, so that whoever sees it finds the rest.
func (o *Output) addResultFiles() error {
	for _, file := range []outputFile{
		{path: report.EndToEndName, write: func(w io.Writer, r *Result) error { return report.WriteEndToEnd(w, r.Summary.Account) }},
		{path: report.UtilisationName, write: func(w io.Writer, r *Result) error {
			return report.WriteUtilisation(w, r.rank0.Busy, r.Summary.Rank0Finish)
		}},
		{path: report.ExecutionName, write: func(w io.Writer, r *Result) error { return report.WriteJSON(w, r.Execution) }},
		{path: report.SummaryName, write: func(w io.Writer, r *Result) error { return report.WriteJSON(w, r.Summary) }},
	} {
		if _, err := o.add(filepath.Join(o.dir, file.path), file.write); err != nil {
			return err
		}
	}
	return nil
}

func (o *Output) add(path string, write func(io.Writer, *Result) error) (*bufio.Writer, error) {
	if path != os.DevNull && slices.ContainsFunc(o.files, func(f *outputFile) bool { return f.path == path }) {
		return nil, fmt.Errorf("two of the run's files would both be %s", path)
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	o.files = append(o.files, &outputFile{file, path, write})
	return file.Writer, nil
}

// stream starts a file that the network config names, if it does. A relative
// path starts at the output folder, which also takes the file if its own folder
// is missing or read-only.
func (o *Output) stream(path string) (*bufio.Writer, error) {
	if path == "" {
		return nil, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(o.dir, path)
	}
	w, err := o.add(path, nil)
	var pathErr *os.PathError
	if !errors.As(err, &pathErr) {
		return w, err
	}
	if folder := filepath.Dir(path); !slices.Contains(o.moved, folder) {
		o.moved = append(o.moved, folder)
	}
	return o.add(filepath.Join(o.dir, filepath.Base(path)), nil)
}

// Paths returns where the files are, after Run.
func (o *Output) Paths() []string {
	var paths []string
	for _, file := range o.files {
		paths = append(paths, file.path)
	}
	return paths
}

func (o *Output) collect(fabric *netmodel.Fabric, now engine.Time) {
	if o != nil && o.records != nil {
		o.records.Collect(fabric, now)
	}
}

// finish writes and commits the files, and returns runErr with any error of its own.
func (o *Output) finish(result *Result, runErr error) error {
	if o == nil {
		return runErr
	}
	defer o.discard()
	if o.records != nil {
		o.records.Close()
	}
	for _, file := range o.files {
		var err error
		if file.write != nil {
			err = file.write(file, result)
		}
		if flushErr := file.Flush(); err != nil || flushErr != nil {
			o.discard()
			o.files = nil
			return errors.Join(runErr, fmt.Errorf("no result was written: %s: %w", file.path, cmp.Or(flushErr, err)))
		}
	}
	for _, file := range o.files {
		if err := file.commit(runErr == nil); err != nil {
			return errors.Join(runErr, err)
		}
	}
	return runErr
}

func (f *outputFile) commit(complete bool) error {
	if !complete {
		f.path = f.Rename(PartialName(filepath.Base(f.path)))
		return f.Commit()
	}
	if err := f.Commit(); err != nil {
		return err
	}
	_ = os.Remove(PartialName(f.path)) // left by an earlier try, if at all
	return nil
}

// PartialName returns the name that a file has when its run is incomplete.
func PartialName(path string) string {
	extension := filepath.Ext(path)
	return strings.TrimSuffix(path, extension) + ".partial" + extension
}

func (o *Output) discard() {
	for _, file := range o.files {
		file.Discard()
	}
}
