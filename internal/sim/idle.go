package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
	"github.com/weftsim/weft/netmodel"
)

// Values of CC_MODE.
const (
	noControlMode = 0
	dcqcnMode     = 1
	pintMode      = 10 // which draws from the seed for every packet
)

// idleFlags gathers the warnings of flags that have no effect on a run. Those that
// choose algorithms are judged where algorithms are chosen.
type idleFlags []string

func (f *idleFlags) add(idle bool, flag, reason string) {
	if idle {
		*f = append(*f, fmt.Sprintf("%s has no effect: %s", flag, reason))
	}
}

// idleSettings covers what the inputs show, once the system is chosen.
func idleSettings(s *setup) []string {
	var flags idleFlags
	given, system := &s.settings, &s.system
	switch {
	case s.inputs.Topology == nil:
		const reason = "it belongs to a fabric, and this is an analytical network"
		flags.add(given.ConfigFile != "", "-c (--config)", reason)
		flags.add(given.SendLatencyGiven && given.SendLatency > 0, "--send-latency (AS_SEND_LAT)", reason)
		flags.add(given.PerPairWindow, "--per-pair-window", reason)
		flags.add(given.seedIsOnlyForNetwork(), "--seed", reason)
		flags.add(given.HashSeed != 0, "--hash-seed", reason)
		flags.add(given.Repeats > 1 && given.Jitter == 0, "--repeats", "nothing is random on an analytical network, so one run stands for all")
		flags.add(given.Routing != "", "--routing", reason)
		flags.add(given.Fidelity != "", "--fidelity", "it chooses between packets and flows on a fabric, and this is an analytical network")
	case s.inputs.Job != nil:
		flags.add(len(given.Dims) > 0 && len(system.Classic) == 0, "--dims", "no system file names a classic algorithm, and a job's groups do not follow the dimensions")
		flags.add(given.PipelineFormula, "--pipeline=formula", "a job's pipeline is always simulated")
	case s.inputs.Workload != nil:
		flags.add(len(given.Dims) > 0 && len(system.Classic) == 0 && !s.inputs.Workload.Policy.FollowsDims(), "--dims",
			fmt.Sprintf("no system file names a classic algorithm, and the groups of %s do not follow the dimensions", s.inputs.Workload.Policy))
	}
	flags.add(given.Repeats > 1 && given.Jitter == 0 && given.IsFlow() && s.inputs.Topology != nil && !slices.Contains(s.inputs.Topology.Nodes, netmodel.Switch), "--repeats",
		"nothing is random at flow fidelity, and the topology has no network switches")
	flags.add(given.InjectionScale != 1 && (!system.HopDelayStated || system.Bus != nil), "--injection-scale",
		"it multiplies the endpoint-delay of a system file without a shared bus")
	if s.inputs.Workload != nil {
		flags.addForWorkload(given, s.inputs.Workload)
	}
	return flags
}

func (f *idleFlags) addForWorkload(given *Settings, w *workload.Workload) {
	computes, sends := false, w.PP > 1 && w.PPBytes > 0
	for i := range w.Rows {
		for _, work := range w.Rows[i].Phases {
			computes, sends = computes || work.Compute > 0, sends || work.Collective != workload.None && work.Bytes > 0
		}
	}
	f.add(given.PipelineFormula && w.PP <= 1, "--pipeline=formula", "the workload has one pipeline stage")
	f.addForAmounts(given, computes, sends)
}

func (f *idleFlags) addForAmounts(given *Settings, computes, sends bool) {
	f.add(given.CommScale != 1 && !sends, "--comm-scale", "the workload sends no bytes")
	f.add(given.QueuesPerDim != 1 && !sends, "--queues-per-dim", "the workload sends no bytes")
	f.add(given.ComputeScale != 1 && !computes, "--compute-scale", "the workload has no compute time")
	if !computes || given.ComputeScale == 0 {
		const reason = "it multiplies compute times, and this run has none"
		f.add(len(given.SlowRanks) > 0, "--slow-rank", reason)
		f.add(given.Jitter > 0, "--jitter", reason)
		return
	}
	for _, rank := range slices.Sorted(maps.Keys(given.SlowRanks)) {
		f.add(given.SlowRanks[rank] == 1, fmt.Sprintf("--slow-rank %d:1", rank), "the factor is 1")
	}
}

