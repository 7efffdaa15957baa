package blueprint

import (
	"fmt"
	"slices"

	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/topology"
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
func (n nodesByID) locate(failures []config.Failure, t *topology.Topology) ([]config.Failure, error) {
	located, isLinked := slices.Clone(failures), map[Pair]bool{}
	for i, f := range failures {
		if located[i].A = -1; min(f.A, f.B) >= 0 && max(f.A, f.B) < len(t.Nodes) {
			located[i].A, located[i].B = int(n.node(int32(f.A))), int(n.node(int32(f.B)))
		}
		isLinked[PairOf(located[i].A, located[i].B)] = false
	}
	for _, l := range t.Links {
		if _, isAsked := isLinked[PairOf(l.A, l.B)]; isAsked {
			isLinked[PairOf(l.A, l.B)] = true
		}
	}
	for i, f := range located {
		if what := "fail"; !isLinked[PairOf(f.A, f.B)] {
			if f.Factor > 0 {
				what = "run slowly"
			}
			return nil, fmt.Errorf("link %d-%d is to %s, but the topology has no such link", failures[i].A, failures[i].B, what)
		}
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
