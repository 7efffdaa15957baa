// Package placement says on which GPU of the network each rank of a job runs.
// Nothing else may take a rank for a node, or work out a rank's server.
package placement

import (
	"fmt"
	"slices"
)

// Placement maps a job's ranks to GPUs, which are nodes of the network, and
// back. It never changes, so LPs share it.
//
// The ranks of one server are consecutive, and their GPUs ascend. Plans rely on
// the first to lay rings, and replay on both.
type Placement struct {
	gpus          []int32 // by rank
	ranks         []int32 // by node, up to the last GPU in use
	gpusPerServer int
}

const noRank = -1

// Identity puts each rank on the GPU of the same number.
func Identity(ranks, gpusPerServer int) *Placement {
	return fill(ranks, gpusPerServer, func(nth int) int { return nth })
}

// OnServers fills the given servers with ranks, in that order, on a network
// that has so many GPUs.
func OnServers(ranks, gpusPerServer, gpus int, servers []int) (*Placement, error) {
	if len(servers)*gpusPerServer < ranks {
		return nil, fmt.Errorf("%d servers of %d GPUs cannot hold %d ranks", len(servers), gpusPerServer, ranks)
	}
	taken := map[int]bool{}
	for _, server := range servers {
		switch {
		case server < 0 || server >= gpus/gpusPerServer:
			return nil, fmt.Errorf("there is no server %d: the servers are 0 to %d", server, gpus/gpusPerServer-1)
		case taken[server]:
			return nil, fmt.Errorf("server %d is named twice", server)
		}
		taken[server] = true
	}
	return fill(ranks, gpusPerServer, func(nth int) int { return servers[nth] }), nil
}

func fill(ranks, gpusPerServer int, server func(nth int) int) *Placement {
	p := &Placement{gpus: make([]int32, ranks), gpusPerServer: gpusPerServer}
	for rank := range p.gpus {
		p.gpus[rank] = int32(server(rank/gpusPerServer)*gpusPerServer + rank%gpusPerServer)
	}
	p.ranks = slices.Repeat([]int32{noRank}, int(slices.Max(p.gpus))+1)
	for rank, gpu := range p.gpus {
		p.ranks[gpu] = int32(rank)
	}
	return p
}

// GPU returns the node on which a rank runs.
func (p *Placement) GPU(rank int32) int32 { return p.gpus[rank] }

// Rank returns the rank that runs on a node, if one does.
func (p *Placement) Rank(node int32) (rank int32, found bool) {
	if int(node) >= len(p.ranks) {
		return noRank, false
	}
	return p.ranks[node], p.ranks[node] != noRank
}

// Nodes returns a number above that of every GPU in use.
func (p *Placement) Nodes() int { return len(p.ranks) }

// Server returns the network's number of the server that a rank is on.
func (p *Placement) Server(rank int32) int { return int(p.gpus[rank]) / p.gpusPerServer }

// Neighbours returns the ranks on a rank's server, itself included: those from
// first up to, but without, end.
func (p *Placement) Neighbours(rank int32) (first, end int32) {
	start := int(rank) - int(rank)%p.gpusPerServer
	return int32(start), int32(min(start+p.gpusPerServer, len(p.gpus)))
}
