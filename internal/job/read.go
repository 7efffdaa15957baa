package job

import (
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/model"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
	"github.com/weftsim/weft/internal/yamlkeys"
)

var (
	// Any of several keys will do, so that a file without its model is told of that.
	jobKey     = regexp.MustCompile(`(?i)(^|[\s{,"'])(model|sequence[_-]length|global[_-]batch)["']?\s*:`)
	foreignKey = regexp.MustCompile(`(?i)(^|[\s{,"'])(workload|jobs?|finish_ns|wall_seconds)["']?\s*:`)
	// firstKey tells YAML from a workload or a traffic matrix with such a word further down.
	firstKey = regexp.MustCompile(`^(---|%YAML|\{|[^\s:]+[ \t]*:)`)
)

// Recognise reports whether a file that begins with these bytes is a job file.
func Recognise(head []byte) bool {
	text := textfile.Outline(head)
	return firstKey.MatchString(text) && jobKey.MatchString(text) && !foreignKey.MatchString(text)
}

// Read reads a job file, called name in messages, and the model that it names. A
// relative path starts at the folder of name. The error lists every problem found, one
// to a line. The layout is left for Fit to check.
func Read(name string, r io.Reader) (j *Job, warnings []string, err error) {
	root, err := yamlfile.Read(name, r)
	if err != nil {
		return nil, nil, err
	}
	j = &Job{File: name, Keys: defaults()}
	d := format().Decode(name, root, &j.Keys)
	if j.lines = d.Lines; !d.Failed() {
		j.requireKeys(&d.Report)
	}
	if d.Failed() {
		return nil, d.Warnings(), d.Err()
	}
	if j.Model, warnings, err = readModel(d); j.Model != nil {
		j.checkExpertKeys(&d.Report)
	}
	if warnings, err = slices.Concat(d.Warnings(), warnings), errors.Join(d.Err(), err); err != nil {
		return nil, warnings, err
	}
	j.allowsSequenceParallel = j.SequenceParallel
	j.SetParallel(j.Parallel)
	return j, warnings, nil
}

func (j *Job) requireKeys(report *textfile.Report) {
	for _, example := range []string{modelKey + ": llama-3.1-8b", sequenceKey + ": 8192", batchKey + ": 256"} {
		if path, _, _ := strings.Cut(example, ":"); !j.States(path) {
			report.Errorf(0, "found no %s key, expected one such as %s", path, example)
		}
	}
}

// readModel returns the warnings and problems of a config.json, and leaves those of the
// job file with its decoder.
func readModel(d *yamlkeys.Decoder) (m *model.Model, warnings []string, err error) {
	node, line := d.Values[modelKey], d.Lines[modelKey]
	if node.Kind == yamlfile.Mapping {
		f := format()
		for _, e := range node.Entries {
			if _, err := f.FindKey("", e.Key); err == nil {
				d.Warnf(e.Line, "%s has no effect under model; a job's own keys are not indented", textfile.Quote(e.Key))
			}
		}
		return model.Decode(&d.Report, line, node), nil, nil
	}
	m, warnings, err = model.Load(filepath.Dir(d.File), strings.TrimSpace(node.Text))
	if _, isInConfig := errors.AsType[*textfile.Problem](err); err != nil && !isInConfig {
		d.Errorf(line, "%s: %v", modelKey, err)
		err = nil
	}
	return m, warnings, err
}

func (j *Job) checkExpertKeys(report *textfile.Report) {
	m := j.Model
	if m.Experts == 0 {
		if j.Dispatcher != AllToAll {
			report.Warnf(j.lines[dispatcherKey], "%s has no effect on a dense model", dispatcherKey)
		}
		if j.ExpertImbalance != 1 {
			report.Warnf(j.lines[imbalanceKey], "%s has no effect on a dense model", imbalanceKey)
		}
	} else if most := float64(m.Experts) / float64(m.ExpertsPerToken); j.ExpertImbalance > most {
		report.Errorf(j.lines[imbalanceKey], "%s: found %g, expected at most %g, at which one expert gets every token (%d experts, %d for each token)",
			imbalanceKey, j.ExpertImbalance, most, m.Experts, m.ExpertsPerToken)
	}
}
