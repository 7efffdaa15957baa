// Package partition cuts a graph into logical processes (LPs) for package
// engine, finds their look-ahead, and spreads them over workers by load.
//
// The cut depends on the graph alone, never on the number of workers: LPs take
// part in the order of simultaneous events, and so in the result.
package partition

import "github.com/weftsim/weft/engine"

// Edge joins two nodes that affect each other no sooner than Delay.
type Edge struct {
	A, B  int
	Delay engine.Time
	Keep  bool // holds both nodes in one LP, as no delay does
}

// Parts is a graph's division into LPs, numbered by their lowest nodes.
type Parts struct {
	Count int
	Of    []int32 // each node's LP
	// Lookahead is the least delay between two LPs, or engine.Never.
	Lookahead engine.Time
}

// Cut makes as many LPs of a graph as its edges allow.
func Cut(nodes int, edges []Edge) Parts {
	leaders := make(forest, nodes)
	for node := range leaders {
		leaders[node] = node
	}
	for _, edge := range edges {
		if edge.Keep || edge.Delay <= 0 {
			a, b := leaders.root(edge.A), leaders.root(edge.B)
			leaders[max(a, b)] = min(a, b)
		}
	}
	parts := Parts{Of: make([]int32, nodes), Lookahead: engine.Never}
	for node := range nodes {
		if root := leaders.root(node); root != node {
			parts.Of[node] = parts.Of[root]
			continue
		}
		parts.Of[node] = int32(parts.Count)
		parts.Count++
	}
	for _, edge := range edges {
		if parts.Of[edge.A] != parts.Of[edge.B] {
			parts.Lookahead = min(parts.Lookahead, edge.Delay)
		}
	}
	return parts
}

// forest holds each node's parent in a union-find forest.
type forest []int

func (f forest) root(node int) int {
	for f[node] != node {
		f[node] = f[f[node]]
		node = f[node]
	}
	return node
}
