package sweep

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/weftsim/weft/internal/sim"
)

// Series is a sweep of one job on one network, whose points are no grid. They are added in
// waves, each of which may depend on the results before it. Run and Submit run the last wave.
type Series struct {
	*Sweep
	preparer *preparer
	shared   []value // by all points, on the axes before the job's keys
}

// NewSeries takes its files and its fidelity from the options' settings. Its points have
// values for the job's keys of these paths.
func NewSeries(options Options, keys []string) (*Series, error) {
	s, grid := &Series{}, &Grid{}
	share := func(a axis, word string) {
		a.values = []value{{words: []string{word}}}
		grid.axes, s.shared = append(grid.axes, a), append(s.shared, a.values[0])
	}
	share(axis{kind: fileAxis, name: workloadKey, column: workloadKey}, options.Settings.WorkloadFile)
	share(axis{kind: fileAxis, name: networkKey, column: networkKey}, options.Settings.NetworkFile)
	if fidelity := options.Settings.Fidelity; fidelity != "" {
		isSet := func(*sim.Settings, string) error { return nil }
		share(axis{kind: flagAxis, name: "fidelity", column: flagsKey + ".fidelity", flag: Flag{Set: isSet}}, fidelity)
	}
	for _, path := range keys { // without values, which makes each a part of the labels
		grid.axes = append(grid.axes, keyAxis(jobAxis, jobKey, path))
	}
	var err error
	if s.preparer, err = newPreparer(grid, options); err != nil {
		return nil, err
	}
	s.Sweep = &s.preparer.Sweep
	return s, nil
}

// Add makes a wave of points, each with a word for each key, and returns the warnings that
// are new. The caller answers for its layouts, so only the series' first point is checked.
func (s *Series) Add(ctx context.Context, points [][]string) (warnings []string, err error) {
	p := s.preparer
	p.pending, p.warnings = nil, nil
	for _, words := range points {
		values := slices.Clone(s.shared)
		for _, word := range words {
			values = append(values, value{words: []string{word}})
		}
		if err := errors.Join(context.Cause(ctx), p.addPoint(values)); err != nil {
			return p.warnings, err
		}
		p.trusts = true
	}
	return p.warnings, nil
}

// Rows returns what has become of the points, from the one with this index on.
func (s *Series) Rows(first int) (rows []Row) {
	for _, p := range s.points[first:] {
		folder := filepath.Join(s.options.Dir, p.folder)
		rows = append(rows, s.grid.rowOf(p.values, folder, outcomeOf(folder)))
	}
	return rows
}
