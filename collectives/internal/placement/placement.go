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
	onServer      []span  // by server, likewise
	gpusPerServer int
	isShared      bool // so that a GPU without a rank may be another job's
}

// span is the ranks from first up to, but without, end.
type span struct{ first, end int32 }

const noRank = -1

// Identity puts each rank on the GPU of the same number, in a network of its own.
func Identity(ranks, gpusPerServer int) *Placement {
	gpus := make([]int32, ranks)
	for rank := range gpus {
		gpus[rank] = int32(rank)
	}
	return index(gpus, gpusPerServer)
}

// OnGPUs puts the ranks on the given GPUs, of a network that has so many and other users.
func OnGPUs(gpus []int32, gpusPerServer, all int) (*Placement, error) {
	seen := map[int32]bool{}
	for rank, gpu := range gpus {
		server := gpu / int32(gpusPerServer)
		switch {
		case gpu < 0 || int(gpu) >= all:
			return nil, fmt.Errorf("there is no GPU %d: the GPUs are 0 to %d", gpu, all-1)
		case seen[server] && (gpus[rank-1]/int32(gpusPerServer) != server || gpus[rank-1] >= gpu):
			return nil, fmt.Errorf("found GPU %d after GPU %d, expected those of one server together and ascending", gpu, gpus[rank-1])
		}
		seen[server] = true
	}
	p := index(slices.Clone(gpus), gpusPerServer)
	p.isShared = true
	return p, nil
}

func index(gpus []int32, gpusPerServer int) *Placement {
	last := int(slices.Max(gpus))
	p := &Placement{gpus: gpus, ranks: slices.Repeat([]int32{noRank}, last+1), onServer: make([]span, last/gpusPerServer+1), gpusPerServer: gpusPerServer}
	for rank := range int32(len(gpus)) {
		s := &p.onServer[p.Server(rank)]
		if s.end == 0 {
			s.first = rank
		}
		p.ranks[gpus[rank]], s.end = rank, rank+1
	}
	return p
}

// MayRelayThrough reports whether the job's flows may use a GPU's links.
func (p *Placement) MayRelayThrough(gpu int32) bool {
	_, isOwn := p.Rank(gpu)
	return isOwn || !p.isShared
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
	s := p.onServer[p.Server(rank)]
	return s.first, s.end
}
