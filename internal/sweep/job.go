package sweep

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/jobset"
	"github.com/weftsim/weft/internal/model"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

const (
	modelColumn = jobKey + ".model"
	// emptyList stands for a list of nothing, as a value without words leaves the default.
	emptyList = "[]"
)

// jobKeyAdder returns the function that reads the keys of a section of a job.
func jobKeyAdder(r *reader, section string) func(yamlfile.Entry) error {
	return func(e yamlfile.Entry) error {
		path, err := job.FindKey(section, e.Key)
		if err != nil {
			return err
		}
		if job.IsSection(path) && e.Value.Kind == yamlfile.Mapping {
			r.eachEntry(e.Value, path, jobKeyAdder(r, path))
			return nil
		}
		return r.addAxis(keyAxis(jobAxis, jobKey, path), e)
	}
}

// jobPath returns the key of a jobAxis.
func jobPath(a axis) string { return strings.TrimPrefix(a.column, jobKey+".") }

// loadModel reads a model that the sweep file names, once for all points.
func (p *preparer) loadModel(v value) error {
	m, warnings, err := model.Load(filepath.Dir(p.grid.file), strings.TrimSpace(v.String()))
	p.models[v.String()] = m
	p.warn(warnings...)
	return err
}

func (g *Grid) hasJobKeys() bool {
	return slices.ContainsFunc(g.axes, func(a axis) bool { return a.kind == jobAxis })
}

// workKind tells apart the workloads that a sweep writes anew.
type workKind struct{ isJob, isList bool }

// kindOf looks at a stored workload.
func (p *preparer) kindOf(in input) workKind {
	kind, known := p.kinds[in.hash]
	if known {
		return kind
	}
	// Setting the run up reports a file that cannot be read.
	if file, err := os.Open(filepath.Join(p.options.Dir, in.path)); err == nil {
		defer file.Close()
		head, _ := io.ReadAll(io.LimitReader(file, yamlfile.MaxFileBytes))
		p.kinds[in.hash] = workKind{job.Recognise(head), jobset.Recognise(head)}
	}
	return p.kinds[in.hash]
}

// storeJob returns a point's workload, given the stored file, if there is one. A job is
// stored with the point's values and with its model inside it, so that the hash covers
// the model and no path leads out of the store.
func (p *preparer) storeJob(base input, hasKeys bool, values []value) (in input, err error) {
	var file bytes.Buffer
	switch {
	case base.path == "":
	case p.kindOf(base).isJob:
		err = copyOf(filepath.Join(p.options.Dir, base.path))(&file)
	case hasKeys:
		err = &textfile.Problem{File: base.origin, Cause: "found no model key, expected a job file, as the sweep has keys under " + jobKey}
	default:
		return base, nil
	}
	if err != nil {
		return in, err
	}
	content, err := yamlfile.ReadText(base.origin, &file)
	if err != nil {
		return in, err
	}
	m, words := p.jobValues(values)
	whole, warnings, err := job.Amend(base.origin, content, m, words)
	if p.warn(warnings...); err != nil {
		return in, err
	}
	in, err = p.store.add("job "+base.origin+"\n"+whole, cmp.Or(base.origin, "job.yaml"), text(whole))
	if in.amendedName = base.origin; hasKeys {
		in.amendedName = jobKey
	}
	return in, err
}

// jobValues returns a point's model, or nil for the file's, and its other keys by path.
func (p *preparer) jobValues(values []value) (m *model.Model, words map[string][]string) {
	words = map[string][]string{}
	for i, v := range values {
		switch a := p.grid.axes[i]; {
		case a.kind != jobAxis || len(v.words) == 0:
		case a.column == modelColumn:
			m = p.models[v.String()]
		case v.String() == emptyList:
			words[jobPath(a)] = []string{}
		default:
			words[jobPath(a)] = v.words
		}
	}
	return m, words
}
