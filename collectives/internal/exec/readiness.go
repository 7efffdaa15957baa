package exec

import (
	"container/heap"

	"github.com/weftsim/weft/collectives/internal/program"
)

// slot is what a node of a graph needs to itself while it runs.
type slot uint8

const (
	gpuSlot slot = iota
	cpuSlot
	thirdSlot // of collectives, sends and all else
	noSlot
)

const noNode = -1

// readiness knows which nodes of one graph may start.
type readiness struct {
	slots   []slot  // by node
	missing []int32 // by node: the dependencies that have not ended
	// The nodes that depend on node n are those of dependents from starts[n] to starts[n+1].
	starts, dependents []int32

	ready   [noSlot + 1]nodeHeap
	running [noSlot + 1]int // above 1 in the third slot only for nodes out of turn
}

func newReadiness(job *program.Job, rank int32) readiness {
	nodes := job.Graphs.Nodes[rank]
	r := readiness{slots: make([]slot, len(nodes)), missing: make([]int32, len(nodes)), starts: make([]int32, len(nodes)+1)}
	edges := int32(0)
	for i := range nodes {
		for _, earlier := range nodes[i].After {
			r.starts[earlier]++
		}
	}
	for i, count := range r.starts { // each becomes the end of its run, which is filled backwards
		edges += count
		r.starts[i] = edges
	}
	r.dependents = make([]int32, edges)
	for i := range int32(len(nodes)) {
		n := &nodes[i]
		for _, earlier := range n.After {
			r.starts[earlier]--
			r.dependents[r.starts[earlier]] = i
		}
		if r.slots[i], r.missing[i] = slotOf(job, n, rank), int32(len(n.After)); r.missing[i] == 0 {
			heap.Push(&r.ready[r.slots[i]], i)
		}
	}
	return r
}

func slotOf(job *program.Job, n *program.Node, rank int32) slot {
	switch {
	case n.Kind == program.GPUNode:
		return gpuSlot
	case n.Kind == program.CPUNode:
		return cpuSlot
	case n.Kind == program.DelayNode || n.Kind == program.CallNode && program.Receives(&job.Calls[n.Call], rank):
		return noSlot
	default:
		return thirdSlot
	}
}

// takeNext gives its slot to the lowest ready node whose slot is free, or returns noNode.
func (r *readiness) takeNext() int32 {
	next := int32(noNode)
	for s, ready := range r.ready {
		if len(ready) > 0 && (r.running[s] == 0 || slot(s) == noSlot) && (next == noNode || ready[0] < next) {
			next = ready[0]
		}
	}
	if next != noNode {
		r.take(r.slots[next], 0)
	}
	return next
}

// take counts the node at a place in a slot's heap as running.
func (r *readiness) take(s slot, place int) {
	heap.Remove(&r.ready[s], place)
	r.running[s]++
}

func (r *readiness) end(node int32) {
	r.running[r.slots[node]]--
	for _, later := range r.dependents[r.starts[node]:r.starts[node+1]] {
		if r.missing[later]--; r.missing[later] == 0 {
			heap.Push(&r.ready[r.slots[later]], later)
		}
	}
}

// nodeHeap has the lowest node first.
type nodeHeap []int32

func (h nodeHeap) Len() int           { return len(h) }
func (h nodeHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h nodeHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *nodeHeap) Push(node any)     { *h = append(*h, node.(int32)) }

// Pop returns nothing, as a caller has seen the node before it removes it.
func (h *nodeHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
