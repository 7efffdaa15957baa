package sim

import (
	"fmt"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/cluster"
)

// chooseModel gives a cluster's collectives to the model of NCCL on real hardware, once the
// protocols are settled. A system file wins over it.
func chooseModel(in *Inputs, settings *Settings) (warnings []string, err error) {
	switch {
	case in.Cluster == nil:
		return nil, nil
	case in.isAllTraffic():
		return cluster.IdleWithoutNCCL(in.Cluster, "a traffic matrix has no collectives"), nil
	case in.System != nil:
		return cluster.IdleWithoutNCCL(in.Cluster, "with a system file, collectives run as that says"), nil
	}
	const reason = "on a cluster, collectives run as NCCL's do; "
	var flags idleFlags
	flags.add(settings.SendLatencyGiven, "--send-latency (AS_SEND_LAT)", reason+"the file's calibration changes their latencies")
	flags.add(settings.NVLS, "--nvls (AS_NVLS_ENABLE)", reason+"they use NVLS where it is quickest")
	flags.add(settings.NVLSTree, "--nvls-tree (AS_NVLSTREE_ENABLE)", reason+"they use the NVLS tree where it is quickest")
	flags.add(settings.PXN, "--pxn (AS_PXN_ENABLE)", reason+"they use PXN unless nccl.env sets NCCL_PXN_DISABLE")
	flags.add(settings.QueuesPerDim != 1, "--queues-per-dim", reason+"those of one group wait for each other, as on a CUDA stream")
	settings.NVLS, settings.NVLSTree, settings.PXN, settings.QueuesPerDim, settings.NCCL = false, false, false, 1, true

	collectives.ConfigureForNCCL(&in.Config.Network)
	settings.SendLatency, in.nccl = in.Config.Network.SendLatency, cluster.ForNCCL(in.Cluster, &in.Config.Network)
	if settings.Algorithm != "" {
		if _, err := in.nccl.Env.Set("NCCL_ALGO", settings.Algorithm); err != nil {
			return flags, fmt.Errorf("--algorithm: %w", err)
		}
	}
	return flags, nil
}

// algorithmOptions returns the options that choose how collectives run.
func algorithmOptions(in *Inputs, settings *Settings) collectives.Options {
	if in.nccl != nil {
		return collectives.Options{NCCL: in.nccl, Relay: in.needsRelays(), Replay: settings.Replay, Reference: settings.Reference}
	}
	return collectives.Options{
		NVLS: settings.NVLS, NVLSTree: settings.NVLSTree, PXN: settings.PXN, Algorithm: settings.Algorithm,
		Relay: in.needsRelays(), Replay: settings.Replay, Reference: settings.Reference,
	}
}
