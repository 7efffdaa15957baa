package report

import (
	"maps"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// Progress is NewProgress for a trace, and takes the ranks that Detail does.
func (g Graphs) Progress(ranks []int) *Progress {
	p, totals := &Progress{UnfinishedRanks: []int{}, Unfinished: []UnfinishedCall{}}, g.Run.Totals()
	for _, rank := range ranks {
		p.Ranks = append(p.Ranks, g.rankProgress(rank, totals[rank].Finish))
	}
	listed := map[int32]bool{}
	for _, rank := range p.countFinished(totals, g.End) {
		issued := g.Run.OpenCalls(rank)
		for _, id := range slices.Sorted(maps.Keys(issued)) {
			if listed[id] || g.Program.Receives(rank, id) { // which asks before there is anything to move
				continue
			}
			listed[id] = true
			p.add(UnfinishedCall{
				Name: cutOff(g.Program.CallName(id), maxLabelRunes), CollectiveShape: shapeOf(g.Accounts.program, id),
				Algorithm: g.Run.Algorithm(id), Rank: rank, State: CallRunning, Since: issued[id],
			})
		}
	}
	return p
}

// rankProgress has the rank doing the last to start of the nodes that have not ended.
func (g Graphs) rankProgress(rank int, finish engine.Time) RankProgress {
	p, job := RankProgress{Rank: rank, TotalCompute: g.Run.ComputeTime(rank), Since: min(finish, g.End)}, &g.Program.Job
	for _, n := range job.Graphs.Nodes[rank] {
		if n.Kind == collectives.CallNode && movesData(&job.Calls[n.Call]) {
			p.TotalCalls++
		}
	}
	if finish > g.End {
		p.Doing = "its start"
	}
	for step := range g.Run.History(rank).Steps {
		if job.Graphs.Nodes[rank][step.Index].Kind == collectives.GPUNode {
			p.Compute += max(min(step.End, g.End)-step.Start, 0)
		}
		if step.End > g.End {
			p.Doing, p.Since = cutOff(g.Program.Label(rank, step.Index), maxLabelRunes), step.Start
		} else if step.Kind == collectives.Issue && movesData(&job.Calls[step.Call]) {
			p.Calls++
		}
	}
	return p
}
