package chakra

import (
	"cmp"
	"container/heap"
	"slices"
)

// link sorts a graph's nodes, gives each its dependencies, and refuses a cycle.
func link(g *graph, dependencies []dependency, absentControls *tally) error {
	slices.SortFunc(g.nodes, func(a, b node) int { return cmp.Compare(a.id, b.id) })
	indexOf := make(map[uint64]int32, len(g.nodes))
	for i := range g.nodes {
		indexOf[g.nodes[i].id] = int32(i)
	}
	// The dependencies of a node are consecutive, so all lists can share one array.
	lists := make([]int32, 0, len(dependencies))
	for _, d := range dependencies {
		n := &g.nodes[indexOf[d.of]]
		switch on, found := indexOf[d.on]; {
		case found:
			lists = append(lists, on)
			n.after = lists[len(lists)-len(n.after)-1:]
		case d.isControl:
			absentControls.add(g, n)
		default:
			return g.problem(n, "it has a data dependency on node %d, which the file lacks", d.on)
		}
	}
	return order(g)
}

// order fills in the graph's.
func order(g *graph) error {
	missing, dependents := make([]int, len(g.nodes)), make([][]int32, len(g.nodes))
	var ready lowestFirst
	for i := range int32(len(g.nodes)) {
		if missing[i] = len(g.nodes[i].after); missing[i] == 0 {
			heap.Push(&ready, i)
		}
		for _, earlier := range g.nodes[i].after {
			dependents[earlier] = append(dependents[earlier], i)
		}
	}
	for g.order = make([]int32, 0, len(g.nodes)); len(ready) > 0; {
		next := heap.Pop(&ready).(int32)
		g.order = append(g.order, next)
		for _, later := range dependents[next] {
			if missing[later]--; missing[later] == 0 {
				heap.Push(&ready, later)
			}
		}
	}
	if len(g.order) == len(g.nodes) {
		return nil
	}
	return cycleProblem(g, missing)
}

// cycleProblem walks back from a node that never became ready. Each such node depends
// on another, so the walk comes round.
func cycleProblem(g *graph, missing []int) error {
	at, previous := int32(slices.IndexFunc(missing, func(count int) bool { return count > 0 })), map[int32]int32{}
	for {
		if before, seen := previous[at]; seen {
			return g.problem(&g.nodes[at], "it is part of a cycle of dependencies, through node %d", g.nodes[before].id)
		}
		after := g.nodes[at].after
		previous[at] = after[slices.IndexFunc(after, func(earlier int32) bool { return missing[earlier] > 0 })]
		at = previous[at]
	}
}

// lowestFirst is a heap of indices.
type lowestFirst []int32

func (h lowestFirst) Len() int           { return len(h) }
func (h lowestFirst) Less(i, j int) bool { return h[i] < h[j] }
func (h lowestFirst) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *lowestFirst) Push(index any)    { *h = append(*h, index.(int32)) }

func (h *lowestFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
