package chakra

import (
	"cmp"
	"container/heap"
	"slices"
)

const repeatedID = "another node has the same id"

// controlFlaws counts what is wrong with the control dependencies of a trace.
type controlFlaws struct{ absent, cyclicFiles tally }

// link sorts a graph's nodes, gives each its dependencies, and refuses a cycle.
//
// Control dependencies on absent nodes mark a file from the time when Chakra's feeder
// followed only the others. Nothing checked them then, and a node may even have one on
// itself. If they make a cycle, the file is read as that feeder read it.
func link(g *graph, dependencies []dependency, flaws *controlFlaws) error {
	ids := make([]uint64, len(g.nodes)) // by place in the file
	for place := range ids {
		ids[place] = g.nodes[place].id
	}
	// The copy drops the spare room of a slice that has grown.
	g.nodes = slices.Clone(g.nodes)
	slices.SortFunc(g.nodes, func(a, b node) int { return cmp.Compare(a.id, b.id) })
	for i := 1; i < len(g.nodes); i++ {
		if g.nodes[i].id == g.nodes[i-1].id {
			return g.problem(&g.nodes[i], repeatedID)
		}
	}
	before := flaws.absent.count
	if err := attach(g, ids, dependencies, &flaws.absent); err != nil {
		return err
	}
	onCycle, through := order(g)
	if onCycle != nil && flaws.absent.count > before {
		flaws.cyclicFiles.add(g, onCycle)
		if err := attach(g, ids, slices.DeleteFunc(dependencies, func(d dependency) bool { return d.isControl }), nil); err != nil {
			return err
		}
		onCycle, through = order(g)
	}
	if onCycle != nil {
		return g.problem(onCycle, "it is part of a cycle of dependencies, through node %d", through.id)
	}
	return nil
}

func attach(g *graph, ids []uint64, dependencies []dependency, absentControls *tally) error {
	indexOf := make(map[uint64]int32, len(g.nodes))
	for i := range g.nodes {
		indexOf[g.nodes[i].id], g.nodes[i].after = int32(i), nil
	}
	// The dependencies of a node are consecutive, so all lists can share one array.
	lists := make([]int32, 0, len(dependencies))
	var n *node
	for i, d := range dependencies {
		if i == 0 || d.of != dependencies[i-1].of {
			n = &g.nodes[indexOf[ids[d.of]]]
		}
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
	return nil
}

// order fills in the graph's, or returns a node on a cycle and the one there that it depends on.
func order(g *graph) (onCycle, through *node) {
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
		return nil, nil
	}
	return findCycle(g, missing)
}

// findCycle walks back from a node that never became ready. Each such node depends
// on another, so the walk comes round.
func findCycle(g *graph, missing []int) (onCycle, through *node) {
	at, previous := int32(slices.IndexFunc(missing, func(count int) bool { return count > 0 })), map[int32]int32{}
	for {
		if before, seen := previous[at]; seen {
			return &g.nodes[at], &g.nodes[before]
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
