package exec

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/engine"
)

// A graph runs one collective at a time, and picks it by its own times. So two ranks can
// each hold their slot with a call for which the other has none. A rank cannot tell that
// from a peer that is merely late, so nothing is done until no event is left. Then nodes
// start out of turn, beside the one in the slot.

// chooseOutOfTurn wakes the ranks that are to start a node out of turn, and reports whether
// there are any. First come the nodes whose calls other ranks have begun. Any other node
// waits until no stream does, as its start may not be needed.
func chooseOutOfTurn(e *Executor, at engine.Time) bool {
	begun, hasWaitingStream := map[int32]bool{}, false
	for id := range e.ranks {
		r := &e.ranks[id]
		for call := range r.graph.open {
			begun[call] = true
		}
		hasWaitingStream = hasWaitingStream || r.dispatcher.oldestWaiting() != nil
	}
	wake := func(wanted func(g *graph, node int32) bool) (woke bool) {
		for id := range e.ranks {
			g := e.ranks[id].graph
			for _, node := range g.ready[thirdSlot] {
				if (g.outOfTurn == noNode || node < g.outOfTurn) && wanted(g, node) {
					g.outOfTurn = node
				}
			}
			if g.outOfTurn != noNode {
				e.network.WakeAt(at, g.rank.gpu, tag.Deadlock)
				woke = true
			}
		}
		return woke
	}
	return wake(func(g *graph, node int32) bool {
		n := &g.nodes[node]
		return n.Kind == program.CallNode && begun[g.nextCall(n)]
	}) || !hasWaitingStream && wake(func(*graph, int32) bool { return true })
}

func (g *graph) startOutOfTurn() {
	node := g.outOfTurn
	g.outOfTurn = noNode
	// A rank that was woken before this one may have ended the call in its slot.
	if place := slices.Index(g.ready[thirdSlot], node); place >= 0 {
		if g.startedOutOfTurn++; g.startedOutOfTurn == 1 {
			g.firstOutOfTurn = node
		}
		g.take(thirdSlot, place)
		g.start(node)
		g.advance()
	}
}

// OutOfTurn returns, after Run, how many nodes started out of turn, and names the first
// of the lowest rank that has any.
func OutOfTurn(e *Executor) (nodes int, first string) {
	for id := range e.ranks {
		g := e.ranks[id].graph
		if g == nil || g.startedOutOfTurn == 0 {
			continue
		}
		if nodes += g.startedOutOfTurn; first == "" {
			first = e.options.NodeName(g.rank.id, g.firstOutOfTurn)
		}
	}
	return nodes, first
}
