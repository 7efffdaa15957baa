package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/model"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

// Options says where and how a grid's points run.
type Options struct {
	Dir     string // the output folder
	Weft    string // the binary that runs the points
	Workers int    // of each point
	// Env holds the AS_* variables that the points get, as NAME=value, and
	// Settings what they amount to.
	Env      []string
	Settings sim.Settings
}

// Sweep is a grid whose points have been checked and have folders.
type Sweep struct {
	grid    *Grid
	options Options
	points  []point
	pending []point // that can run and have no result, one for each folder
	long    int     // of those, the runs of packets that flows would shorten
	board   *board
}

type point struct {
	values []value
	label  string
	folder string // from the output folder; points with the same inputs share one
}

// preparer holds what Prepare has found so far.
type preparer struct {
	Sweep
	store    store
	build    string
	seen     map[string]bool         // folders and warnings
	kinds    map[string]workKind     // what a workload is, by its hash
	models   map[string]*model.Model // by the sweep file's word
	warnings []string
	unfit    []error
	trusts   bool // leaves it to a point's own process to set its run up
}

// Prepare checks every point that has no result yet, and stores its inputs. A
// fault in a file or a value is an error. A point whose inputs only fail to fit
// together is a warning and counts as failed, unless all points are like it.
func (g *Grid) Prepare(ctx context.Context, options Options) (s *Sweep, warnings []string, err error) {
	p, err := newPreparer(g, options)
	if err != nil {
		return nil, nil, err
	}
	for i := range g.points {
		if err := errors.Join(context.Cause(ctx), p.addPoint(g.values(i))); err != nil {
			return nil, p.warnings, err
		}
	}
	if len(p.unfit) == g.points {
		return nil, p.warnings, p.refusal()
	}
	for _, err := range p.unfit {
		p.warn(fmt.Sprint("cannot run ", err))
	}
	return &p.Sweep, p.warnings, nil
}

// newPreparer opens the output folder, and stores the files that the grid names.
func newPreparer(g *Grid, options Options) (p *preparer, err error) {
	p = &preparer{Sweep: Sweep{grid: g, options: options, board: &board{states: map[string]state{}}}, store: store{options.Dir, map[string]input{}}, seen: map[string]bool{}}
	p.kinds, p.models = map[string]workKind{}, map[string]*model.Model{}
	if p.build, err = buildOf(options.Weft); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(options.Dir, 0o777); err != nil {
		return nil, err
	}
	atomicfile.Recover(options.Dir)
	return p, errors.Join(p.storeFiles(), p.spareInputs())
}

// refusal is for a grid of which no point fits. That is bad input, which leaves
// earlier results alone, so the user is told whose they are.
func (p *preparer) refusal() error {
	err := fmt.Errorf("no point can run; %w", p.unfit[0])
	if _, missing := os.Stat(filepath.Join(p.options.Dir, report.SweepTableName)); missing == nil {
		return fmt.Errorf("%w\nthe table and the page in %s are still those of an earlier sweep", err, p.options.Dir)
	}
	return err
}

// buildOf returns Weft's version, or the binary's hash where the version does
// not identify the source.
func buildOf(weft string) (string, error) {
	if version := sim.Version(); strings.HasPrefix(version, "v") && !strings.HasSuffix(version, "+dirty") {
		return version, nil
	}
	return hashOf(copyOf(weft))
}

func (p *preparer) warn(warnings ...string) {
	for _, warning := range warnings {
		if !p.seen[warning] {
			p.seen[warning], p.warnings = true, append(p.warnings, warning)
		}
	}
}

// pathOf returns the path of a file that a value names, or "".
func (p *preparer) pathOf(v value) string {
	if path := v.String(); path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(p.grid.file), v.String())
}

// storeFiles tells of all the files that cannot be read.
func (p *preparer) storeFiles() error {
	problems := textfile.Report{File: p.grid.file}
	for _, a := range p.grid.axes {
		for _, v := range a.values {
			var err error
			switch {
			case len(v.words) == 0:
			case a.kind == fileAxis:
				err = p.storeWhole(a.name, p.pathOf(v))
			case a.column == modelColumn:
				err = p.loadModel(v)
			}
			if err != nil {
				problems.Errorf(v.line, "%s: %v", a.name, err)
			}
		}
	}
	return problems.Err()
}

// spareInputs refuses a folder in which the sweep's table or page is one of its inputs.
func (p *preparer) spareInputs() (err error) {
	claims := atomicfile.Claims{Inputs: []string{p.grid.file}}
	for _, in := range p.store.known {
		claims.Inputs = append(claims.Inputs, in.origin)
	}
	slices.Sort(claims.Inputs)
	for _, name := range []string{report.SweepTableName, report.PartialName(report.SweepTableName), PageName} {
		err = errors.Join(err, claims.Add(filepath.Join(p.options.Dir, name)))
	}
	return err
}

func (p *preparer) addPoint(values []value) error {
	r, err := p.recipeOf(values)
	if err != nil {
		return err
	}
	task := task{Args: slices.Concat([]string{"run", fmt.Sprint("--workers=", p.options.Workers)}, r.flags), Env: p.options.Env}
	identity := slices.Concat([]string{p.build}, r.flags, p.options.Env)
	for _, flag := range slices.Sorted(maps.Keys(r.inputs)) {
		task.Args = append(task.Args, "--"+flag+"="+filepath.Join("..", "..", r.inputs[flag].path))
		identity = append(identity, flag, r.inputs[flag].hash)
	}
	hash, _ := hashOf(text(strings.Join(identity, "\x00")))
	point := point{values, p.grid.label(values), filepath.Join(pointsFolder, hash)}
	p.board.lock.Lock()
	p.points = append(p.points, point)
	p.board.lock.Unlock()

	folder := filepath.Join(p.options.Dir, point.folder)
	if p.seen[point.folder] {
		return nil
	}
	p.seen[point.folder] = true
	if _, finished := readFigures(folder); finished {
		p.board.set(point.folder, succeeded)
		return nil
	}
	var favoursFlows bool
	var misfit error
	if !p.trusts {
		if favoursFlows, misfit, err = r.check(&p.options, p.warn); err != nil {
			return err
		}
	}
	if favoursFlows {
		p.long++
	}
	if misfit != nil {
		p.unfit = append(p.unfit, fmt.Errorf("%s: %w", point.label, misfit))
		p.board.set(point.folder, failed)
		return recordFailure(folder, misfit)
	}
	p.pending = append(p.pending, point)
	return errors.Join(recordFailure(folder, nil), writeFile(filepath.Join(folder, taskName), func(w io.Writer) error { return report.WriteJSON(w, task) }))
}
