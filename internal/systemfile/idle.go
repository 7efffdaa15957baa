package systemfile

import (
	"maps"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// changes returns the keys that depart from their defaults and may yet be idle.
func (s *systemReader) changes(entries map[string]entry) textfile.Changes {
	is, was := &s.system, Default()
	changes := textfile.Changes{}
	for name, changed := range map[string]bool{
		"collective-optimization":    is.Hierarchical,
		"intra-dimension-scheduling": is.QueueOrder != was.QueueOrder,
		"inter-dimension-scheduling": is.DimensionOrder != was.DimensionOrder,
		"endpoint-delay":             is.HopDelay != was.HopDelay,
		"local-mem-bw":               is.MemoryBandwidth != was.MemoryBandwidth,
		"boost-mode":                 is.Boost,
		"peak-perf":                  is.PeakTFLOPS != 0,
		"roofline-enabled":           is.Roofline,
		"replay-only":                is.ReplayOnly,
		"L":                          s.bus.Latency != 0,
		"o":                          s.bus.Overhead != 0,
		"g":                          s.bus.Gap != 0,
		"G":                          s.bus.NsPerByte != 0,
		"local-reduction-delay":      s.bus.ReductionDelay != defaultReductionDelay,
	} {
		if changed {
			changes[name] = entries[name].line
		}
	}
	return changes
}

// IdleWarnings tells of the settings that the file changes to no effect on a job
// in these dimensions.
func (s *System) IdleWarnings(job *collectives.Job, dimensions []collectives.Dimension) []string {
	runs, classic := map[collectives.Op]bool{}, map[collectives.Op]bool{}
	// A group of only some ranks cuts its dimension in two.
	flat := (job.Cut <= 1 || job.Cut == job.Ranks) && slices.ContainsFunc(dimensions, func(d collectives.Dimension) bool { return d.Size == job.Ranks })
	for i := range job.Calls {
		if call := &job.Calls[i]; call.Bytes > 0 && call.Group.Size > 1 {
			runs[call.Op] = true
			if _, found := s.Classic[call.Op]; found {
				classic[call.Op], flat = true, flat && call.Group.Size == job.Ranks
			}
		}
	}
	// The greedy orders scatter even the last dimension.
	scatters := s.Hierarchical && classic[collectives.AllReduce] && (!flat || s.DimensionOrder >= collectives.Greedy)
	halvesQueues := s.Version2 && s.Queues > 1

	r := textfile.IdleReport{Report: textfile.Report{File: s.file}, Unexplained: maps.Clone(s.changes)}
	r.Explain(job.Graphs == nil, "peak-perf roofline-enabled replay-only", "without a Chakra trace")
	r.Explain(s.ReplayOnly, "peak-perf roofline-enabled", "with replay-only")
	r.Explain(!s.Roofline, "peak-perf", "without roofline-enabled")
	if job.Graphs != nil && s.Roofline && !s.ReplayOnly {
		delete(r.Unexplained, "local-mem-bw")
	}
	r.Explain(s.Bus == nil, "L o g G local-reduction-delay", "without model-shared-bus: 1")
	r.Explain(s.Bus != nil, "endpoint-delay", "with model-shared-bus: 1")
	r.Explain(len(classic) == 0, "collective-optimization inter-dimension-scheduling local-mem-bw boost-mode",
		"as no collective of this run has a classic algorithm")
	r.Explain(!classic[collectives.AllReduce], "collective-optimization", "as this run has no classic all-reduce")
	r.Explain(!scatters && !halvesQueues, "collective-optimization", "on one dimension")
	r.Explain(flat && s.DimensionOrder == collectives.RoundRobin, "inter-dimension-scheduling", "on one dimension")
	r.Explain(!classic[collectives.AllReduce] && !classic[collectives.ReduceScatter], "local-mem-bw", "as no classic algorithm of this run reduces")
	r.Explain(!scatters && !runs[collectives.ReduceScatter] && !runs[collectives.AllGather], "intra-dimension-scheduling",
		"as it orders only reduce-scatter and all-gather phases, and this run has none")
	return r.Warnings()
}

// warnOfIdleKeys tells of what an analytical network states to no effect on any run.
func (n *networkReader) warnOfIdleKeys(dimensions []netmodel.AnalyticalDimension) {
	statesMemory, scalesMemory := false, false
	for i, d := range dimensions {
		if d.Size == 1 {
			continue
		}
		if d.RouterLatency > 0 && d.Shape != netmodel.SwitchShape {
			n.Warnf(n.entries["router-latency"].line, "router-latency has no effect in dimension %d, which is no Switch", i)
		}
		fewer := d
		if fewer.Links--; fewer.RankBandwidth() == d.RankBandwidth() {
			n.Warnf(n.entries[linksKey].line, "%s: some of the %d links in dimension %d have no effect, as each neighbour gets the same number",
				linksKey, d.Links, i)
		}
		statesMemory, scalesMemory = statesMemory || d.MemoryLatency+d.MemoryBandwidth > 0, scalesMemory || d.MemoryScale > 0
	}
	// A list has a value for each dimension, so one that acts accounts for the others.
	if statesMemory && !scalesMemory {
		n.Warnf(max(n.entries["hbm-latency"].line, n.entries["hbm-bandwidth"].line), "hbm-latency and hbm-bandwidth have no effect while hbm-scale is 0")
	}
}
