package collectives

import (
	"github.com/weftsim/weft/collectives/internal/placement"
	"github.com/weftsim/weft/netmodel"
)

// FastPaths returns how often a run took each fast path.
func FastPaths(r *Runtime) map[string]int64 {
	taken := r.executor.FastPaths()
	return map[string]int64{
		"replay": r.Status().Replayed, "inline receive": taken.InlineReceives, "gathered receive": taken.GatheredReceives,
		"stream cache": taken.StreamCacheHits, "queue search": taken.QueueSearches,
	}
}

// NewOnServers is New for a job that fills the given servers, in that order.
func NewOnServers(network netmodel.Network, job Job, options Options, servers []int) (*Runtime, []string, error) {
	layout := network.Layout()
	var gpus []int32
	for rank := range job.Ranks {
		gpus = append(gpus, int32(servers[rank/layout.RanksPerServer]*layout.RanksPerServer+rank%layout.RanksPerServer))
	}
	placed, err := placement.OnGPUs(gpus, layout.RanksPerServer, layout.Ranks)
	if err != nil {
		return nil, nil, err
	}
	return assemble(network, placed, job, options.withDefaults(job.Ranks))
}
