package simai

import (
	"fmt"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
)

// Unused returns a warning for each option that has left no mark on the model's
// finished schedule. An algorithm that was wanted and cannot run has had its own.
func (m *Model) Unused(s *schedule.Schedule) (warnings []string) {
	options, wanted := m.chooser.options, m.chooser.everWanted
	warn := func(unused bool, option, reason string) {
		if unused {
			warnings = append(warnings, fmt.Sprintf("%s has no effect: %s", option, reason))
		}
	}
	lacks := func(call string) string {
		switch {
		case wanted[options.Algorithm]:
			return "--algorithm wins over it"
		case len(s.System.Classic) > 0:
			return "it belongs to the NCCL model, which runs no " + call + " here; classic algorithms ignore it"
		default:
			return "this run has no " + call
		}
	}
	warn(options.Algorithm != "" && !wanted[options.Algorithm], "--algorithm", lacks("collective"))
	warn(options.NVLS && !wanted["nvls"], "--nvls (AS_NVLS_ENABLE)",
		lacks(fmt.Sprintf("tensor-parallel all-reduce on %d or more ranks that it could take", smallestNVLSGroup)))
	warn(options.NVLSTree && !wanted["nvls-tree"], "--nvls-tree (AS_NVLSTREE_ENABLE)", lacks("all-reduce across servers"))
	warn(options.PXN && len(s.Forwarding.Groups) == 0 && !m.hasRelayingRing(), "--pxn (AS_PXN_ENABLE)",
		"every flow has a route, and no ring of the NCCL model passes through several GPUs of a server on its way to another")
	return warnings
}

// hasRelayingRing reports whether PXN changes some ring.
func (m *Model) hasRelayingRing() bool {
	c := m.chooser
	for key, algorithm := range c.chosen {
		if algorithm.Name != "ring" {
			continue
		}
		for rank := range program.Firsts(key.group, c.ranks) {
			if set := c.cluster.Set(key.group, rank); set.Servers() > 1 && set.Servers() < set.Size {
				return true
			}
		}
	}
	return false
}
