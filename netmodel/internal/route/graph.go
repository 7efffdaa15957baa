// Package route finds the shortest paths of a fabric in which GPUs never relay,
// and picks among equal ones with SimAI's hash.
//
// Without the GPUs, the switches fall into connected components: one for each
// NVSwitch, and one for each plane of the network. Every path lies in one of
// them, and there all GPUs on the same switches are reached the same way. Routes
// are therefore stored per switch and per such class of GPUs, and nothing grows
// with the square of the GPUs.
package route

import (
	"cmp"
	"slices"

	"github.com/weftsim/weft/engine"
)

// Port is one end of a link.
type Port struct {
	Peer     int32
	PeerPort int32 // index into the peer's ports
	Rate     int64 // bit/s
	Delay    engine.Time
	Down     bool // to the routes
}

// Graph is a fabric whose first nodes are the GPUs.
type Graph struct {
	GPUs     int32
	Salt     uint32   // of the switches' hash
	NVSwitch []bool   // by node
	Ports    [][]Port // by node
	IDs      []int32  // by node; may be nil
}

// ID returns the number by which the user knows a node.
func (g *Graph) ID(node int32) int32 {
	if g.IDs == nil {
		return node
	}
	return g.IDs[node]
}

// Components returns the switches of each component in ascending order, the
// components by their lowest switch. Links that are down still count.
func (g *Graph) Components() [][]int32 {
	var components [][]int32
	seen := make([]bool, len(g.Ports))
	for first := g.GPUs; int(first) < len(g.Ports); first++ {
		if seen[first] {
			continue
		}
		seen[first] = true
		members := []int32{first}
		for i := 0; i < len(members); i++ {
			for _, port := range g.Ports[members[i]] {
				if port.Peer >= g.GPUs && !seen[port.Peer] {
					seen[port.Peer] = true
					members = append(members, port.Peer)
				}
			}
		}
		slices.Sort(members)
		components = append(components, members)
	}
	return components
}

// searchOrder returns a node's live ports by descending peer, the order in
// which SimAI lists next hops.
func (g *Graph) searchOrder(node int32) []uint16 {
	ports := g.Ports[node]
	order := make([]uint16, 0, len(ports))
	for i := range ports {
		if !ports[i].Down {
			order = append(order, uint16(i))
		}
	}
	slices.SortStableFunc(order, func(a, b uint16) int { return cmp.Compare(ports[b].Peer, ports[a].Peer) })
	return order
}

// preferNVSwitches drops the other ports if any leads to an NVSwitch.
func (g *Graph) preferNVSwitches(node int32, ports []uint16) []uint16 {
	if len(ports) < 2 {
		return ports
	}
	kept := 0
	for _, port := range ports {
		if g.NVSwitch[g.Ports[node][port].Peer] {
			ports[kept] = port
			kept++
		}
	}
	if kept == 0 {
		return ports
	}
	return ports[:kept]
}
