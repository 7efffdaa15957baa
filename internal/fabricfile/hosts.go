package fabricfile

import (
	"slices"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// The short header, "nodes switches links", is that of HPCC and of ASTRA-sim's
// ns-3 back end. Each node that is no switch is a host: a server of one GPU.
const (
	shortHeaderValues = 3
	longHeaderValues  = 6
)

// isShortHeader is given the file's first values. A long header may wrap after
// its third too, but then it goes on to a GPU type.
func isShortHeader(first []token) bool {
	if len(first) < shortHeaderValues || first[shortHeaderValues-1].line != first[0].line {
		return false
	}
	if len(first) > shortHeaderValues && first[shortHeaderValues].line == first[0].line {
		return false
	}
	if len(first) < longHeaderValues {
		return true
	}
	last := first[longHeaderValues-1].text
	_, err := ParseRate(last)
	return err == nil || textfile.IsNumber(last)
}

func (r *topologyReader) readShortHeader(header []token) bool {
	r.short = true
	r.nodes, _ = r.whole(header[0], "node count", 1, MaxNodes)
	r.netSwitches, _ = r.whole(header[1], "switch count", 0, MaxNodes)
	r.declaredLinks, _ = r.whole(header[2], "link count", 0, MaxLinks)
	return !r.Failed() && r.setGPUs(1)
}

// putHostsFirst reorders the nodes as a netmodel.Topology needs them. Hosts keep
// their order, as do switches, and every node keeps its id.
func putHostsFirst(t *netmodel.Topology) {
	hosts := t.Count(netmodel.GPU)
	if !slices.Contains(t.Nodes[hosts:], netmodel.GPU) {
		return
	}
	places := make([]int, len(t.Nodes)) // by id
	t.IDs = make([]int32, len(t.Nodes))
	next := [...]int{netmodel.GPU: 0, netmodel.Switch: hosts}
	for id, kind := range t.Nodes {
		places[id], t.IDs[next[kind]] = next[kind], int32(id)
		next[kind]++
	}
	slices.Sort(t.Nodes)
	for i := range t.Links {
		link := &t.Links[i]
		link.A, link.B = places[link.A], places[link.B]
	}
}
