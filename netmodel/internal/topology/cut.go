package topology

import (
	"slices"

	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/partition"
)

// Cut divides a fabric into sites: each server, with all that NVLink joins to
// it, and each network switch.
//
// A receiver's notice is posted one last link ahead, so a GPU's link to
// switches that serve other sites bounds the look-ahead even if it is not cut.
// If it has no delay, those switches and all their GPUs become one site.
func Cut(t *Topology, graph *route.Graph) partition.Parts {
	components := graph.Components()
	edges := make([]partition.Edge, 0, len(t.Links))
	for _, link := range t.Links {
		a, b := t.Nodes[link.A], t.Nodes[link.B]
		keep := a != Switch && b != Switch
		if a == GPU && b == GPU {
			keep = link.A/t.GPUsPerServer == link.B/t.GPUsPerServer
		}
		edges = append(edges, partition.Edge{A: link.A, B: link.B, Delay: link.Delay, Keep: keep})
	}
	for _, switches := range components {
		if anyPort(graph, switches, func(_ int32, p route.Port) bool { return p.Peer < graph.GPUs && p.Delay == 0 }) {
			for _, node := range switches {
				for _, port := range graph.Ports[node] {
					edges = append(edges, partition.Edge{A: int(node), B: int(port.Peer), Keep: true})
				}
			}
		}
	}
	parts := partition.Cut(len(t.Nodes), edges)
	for _, switches := range components {
		if !anyPort(graph, switches, func(node int32, p route.Port) bool { return parts.Of[node] != parts.Of[p.Peer] }) {
			continue
		}
		for _, node := range switches {
			for _, port := range graph.Ports[node] {
				if port.Peer < graph.GPUs {
					parts.Lookahead = min(parts.Lookahead, port.Delay)
				}
			}
		}
	}
	return parts
}

func anyPort(graph *route.Graph, nodes []int32, test func(node int32, p route.Port) bool) bool {
	return slices.ContainsFunc(nodes, func(node int32) bool {
		return slices.ContainsFunc(graph.Ports[node], func(p route.Port) bool { return test(node, p) })
	})
}

// Tiers returns each network switch's distance from the nearest server, and 0
// for the other nodes.
func Tiers(t *Topology, graph *route.Graph) []int {
	tiers := make([]int, len(t.Nodes))
	var queue []int32
	for node, kind := range t.Nodes {
		if kind != Switch {
			queue = append(queue, int32(node))
		}
	}
	for i := 0; i < len(queue); i++ {
		for _, port := range graph.Ports[queue[i]] {
			if t.Nodes[port.Peer] == Switch && tiers[port.Peer] == 0 {
				tiers[port.Peer] = tiers[queue[i]] + 1
				queue = append(queue, port.Peer)
			}
		}
	}
	return tiers
}
