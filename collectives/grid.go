package collectives

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/collectives/internal/plan"
)

// grid holds the logical dimensions: the physical ones, cut wherever a call's
// group begins or ends inside one. It is empty if no algorithm is classic.
type grid struct {
	runtime    *Runtime
	dimensions []dimension
	algorithms []plan.ClassicAlgorithm
	courses    map[courseKey]*course
}

type dimension struct {
	Group
	physical  int // index into Options.Dimensions
	bandwidth float64
}

// course is how the calls of one operation and group cross the grid.
type course struct {
	source string
	axes   []axis // by dimension, as far as the list of algorithms goes
	name   string // of the algorithms used
}

type courseKey struct {
	op    Op
	group Group
}

// axis is a course's way through one dimension.
type axis struct {
	group     Group
	algorithm *plan.ClassicAlgorithm
	window    int
	used      bool
}

func newGrid(r *Runtime) (g *grid, warnings []string, err error) {
	g = &grid{runtime: r, algorithms: plan.Classic(), courses: map[courseKey]*course{}}
	classic := r.options.System.Classic
	if len(classic) == 0 {
		return g, nil, nil
	}
	for _, op := range slices.Sorted(maps.Keys(classic)) {
		warning, listErr := g.checkList(op, classic[op])
		warnings, err = append(warnings, warning...), errors.Join(err, listErr)
	}
	return g, warnings, errors.Join(err, g.cut())
}

func (g *grid) find(name string) *plan.ClassicAlgorithm {
	if i := slices.IndexFunc(g.algorithms, func(a plan.ClassicAlgorithm) bool { return a.Name == name }); i >= 0 {
		return &g.algorithms[i]
	}
	return nil
}

func (g *grid) checkList(op Op, list Implementation) (warnings []string, err error) {
	if op >= Broadcast {
		return nil, fmt.Errorf("%s: %s has no classic algorithm", list.Source, op)
	}
	flat := false
	for _, a := range list.Algorithms {
		found := g.find(a.Name)
		if found == nil || a.Window < 0 || a.Window > 0 && !found.Windowed {
			return nil, fmt.Errorf("%s: there is no algorithm %q with a window of %d", list.Source, a.Name, a.Window)
		}
		flat = flat || found.Flat
	}
	physical, listed := g.runtime.options.Dimensions, len(list.Algorithms)
	counts := fmt.Sprintf("%s names algorithms for %s, but the network has %d (%s)", list.Source, dimensionCount(listed), len(physical), g.shape())
	switch {
	case listed > len(physical):
		return nil, errors.New(counts)
	case !flat && slices.ContainsFunc(physical[listed:], func(d Dimension) bool { return d.Size > 1 }):
		return []string{counts + "; the collective leaves out the others"}, nil
	}
	return nil, nil
}

func dimensionCount(n int) string {
	if n == 1 {
		return "1 dimension"
	}
	return fmt.Sprintf("%d dimensions", n)
}

// shape returns the physical dimensions, as in "8x4x4".
func (g *grid) shape() string {
	var sizes []string
	for _, d := range g.runtime.options.Dimensions {
		sizes = append(sizes, strconv.Itoa(d.Size))
	}
	return strings.Join(sizes, "x")
}

// cut makes the logical dimensions.
func (g *grid) cut() error {
	r, stride := g.runtime, 1
	for i, d := range r.options.Dimensions {
		g.dimensions = append(g.dimensions, dimension{Group{stride, d.Size}, i, d.Bandwidth})
		stride *= d.Size
	}
	if r.job.Cut > 1 && !g.cutAt(r.job.Cut) {
		return fmt.Errorf("groups of %d ranks do not fit the dimensions %s", r.job.Cut, g.shape())
	}
	for i := range r.job.Calls {
		call := &r.job.Calls[i]
		if !r.options.System.isClassic(call) || call.isFree() {
			continue
		}
		if !g.cutAt(call.Group.Stride) || !g.cutAt(call.Group.span()) {
			return fmt.Errorf("%s: groups of %d ranks, %d apart, do not fit the dimensions %s",
				r.options.CallName(int32(i)), call.Group.Size, call.Group.Stride, g.shape())
		}
	}
	return nil
}

// span returns the number of consecutive ranks over which the sets interleave.
func (g Group) span() int { return g.Stride * g.Size }

// cutAt makes a dimension end at a number of ranks, and reports whether it can.
func (g *grid) cutAt(ranks int) bool {
	i := slices.IndexFunc(g.dimensions, func(d dimension) bool { return d.span() >= ranks })
	if i < 0 {
		return false
	}
	lower, upper := g.dimensions[i], g.dimensions[i]
	if ranks%lower.Stride != 0 || lower.span()%ranks != 0 {
		return false
	}
	if ranks > lower.Stride && ranks < lower.span() {
		lower.Size, upper.Group = ranks/lower.Stride, Group{ranks, lower.span() / ranks}
		g.dimensions = slices.Replace(g.dimensions, i, i+1, lower, upper)
	}
	return true
}

func (g *grid) courseOf(call *Call) *course {
	key := courseKey{call.Op, call.Group}
	if g.courses[key] == nil {
		g.courses[key] = g.newCourse(call)
	}
	return g.courses[key]
}

func (g *grid) newCourse(call *Call) *course {
	list := g.runtime.options.System.Classic[call.Op]
	c := &course{source: list.Source}
	var names []string
	for _, d := range g.dimensions {
		if d.physical >= len(list.Algorithms) {
			break
		}
		listed := list.Algorithms[d.physical]
		a := axis{group: d.Group, algorithm: g.find(listed.Name), window: listed.Window}
		if a.algorithm.Flat {
			a.group = call.Group
		}
		if a.used = a.group.Size > 1 && a.group.Stride >= call.Group.Stride && a.group.span() <= call.Group.span(); a.used {
			names = append(names, listed.String())
		}
		if c.axes = append(c.axes, a); a.algorithm.Flat {
			break
		}
	}
	c.name = strings.Join(names, "_")
	return c
}

func (c *course) uses(dimension int) bool { return dimension < len(c.axes) && c.axes[dimension].used }

// mostPhases bounds the phases of one of a call's chunks.
func (g *grid) mostPhases(call *Call, hierarchical bool) int {
	phases := 0
	for _, a := range g.courseOf(call).axes {
		if a.used {
			phases++
		}
	}
	if hierarchical && call.Op == AllReduce {
		return 2 * phases
	}
	return phases
}
