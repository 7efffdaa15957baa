package simai

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
)

// smallestNVLSGroup is the size from which AS_NVLS_ENABLE selects NVLS.
const smallestNVLSGroup = 8

// chooser picks the algorithm for each call.
type chooser struct {
	cluster    *plan.Cluster
	ranks      int
	options    Options
	algorithms []plan.Algorithm
	chosen     map[choice]*plan.Algorithm
	everWanted map[string]bool // by name
}

type choice struct {
	op     program.Op
	group  program.Group
	tensor bool
}

func newChooser(cluster *plan.Cluster, ranks int, options Options) (*chooser, error) {
	c := &chooser{
		cluster: cluster, ranks: ranks, options: options, algorithms: plan.SimAI(),
		chosen: map[choice]*plan.Algorithm{}, everWanted: map[string]bool{},
	}
	var names []string
	for _, a := range c.algorithms {
		if slices.Contains(a.Ops, program.AllReduce) {
			names = append(names, a.Name)
		}
	}
	if name := options.Algorithm; name != "" && !slices.Contains(names, name) {
		return nil, fmt.Errorf("unknown algorithm %q; expected one of %s", name, strings.Join(names, ", "))
	}
	return c, nil
}

func (c *chooser) algorithm(call *program.Call, warn func(string)) *plan.Algorithm {
	key := choice{call.Op, call.Group, call.Tensor}
	if c.chosen[key] == nil {
		c.chosen[key] = c.choose(key, warn)
	}
	return c.chosen[key]
}

func (c *chooser) choose(key choice, warn func(string)) *plan.Algorithm {
	usual := c.find(func(a plan.Algorithm) bool { return slices.Contains(a.Ops, key.op) })
	name := c.wanted(key)
	if name == "" {
		return usual
	}
	c.everWanted[name] = true
	wanted := c.find(func(a plan.Algorithm) bool { return a.Name == name })
	reason := c.unfit(wanted, key)
	if reason == "" {
		return wanted
	}
	warn(fmt.Sprintf("%s cannot run %s on groups of %d ranks (%s); using %s", name, key.op, key.group.Size, reason, usual.Name))
	return usual
}

func (c *chooser) find(test func(plan.Algorithm) bool) *plan.Algorithm {
	return &c.algorithms[slices.IndexFunc(c.algorithms, test)]
}

// wanted returns the algorithm that the options ask for, or "".
func (c *chooser) wanted(key choice) string {
	options := &c.options
	switch {
	case key.op == program.Transfer:
		return ""
	case options.Algorithm != "":
		return options.Algorithm
	case key.op != program.AllReduce:
		return ""
	case options.NVLSTree && c.cluster.FirstSet(key.group).Servers() > 1:
		return "nvls-tree"
	case options.NVLS && key.tensor && key.group.Size >= smallestNVLSGroup:
		return "nvls"
	default:
		return ""
	}
}

// unfit says why some set of the group cannot use an algorithm, or "".
func (c *chooser) unfit(a *plan.Algorithm, key choice) string {
	if !slices.Contains(a.Ops, key.op) {
		return "it has no such operation"
	}
	for rank := range program.Firsts(key.group, c.ranks) {
		if a.Unfit != nil {
			if reason := a.Unfit(c.cluster.Set(key.group, rank)); reason != "" {
				return reason
			}
		}
	}
	return ""
}
