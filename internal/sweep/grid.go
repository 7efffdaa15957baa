// Package sweep runs a grid of simulations, on this machine or through Slurm,
// and gathers their results in one table.
//
// Read parses a sweep file, Prepare checks its points and gives each a folder,
// and Sweep.Run or Sweep.Submit runs those that have no result yet. The output
// folder holds all the state, so any process that sees it can run a point, and
// a sweep that was killed needs no repair.
package sweep

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/sim"
)

// Flag is a flag of weft run that a sweep file may set.
type Flag struct {
	Name             string
	Switch, Repeated bool
	Set              func(s *sim.Settings, value string) error
}

// Grid is the content of a sweep file: every combination of one value from
// each axis is a point.
type Grid struct {
	file   string
	points int
	axes   []axis // in the file's order; the last varies fastest
}

type axisKind uint8

const (
	fileAxis axisKind = iota
	topologyAxis
	clusterAxis
	jobAxis
	placementAxis
	configAxis
	flagAxis
)

type axis struct {
	kind axisKind
	name string // of the flag or the key
	// column is the name in results, which starts with the section's.
	column string
	flag   Flag // of a topologyAxis, only Switch is set
	values []value
}

// keyAxis returns the axis, without values, of the key at a path in a cluster or a job.
func keyAxis(kind axisKind, section, path string) axis {
	return axis{kind: kind, name: axisName(path), column: section + "." + path}
}

// axisName returns the last part of a column's name.
func axisName(column string) string { return column[strings.LastIndex(column, ".")+1:] }

// value has no words if it leaves the default, and several only for a flag that
// may be repeated or a key that takes a list.
type value struct {
	words []string
	line  int
}

func (v value) String() string { return strings.Join(v.words, " ") }

// values returns a point's value on each axis.
func (g *Grid) values(point int) []value {
	values := make([]value, len(g.axes))
	for i := len(g.axes) - 1; i >= 0; i-- {
		choices := g.axes[i].values
		values[i], point = choices[point%len(choices)], point/len(choices)
	}
	return values
}

// label tells a point from the others.
func (g *Grid) label(values []value) string {
	return cmp.Or(g.describe(values, axis.varies), "the only point")
}

// design is the label of all the points that differ from this one only in their
// seeds. It is empty if the grid varies no seed.
func (g *Grid) design(values []value) string {
	if !slices.ContainsFunc(g.axes, func(a axis) bool { return a.varies() && a.isSeed() }) {
		return ""
	}
	return cmp.Or(g.describe(values, func(a axis) bool { return a.varies() && !a.isSeed() }), "the only design")
}

func (a axis) varies() bool { return len(a.values) != 1 }

func (g *Grid) describe(values []value, names func(axis) bool) string {
	var parts []string
	for i, a := range g.axes {
		if !names(a) {
			continue
		}
		if len(values[i].words) == 0 {
			parts = append(parts, a.name+"=default")
		} else {
			parts = append(parts, a.name+"="+values[i].String())
		}
	}
	return strings.Join(parts, ", ")
}
