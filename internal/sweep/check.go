package sweep

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/sim"
)

// check sets a run up as its process will. It returns a fault in one file as
// err, and one in how the inputs fit together as misfit. Whether the flows fit
// the memory is left to that process, which may be on another machine.
func (r recipe) check(options *Options, warn func(...string)) (favoursFlows bool, misfit, err error) {
	dir, workload, network := options.Dir, r.inputs[workloadKey], r.inputs[networkKey]
	if workload.parts == nil {
		misfit = amendedMisfit(dir, workload, job.Read)
	}
	if misfit = errors.Join(misfit, amendedMisfit(dir, network, cluster.Read)); misfit != nil {
		return false, misfit, nil
	}
	settings := r.settings
	settings.Workers = options.Workers
	var names []string
	for flag, field := range map[string]*string{
		workloadKey: &settings.WorkloadFile, networkKey: &settings.NetworkFile, configKey: &settings.ConfigFile, systemKey: &settings.SystemFile,
		groupsKey: &settings.GroupsFile,
	} {
		if in, given := r.inputs[flag]; given {
			*field = filepath.Join(options.Dir, in.path)
			names = append(names, *field, in.origin)
		}
	}
	for _, part := range workload.parts {
		names = append(names, filepath.Join(dir, part.path), part.origin)
	}
	asTheUserNamesThem := func(message string) string {
		return strings.NewReplacer(names...).Replace(withoutAmendedLines(dir, message, append([]input{workload, network}, workload.parts...)...))
	}
	inputs, warnings, err := sim.Load(settings)
	if _, tooLarge := errors.AsType[sim.TooLargeError](err); tooLarge {
		return false, errors.New(asTheUserNamesThem(err.Error())), nil
	} else if err != nil {
		return false, nil, errors.New(asTheUserNamesThem(err.Error()))
	}
	simulation, more, misfit := sim.New(inputs, settings)
	for _, warning := range append(warnings, more...) {
		warn(asTheUserNamesThem(warning))
	}
	if misfit != nil {
		return false, errors.New(asTheUserNamesThem(misfit.Error())), nil
	}
	return simulation.Estimate().FavoursFlows(), nil, nil
}

// withoutAmendedLines drops the line numbers of files that the sweep wrote, as they are
// in no file of the user's. Their messages all name their key.
func withoutAmendedLines(dir, message string, inputs ...input) string {
	for _, in := range inputs {
		if in.amendedName != "" {
			message = regexp.MustCompile(regexp.QuoteMeta(filepath.Join(dir, in.path))+`(:\d+)?`).ReplaceAllLiteralString(message, in.amendedName)
		}
	}
	return message
}

// amendedMisfit says why a point's values make no valid file together. Other points may still run.
func amendedMisfit[T any](dir string, in input, read func(string, io.Reader) (T, []string, error)) error {
	if in.amendedName == "" {
		return nil
	}
	var file bytes.Buffer
	path := filepath.Join(dir, in.path)
	if err := copyOf(path)(&file); err != nil {
		return fmt.Errorf("reading the point's %s: %w", in.amendedName, err)
	}
	if _, _, err := read(path, &file); err != nil {
		return errors.New(withoutAmendedLines(dir, err.Error(), in))
	}
	return nil
}
