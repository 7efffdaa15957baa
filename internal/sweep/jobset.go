package sweep

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/weftsim/weft/internal/jobset"
	"github.com/weftsim/weft/internal/textfile"
)

// storeWhole stores what a key of the sweep names, and what that names if it is a jobs file.
func (p *preparer) storeWhole(key, path string) error {
	in, err := storeInput(&p.store, key, path)
	if err == nil && key == workloadKey && p.kindOf(in).isList {
		_, err = p.storeJobs(in, "")
	}
	return err
}

// storeWork returns a point's workload, given the stored file, if there is one.
func (p *preparer) storeWork(base input, values []value) (input, error) {
	var placement string
	if i := slices.IndexFunc(p.grid.axes, func(a axis) bool { return a.kind == placementAxis }); i >= 0 {
		placement = values[i].String()
	}
	switch isList := base.path != "" && p.kindOf(base).isList; {
	case isList && !p.grid.hasJobKeys():
		return p.storeJobs(base, placement)
	case !isList && placement != "":
		return input{}, &textfile.Problem{File: cmp.Or(base.origin, p.grid.file), Cause: "found no jobs key, expected a jobs file, as the sweep has the key " + placementKey}
	default:
		return p.storeJob(base, p.grid.hasJobKeys(), values)
	}
}

// storeJobs stores a jobs file whose paths lead to stored copies, so that its hash covers
// them. A placement that is not empty goes to every job that has a count.
func (p *preparer) storeJobs(base input, placement string) (in input, err error) {
	var file bytes.Buffer
	if err := copyOf(filepath.Join(p.options.Dir, base.path))(&file); err != nil {
		return in, err
	}
	set, warnings, err := jobset.Read(base.origin, &file)
	if p.warn(warnings...); err != nil {
		return in, err
	}
	if placement != "" && !slices.ContainsFunc(set.Jobs, func(j jobset.Job) bool { return j.Count > 0 }) {
		return in, &textfile.Problem{File: base.origin, Cause: "found only lists of servers, expected a job with servers: {count: N}, as the sweep has the key " + placementKey}
	}
	var parts []input
	for i := range set.Jobs {
		j := &set.Jobs[i]
		store := func(key string, path *string) {
			part, partErr := storeInput(&p.store, key, *path)
			if partErr == nil && key == workloadKey {
				part, partErr = p.storeJob(part, false, nil)
			}
			*path, parts, err = filepath.Join("..", "..", part.path), append(parts, part), errors.Join(err, set.Blame(j, j.WorkloadLine, partErr))
		}
		if store(workloadKey, &j.Workload); j.Groups != "" {
			store(groupsKey, &j.Groups)
		}
		if j.Count > 0 {
			j.Placement = cmp.Or(placement, j.Placement)
		}
	}
	if err != nil {
		return in, err
	}
	in, err = p.store.add("jobs "+base.origin+"\n"+set.Text(), base.origin, text(set.Text()))
	in.amendedName, in.parts = base.origin, parts
	return in, err
}