// idleOnFabric covers the flags that a config makes idle. DCQCN has no use for a
// path's figures but in its window.
func idleOnFabric(config *netmodel.Config, t *netmodel.Topology) []string {
	var flags idleFlags
	flags.add(config.PerPairWindow && !config.Window && config.Congestion.Mode == dcqcnMode, "--per-pair-window", "the config has HAS_WIN 0")
	flags.add(config.PerPairWindow && config.Transport == netmodel.UET && !slices.Contains(t.Nodes, netmodel.NVSwitch), "--per-pair-window",
		"the transport uet has its own window")
	const noSwitches = "the topology has no network switches"
	flags.add(config.HashSeed != 0 && !slices.Contains(t.Nodes, netmodel.Switch), "--hash-seed", noSwitches)
	flags.add(config.Routing != netmodel.ECMP && !slices.Contains(t.Nodes, netmodel.Switch), "--routing", noSwitches)
	return flags
}

// idleHash covers the clusters on which the switches' hash decides nothing. The config has
// the run's faults.
func idleHash(in *Inputs, given *Settings, config *netmodel.Config) []string {
	if in.Cluster == nil {
		return nil
	}
	var reason string
	switch network := &in.Cluster.Network; {
	case network.Tiers == 1:
		reason = "a cluster of one tier has no choice of paths"
	case given.IsFlow() && config.Routing != netmodel.ECMP && network.SlowSpines == 0 && len(config.Failures) == 0:
		reason = "at flow fidelity, every routing but ecmp spreads a flow over all its paths"
	default:
		return nil
	}
	var flags idleFlags
	flags.add(given.HashSeed != 0, "--hash-seed", reason)
	flags.add(given.Repeats > 1 && given.IsFlow() && given.Jitter == 0 && !in.isPlacedAtRandom(), "--repeats", reason+", and nothing else is random without --jitter")
	return flags
}

// idleAlgorithm covers the model of NCCL on real hardware, to which --algorithm is NCCL_ALGO.
func idleAlgorithm(given *Settings, calls []collectives.Call) []string {
	hasChoice := func(c collectives.Call) bool { return c.Op != collectives.AllToAll && c.Op != collectives.Transfer }
	var flags idleFlags
	flags.add(given.NCCL && given.Algorithm != "" && !slices.ContainsFunc(calls, hasChoice), "--algorithm",
		"this run has no all-reduce, all-gather, reduce-scatter or broadcast")
	return flags
}

// idleAfterRepeats is idleAfterRun for several runs that are all complete.
func idleAfterRepeats(given *Settings, latest engine.Time) []string {
	var flags idleFlags
	flags.add(given.Repeats > 1 && given.StopAt > 0, "--stop-at", fmt.Sprintf("every run ended by %d ns", latest))
	return flags
}

// idleAfterRun covers what shows only once a run is complete.
func idleAfterRun(s *setup, finish engine.Time, complete bool) []string {
	if !complete || s.settings.Repeats > 1 { // where one run cannot speak for the others
		return nil
	}
	var flags idleFlags
	flags.add(s.settings.StopAt > 0, "--stop-at", fmt.Sprintf("the run ended at %d ns", finish))
	// The other routings, and Ultra Ethernet, draw paths from the seed.
	if n := &s.inputs.Config.Network; s.fabric != nil && n.Congestion.Mode != pintMode && n.Routing == netmodel.ECMP && n.Transport == netmodel.RoCE {
		counters := s.fabric.Counters()
		flags.add(s.settings.seedIsOnlyForNetwork() && !s.inputs.isPlacedAtRandom() && counters.ECNMarks+counters.Drops == 0, "--seed",
			"it decides ECN marks and losses, not paths, and this run had neither")
	}
	return flags
}
