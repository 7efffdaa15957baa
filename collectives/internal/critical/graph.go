package critical

import (
	"math"
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/engine"
)

// Graph follows the nodes of one rank, and belongs to its site. A nil Graph ignores
// what it is told.
//
// A node starts because another has just ended, and frees either it or its slot. So
// Rank.script is the mark of the last node to end, and only a running node needs its own.
// Progress counts the GPU's compute, which is what hides communication.
type Graph struct {
	rank     *Rank
	slowdown float64
	// usualShare is the steady compute of its stage's median rank over its own, and at most 1.
	usualShare float64

	computed     engine.Time // the progress of the GPU's nodes that have ended
	runningSince engine.Time // of the GPU's node, or engine.Never
	runningGain  engine.Time // the progress that it will have made at its end
	// beforeCollective is the progress at the last issue of one. The member that starts
	// last may have computed less, and the difference hides nothing.
	beforeCollective engine.Time
}

// Node is what a node that issues no flow keeps while it runs.
type Node struct{ start mark }

// followGraphs takes ranks whose nodes are of the same kinds in the same order for a stage.
func followGraphs(t *Tracker) {
	job := &t.schedule.Job
	totals, stages := make([]engine.Time, job.Ranks), map[string][]int{}
	var kinds []byte
	for rank, nodes := range job.Graphs.Nodes {
		slowdown := program.SpeedOf(job, int32(rank)).Slowdown
		kinds = kinds[:0]
		for i := range nodes {
			if kinds = append(kinds, byte(nodes[i].Kind)); program.Computes(&nodes[i]) {
				totals[rank] += program.SteadyNodeLength(&nodes[i], slowdown)
			}
		}
		stages[string(kinds)] = append(stages[string(kinds)], rank)
	}
	for _, ranks := range stages {
		if job.Jitter > 0 {
			followStage(t, ranks)
		}
		median := medianOf(ranks, func(rank int) engine.Time { return totals[rank] })
		for _, rank := range ranks {
			g := &Graph{rank: &t.ranks[rank], slowdown: program.SpeedOf(job, int32(rank)).Slowdown, usualShare: 1, runningSince: engine.Never}
			if totals[rank] > median {
				g.usualShare = float64(median) / float64(totals[rank])
			}
			t.ranks[rank].graph = g
		}
	}
}

// GraphOf returns the follower of a rank's graph, and nil for a nil rank.
func GraphOf(r *Rank) *Graph {
	if r == nil {
		return nil
	}
	return r.graph
}

// usual returns how long the median rank would have computed.
func (g *Graph) usual(took engine.Time) engine.Time {
	if g.usualShare == 1 {
		return took
	}
	return min(took, engine.Time(math.Round(float64(took)*g.usualShare)))
}

func (g *Graph) divide(n *program.Node, took engine.Time) (usual, excess engine.Time) {
	return g.rank.divide(took, g.usual(program.SteadyNodeLength(n, g.slowdown)))
}

// catchUp counts the part of the GPU's node that has run.
func (g *Graph) catchUp(now engine.Time) {
	g.rank.script.progress = g.computed + min(g.usual(max(now-g.runningSince, 0)), g.runningGain)
}

// Begin comes as a node that issues no flow starts.
func (g *Graph) Begin(n *program.Node, now, length engine.Time) Node {
	if g == nil {
		return Node{}
	}
	if g.catchUp(now); n.Kind == program.GPUNode {
		g.runningSince = now
		g.runningGain, _ = g.divide(n, length)
	}
	return Node{g.rank.script}
}

// End comes as such a node ends, before anything that this starts.
func (g *Graph) End(n *program.Node, begun Node, now engine.Time) {
	if g == nil {
		return
	}
	r, m := g.rank, begun.start
	if program.Computes(n) {
		usual, excess := g.divide(n, now-m.at)
		m.at, m.compute, m.straggler, r.excess = now, m.compute+usual, m.straggler+excess, r.excess+excess
		if n.Kind == program.GPUNode {
			g.computed, g.runningSince = g.computed+usual, engine.Never
		}
	} else if now > m.at {
		accounts := &r.tracker.accounts
		g.catchUp(now)
		m.turnTo(accounts.Of(program.NoCall), accounts.Count)
		m.communicate(now)
		m.hide(r.script.progress)
	}
	r.script = m
}

// Issue comes before the rank's Issue.
func (g *Graph) Issue(call *program.Call, now engine.Time) {
	if g == nil {
		return
	}
	if g.catchUp(now); call.Op != program.Transfer {
		g.beforeCollective = g.rank.script.progress
	}
}

// EndCall comes once a call's last stream has left, before anything that this starts.
func (g *Graph) EndCall(call int32) {
	if g == nil {
		return
	}
	r := g.rank
	i := slices.IndexFunc(r.updating, func(u update) bool { return u.call == call })
	r.script = r.updating[i].mark
	r.updating = slices.Delete(r.updating, i, i+1)
}
