// Package topology holds the graph of a fabric, and cuts it into sites.
package topology

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Rate is a speed in bits per second.
type Rate int64

// NodeKind tells GPUs from the two kinds of switch. The values are those of
// the type column in SimAI's PFC file.
type NodeKind uint8

// The kinds of node.
const (
	GPU NodeKind = iota
	Switch
	NVSwitch
)

// Topology is the graph of a fabric. The GPUs come first in Nodes, so a
// GPU's node id is its rank, and GPU i is in server i / GPUsPerServer.
type Topology struct {
	Nodes         []NodeKind
	Links         []Link // each node numbers its ports from 1 in this order
	GPUsPerServer int
	GPUType       string // H100 and H800 can use NVLS
	// IDs, if not nil, gives each node another of the numbers from 0 to the last
	// node. Failures, records, states and messages then name nodes by these;
	// Links and ranks still go by the order of Nodes.
	IDs []int32
	// ExactRates carries the fraction of a nanosecond from packet to packet, so that no
	// link is faster than its rate. SimAI drops it.
	ExactRates bool
	// NICs lists the switches that stand for a NIC which several GPUs share. A NIC serves
	// its senders in turn, so under RoCE these hold them back by PFC and mark nothing.
	NICs []int
}

// Link is a full-duplex cable between nodes A and B.
type Link struct {
	A, B  int
	Rate  Rate
	Delay engine.Time
	Loss  float64 // probability per packet; 0 selects Config.Loss
}

// Count returns the number of nodes of one kind.
func (t *Topology) Count(kind NodeKind) int {
	count := 0
	for _, k := range t.Nodes {
		if k == kind {
			count++
		}
	}
	return count
}

// maxPorts is the most links that one node can have.
const maxPorts = 1<<16 - 1

// Check says why no fabric can be built from a topology.
func Check(t *Topology) error {
	gpus := t.Count(GPU)
	switch {
	case gpus == 0 || t.GPUsPerServer < 1:
		return errors.New("a topology needs GPUs, and a number of GPUs per server")
	case len(t.Nodes) > packet.MaxNodes:
		return fmt.Errorf("the topology has %d nodes; the limit is %d", len(t.Nodes), packet.MaxNodes)
	case slices.Contains(t.Nodes[gpus:], GPU):
		return errors.New("the GPUs must be the first nodes of a topology")
	case slices.ContainsFunc(t.NICs, func(node int) bool { return node < 0 || node >= len(t.Nodes) || t.Nodes[node] != Switch }):
		return errors.New("a shared NIC must be a switch of the topology")
	}
	ports := make([]int, len(t.Nodes))
	for _, link := range t.Links {
		if min(link.A, link.B) < 0 || max(link.A, link.B) >= len(t.Nodes) || link.A == link.B || link.Rate < 1 || link.Delay < 0 {
			return fmt.Errorf("link %d-%d needs two nodes of the topology, a positive rate, and a delay that is not negative", link.A, link.B)
		}
		for _, node := range [...]int{link.A, link.B} {
			if ports[node]++; ports[node] > maxPorts {
				return fmt.Errorf("node %d has more than %d links", node, maxPorts)
			}
		}
	}
	return nil
}

// Graph lists a topology's links by node.
func Graph(t *Topology) *route.Graph {
	g := &route.Graph{GPUs: int32(t.Count(GPU)), NVSwitch: make([]bool, len(t.Nodes)), Ports: make([][]route.Port, len(t.Nodes)), IDs: t.IDs}
	counts := make([]int, len(t.Nodes))
	for _, link := range t.Links {
		counts[link.A]++
		counts[link.B]++
	}
	all := make([]route.Port, 2*len(t.Links))
	for node, count := range counts {
		g.NVSwitch[node] = t.Nodes[node] == NVSwitch
		g.Ports[node], all = all[:0:count], all[count:]
	}
	for _, link := range t.Links {
		a, b := int32(len(g.Ports[link.A])), int32(len(g.Ports[link.B]))
		g.Ports[link.A] = append(g.Ports[link.A], route.Port{Peer: int32(link.B), PeerPort: b, Rate: int64(link.Rate), Delay: link.Delay})
		g.Ports[link.B] = append(g.Ports[link.B], route.Port{Peer: int32(link.A), PeerPort: a, Rate: int64(link.Rate), Delay: link.Delay})
	}
	return g
}
