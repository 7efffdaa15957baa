package astra

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/system"
)

// grid holds the logical dimensions: the physical ones, cut wherever a call's
// group begins or ends inside one.
type grid struct {
	classic    map[program.Op]system.Implementation
	physical   []system.Dimension
	dimensions []dimension
	algorithms []plan.ClassicAlgorithm
	topologies map[topologyKey]*topology
}

type dimension struct {
	program.Group
	physical  int // index into grid.physical
	bandwidth float64
}

// topology is, as in ASTRA-sim, the logical topology of the calls of one operation
// and group: the dimensions that they use, and the algorithm in each.
type topology struct {
	source string
	axes   []axis // by dimension, as far as the list of algorithms goes
	name   string // of the algorithms used
}

type topologyKey struct {
	op    program.Op
	group program.Group
}

// axis is one dimension of a topology.
type axis struct {
	group     program.Group
	algorithm *plan.ClassicAlgorithm
	window    int
	used      bool
}

func newGrid(in *schedule.Input, physical []system.Dimension) (g *grid, warnings []string, err error) {
	classic := maps.Clone(in.System.Classic)
	g = &grid{classic: classic, physical: physical, algorithms: plan.Classic(), topologies: map[topologyKey]*topology{}}
	for _, op := range slices.Sorted(maps.Keys(classic)) {
		classic[op] = g.reachRanks(classic[op])
		warning, listErr := g.checkList(op, classic[op])
		warnings, err = append(warnings, warning...), errors.Join(err, listErr)
	}
	return g, warnings, errors.Join(err, g.cut(&in.Job, in.CallName))
}

// reachRanks moves on a list that would end before the first dimension of more
// than one rank, and so run nothing. Servers of one GPU give such dimensions.
func (g *grid) reachRanks(list system.Implementation) system.Implementation {
	listed := len(list.Algorithms)
	first := slices.IndexFunc(g.physical, func(d system.Dimension) bool { return d.Size > 1 })
	if listed > 0 && listed <= first {
		unused := slices.Repeat(list.Algorithms[:1], min(first, len(g.physical)-listed))
		list.Algorithms = append(unused, list.Algorithms...)
	}
	return list
}

func (g *grid) takes(call *program.Call) bool {
	_, found := g.classic[call.Op]
	return found
}

func (g *grid) find(name string) *plan.ClassicAlgorithm {
	if i := slices.IndexFunc(g.algorithms, func(a plan.ClassicAlgorithm) bool { return a.Name == name }); i >= 0 {
		return &g.algorithms[i]
	}
	return nil
}

func (g *grid) checkList(op program.Op, list system.Implementation) (warnings []string, err error) {
	if op >= program.Broadcast {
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
	physical, listed := g.physical, len(list.Algorithms)
	counts := fmt.Sprintf("%s names algorithms for %s, but the network has %d (%s)", list.Source, dimensionCount(listed), len(physical), g.shape())
	switch {
	case listed > len(physical):
		return nil, errors.New(counts)
	case !flat && slices.ContainsFunc(physical[listed:], func(d system.Dimension) bool { return d.Size > 1 }):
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
	for _, d := range g.physical {
		sizes = append(sizes, strconv.Itoa(d.Size))
	}
	return strings.Join(sizes, "x")
}

// cut makes the logical dimensions.
func (g *grid) cut(job *program.Job, callName func(int32) string) error {
	stride := 1
	for i, d := range g.physical {
		g.dimensions = append(g.dimensions, dimension{program.Group{Stride: stride, Size: d.Size}, i, d.Bandwidth})
		stride *= d.Size
	}
	if job.Cut > 1 && !g.cutAt(job.Cut) {
		return fmt.Errorf("groups of %d ranks do not fit the dimensions %s", job.Cut, g.shape())
	}
	for i := range job.Calls {
		call := &job.Calls[i]
		if !g.takes(call) || program.IsFree(call) || program.IsListed(call.Group) {
			continue
		}
		if !g.cutAt(call.Group.Stride) || !g.cutAt(program.Span(call.Group)) {
			return fmt.Errorf("%s: groups of %d ranks, %d apart, do not fit the dimensions %s",
				callName(int32(i)), call.Group.Size, call.Group.Stride, g.shape())
		}
	}
	return nil
}

// cutAt makes a dimension end at a number of ranks, and reports whether it can.
func (g *grid) cutAt(ranks int) bool {
	i := slices.IndexFunc(g.dimensions, func(d dimension) bool { return program.Span(d.Group) >= ranks })
	if i < 0 {
		return false
	}
	lower, upper := g.dimensions[i], g.dimensions[i]
	if ranks%lower.Stride != 0 || program.Span(lower.Group)%ranks != 0 {
		return false
	}
	if ranks > lower.Stride && ranks < program.Span(lower.Group) {
		lower.Size, upper.Group = ranks/lower.Stride, program.Group{Stride: ranks, Size: program.Span(lower.Group) / ranks}
		g.dimensions = slices.Replace(g.dimensions, i, i+1, lower, upper)
	}
	return true
}

func (g *grid) topologyOf(call *program.Call) *topology {
	key := topologyKey{call.Op, call.Group}
	if g.topologies[key] == nil {
		g.topologies[key] = g.newTopology(call)
	}
	return g.topologies[key]
}

func (g *grid) newTopology(call *program.Call) *topology {
	list := g.classic[call.Op]
	t := &topology{source: list.Source}
	var names []string
	parts := partsOf(call.Group, g.dimensions, len(list.Algorithms))
	for i, d := range g.dimensions {
		if d.physical >= len(list.Algorithms) {
			break
		}
		listed := list.Algorithms[d.physical]
		a := axis{group: parts[i], algorithm: g.find(listed.Name), window: listed.Window}
		if a.algorithm.Flat {
			a.group = call.Group
		}
		if a.used = a.group.Size > 1 && a.group.Stride >= call.Group.Stride && program.Span(a.group) <= program.Span(call.Group); a.used {
			names = append(names, listed.String())
		}
		if t.axes = append(t.axes, a); a.algorithm.Flat {
			break
		}
	}
	t.name = strings.Join(names, "_")
	return t
}

func (t *topology) uses(dimension int) bool { return dimension < len(t.axes) && t.axes[dimension].used }

// mostPhases bounds the phases of one of a call's chunks.
func (g *grid) mostPhases(call *program.Call, hierarchical bool) int {
	phases := 0
	for _, a := range g.topologyOf(call).axes {
		if a.used {
			phases++
		}
	}
	if hierarchical && call.Op == program.AllReduce {
		return 2 * phases
	}
	return phases
}
