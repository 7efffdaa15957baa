package topology

import (
	"errors"
	"slices"
)

// NodesByID returns the inverse of a topology's IDs, or nil if it has none.
func NodesByID(t *Topology) ([]int32, error) {
	if t.IDs == nil {
		return nil, nil
	}
	nodes := slices.Repeat([]int32{-1}, len(t.Nodes))
	for node, id := range t.IDs {
		if id >= 0 && int(id) < len(nodes) {
			nodes[id] = int32(node)
		}
	}
	if len(t.IDs) != len(nodes) || slices.Contains(nodes, -1) {
		return nil, errors.New("a topology's IDs must hold each number from 0 to the last node once")
	}
	return nodes, nil
}
