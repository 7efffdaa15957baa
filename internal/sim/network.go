package sim

import (
	"errors"

	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// LoadCluster reads a network file that must be a cluster's.
func LoadCluster(path string) (*cluster.Cluster, []string, error) {
	var found findings
	network := readFile(&found, path, readNetwork)
	if found.err == nil && network.Cluster == nil {
		return nil, nil, &textfile.Problem{File: path, Cause: "found no servers key, expected a cluster file"}
	}
	return network.Cluster, found.warnings, found.err
}

// configureFabric settles the protocols of a fabric from the cluster file, the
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
		} else if !in.hasJobFile() {
			warnings = append(warnings, in.Cluster.IdleWithoutJob()...)
		}
	}
	network := &in.Config.Network
	network.HashSeed = settings.HashSeed
	if network.Transport == netmodel.UET && !settings.SendLatencyGiven && settings.SendLatency == DefaultSettings().SendLatency {
		settings.SendLatency = 0
	}
	more, err := chooseModel(in, settings)
	return append(warnings, more...), errors.Join(err, in.Config.CheckRouting())
}

// census names the nodes of a fabric and counts its hardware.
func (in Inputs) census() *census.Census {
	nodes := census.Of(in.Topology)
	if in.Cluster != nil {
		nodes.Hardware = in.Cluster.Hardware()
	}
	return nodes
}

// needsRelays reports whether flows without a route take another GPU's NIC unasked, as NCCL's do.
func (in Inputs) needsRelays() bool { return in.Cluster != nil && in.Cluster.NeedsRelays() }
