package sim

import (
	"fmt"

	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

// IsFlow reports whether the settings ask for flow fidelity, which an analytical network ignores.
func (s *Settings) IsFlow() bool { return s.Fidelity == report.FlowFidelity }

// contendedShare is nil except at flow fidelity.
func contendedShare(s *setup) *float64 {
	if s.fluid == nil {
		return nil
	}
	return new(s.fluid.ContendedShare())
}

// idleInFiles covers what the config, the cluster and the topology set to no effect.
func idleInFiles(in *Inputs, given *Settings, monitors bool) []string {
	if !given.IsFlow() {
		return in.Config.IdleWarnings(in.Topology, monitors)
	}
	warnings := in.Config.IdleWarningsForFlows(in.Topology)
	if in.Cluster != nil {
		warnings = append(warnings, in.Cluster.IdleWarningsForFlows()...)
	}
	return warnings
}

// idleForFlows covers the flags that only packets can show.
func idleForFlows(in *Inputs, given *Settings, config *netmodel.Config) []string {
	var flags idleFlags
	flags.add(given.seedIsOnlyForNetwork() && !in.isPlacedAtRandom(), "--seed", "nothing is random at flow fidelity; --hash-seed changes the paths of ecmp")
	flags.add(given.Monitors, "--monitors", "flow fidelity has no queues or rates to sample")
	// idleOnFabric tells of this under DCQCN. The other controllers use a path's figures for packets alone.
	flags.add(config.PerPairWindow && !config.Window && config.Congestion.Mode != dcqcnMode && config.Transport == netmodel.RoCE, "--per-pair-window",
		fmt.Sprintf("the config has HAS_WIN 0, and nothing else uses it %s", fabricfile.NoController))
	return flags
}

// doubtsOfFlows covers where flows can be far too fast, and their contended share 0.
func doubtsOfFlows(s *setup, config *netmodel.Config) (warnings []string) {
	doubt := func(applies bool, cause string) {
		if applies {
			warnings = append(warnings, cause+", so flows can be too fast; confirm the result with --fidelity packet")
		}
	}
	hasRings := !s.inputs.isAllTraffic() && s.inputs.nccl == nil && s.inputs.GPUs() > s.inputs.Topology.GPUsPerServer
	doubt(hasRings && len(s.settings.SlowRanks) > 0, "--slow-rank: the messages of a ring between servers bunch up more as packets")
	doubt(hasRings && s.settings.Jitter > 0, "--jitter: the messages of a ring between servers bunch up more as packets")
	doubt(hasRings && s.settings.PXN, "--pxn (AS_PXN_ENABLE): the messages of a relayed ring bunch up more as packets")
	// After one failure in two tiers, the leaf that lost the link is the narrower end, and sets the pace.
	failures := failingNetworkLinks(config, s.nodes)
	doubt(config.Routing != netmodel.ECMP && (failures > 1 || failures == 1 && s.nodes.Hardware.Cores > 0),
		"failed links: a flow is spread over all uplinks that work, even those that no longer lead to its receiver")
	return warnings
}
