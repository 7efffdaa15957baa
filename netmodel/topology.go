package netmodel

import "github.com/weftsim/weft/engine"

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

// Topology is the graph of a packet fabric. The GPUs come first in Nodes, so a
// GPU's node id is its rank, and GPU i is in server i / GPUsPerServer.
type Topology struct {
	Nodes         []NodeKind
	Links         []Link // each node numbers its ports from 1 in this order
	GPUsPerServer int
	GPUType       string // H100 and H800 can use NVLS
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
