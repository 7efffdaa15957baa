package sim

import (
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/netmodel"
)

// configureFabric settles the protocols of a packet fabric from the cluster file, the
// config file and the flags. Both arguments then say what the run will do.
func configureFabric(in *Inputs, settings *Settings) (warnings []string, err error) {
	if in.Topology == nil {
		return nil, nil
	}
	var routing *netmodel.Routing
	if settings.Routing != "" {
		if in.Config.Network.Routing, err = fabricfile.ParseRouting(settings.Routing); err != nil {
			return nil, err
		}
		routing = new(in.Config.Network.Routing)
	}
	if in.Cluster != nil {
		if warnings, err = in.Cluster.Configure(&in.Config, routing); err != nil {
			return warnings, err
		}
	}
	network := &in.Config.Network
	network.HashSeed = settings.HashSeed
	if network.Transport == netmodel.UET && !settings.SendLatencyGiven && settings.SendLatency == DefaultSettings().SendLatency {
		settings.SendLatency = 0
	}
	return warnings, in.Config.CheckRouting()
}

// Census names the nodes of a packet fabric and counts its hardware. It is nil for
// any other network.
func (in Inputs) Census() *census.Census {
	if in.Topology == nil {
		return nil
	}
	nodes := census.Of(in.Topology)
	if in.Cluster != nil {
		nodes.Hardware = in.Cluster.Hardware()
	}
	return nodes
}

// needsRelays reports whether flows without a route take another GPU's NIC unasked, as NCCL's do.
func (in Inputs) needsRelays() bool { return in.Cluster != nil && in.Cluster.NeedsRelays() }
