package blueprint

import (
	"fmt"
	"slices"

	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Inside a network a node is its place in Topology.Nodes. The functions of this
// file convert from and to the ids by which its user knows it.

// nodesByID is nil where the two are the same.
type nodesByID []int32

func (n nodesByID) node(id int32) int32 {
	if n == nil {
		return id
	}
	return n[id]
}

// locate returns the failures with nodes for ids, and refuses those of no link.
func (n nodesByID) locate(failures []config.Failure, graph *route.Graph) ([]config.Failure, error) {
	located := slices.Clone(failures)
	for i, failure := range failures {
		if min(failure.A, failure.B) >= 0 && max(failure.A, failure.B) < len(graph.Ports) {
			a, b := n.node(int32(failure.A)), n.node(int32(failure.B))
			if slices.ContainsFunc(graph.Ports[a], func(p route.Port) bool { return p.Peer == b }) {
				located[i].A, located[i].B = int(a), int(b)
				continue
			}
		}
		return nil, fmt.Errorf("link %d-%d is to fail, but the topology has no such link", failure.A, failure.B)
	}
	return located, nil
}

// PutIDs turns the nodes of records into ids.
func (b *Blueprint) PutIDs(flows []network.FlowRecord, pauses []network.PauseRecord) {
	graph := b.Graph
	if graph.IDs == nil {
		return
	}
	for i := range flows {
		flows[i].From, flows[i].To = graph.ID(flows[i].From), graph.ID(flows[i].To)
	}
	for i := range pauses {
		pauses[i].Node = graph.ID(pauses[i].Node)
	}
}
