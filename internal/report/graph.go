package report

import (
	"iter"
	"maps"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/chakra"
	"github.com/weftsim/weft/internal/workload"
)

// Compute is the activity of a graph's GPU, which knows no forward and backward.
const Compute = "compute"

// NewGraphAccounts returns the accounts of one run of a trace. The last is for the
// communication that takes its recorded time.
func NewGraphAccounts(p *chakra.Program) *Accounts {
	a := NewAccounts(&workload.Program{Job: p.Job, CallLabels: p.CallLabels})
	a.shapes, a.groups = append(a.shapes, CollectiveShape{Op: "unsimulated", Group: workload.Recorded.String()}), append(a.groups, workload.Recorded)
	a.waitsByAccount = append(a.waitsByAccount, 0)
	return a
}

// Graphs is what the ranks of a Chakra trace did until End.
type Graphs struct {
	Program  *chakra.Program
	Run      *collectives.Runtime
	Accounts *Accounts
	End      engine.Time
	GPUs     []int32 // by rank, for one of several jobs
}

// lane is a kind of node. A moment goes to the first lane in which a node runs.
type lane int

const (
	gpuLane        lane = iota
	collectiveLane      // with sends
	cpuLane
	receiveLane
	lanes
)

// nodeRun is a node that a rank has begun.
type nodeRun struct {
	collectives.StepTimes
	lane  lane
	group workload.GroupKind // NoGroup on the GPU
}

// runs yields a rank's nodes in the order of their starts, cut off at End.
func (g Graphs) runs(rank int) iter.Seq[nodeRun] {
	return func(yield func(nodeRun) bool) {
		for step := range g.Run.History(rank).Steps {
			r := nodeRun{*step, collectiveLane, workload.Recorded}
			r.End = max(r.Start, min(r.End, g.End))
			switch g.Program.Job.Graphs.Nodes[rank][step.Index].Kind {
			case collectives.GPUNode:
				r.lane, r.group = gpuLane, workload.NoGroup
			case collectives.CPUNode:
				r.lane, r.group = cpuLane, workload.CPU
			case collectives.DelayNode:
				r.lane = receiveLane
			case collectives.CallNode:
				if r.group = g.Program.CallLabels[step.Call].Group; g.Program.Receives(rank, step.Call) {
					r.lane = receiveLane
				}
			}
			if !yield(r) {
				return
			}
		}
	}
}

// moments divides a rank's time among its nodes.
func (g Graphs) moments(rank int) iter.Seq2[*nodeRun, collectives.Span] {
	return func(yield func(*nodeRun, collectives.Span) bool) {
		var byLane [lanes][]nodeRun
		for r := range g.runs(rank) {
			byLane[r.lane] = append(byLane[r.lane], r)
		}
		for span := (collectives.Span{}); span.End != engine.Never; {
			var running *nodeRun
			span = collectives.Span{Start: span.End, End: engine.Never}
			for l := 0; l < len(byLane) && running == nil; l++ {
				for len(byLane[l]) > 0 && byLane[l][0].End <= span.Start {
					byLane[l] = byLane[l][1:]
				}
				if len(byLane[l]) == 0 {
					continue
				} else if next := &byLane[l][0]; next.Start <= span.Start {
					running, span.End = next, min(span.End, next.End)
				} else {
					span.End = min(span.End, next.Start)
				}
			}
			if running != nil && !yield(running, span) {
				return
			}
		}
	}
}

// Summarise fills in what a summary says of the work. As in ASTRA-sim, all of rank 0's
// time but its GPU's compute counts as exposed.
func (g Graphs) Summarise(s *Summary) {
	if s.TraceNodes = new(g.Program.Nodes()); s.Complete {
		s.CriticalPath = g.Accounts.CriticalPath(g.Run.CriticalPath())
	}
	s.Account = workload.Account{
		Layout: workload.Layout{TP: 1, DP: s.GPUs, EP: 1, PP: 1}, Passes: 1, Layers: []workload.LayerAccount{},
		Rank0Finish: min(g.Run.Totals()[0].Finish, g.End),
	}
	for r, span := range g.moments(0) {
		if r.lane == gpuLane {
			s.Compute += span.End - span.Start
		} else {
			s.ExposedBy.Add(r.group, span.End-span.Start)
		}
	}
	s.Step, s.Exposed = s.Rank0Finish, s.Rank0Finish-s.Compute
}

// Detail draws the timelines of the given ranks, of which the first is 0.
func (g Graphs) Detail(d *Details, summary *Summary, ranks []int) {
	d.Layers = g.nameTotals()
	c := canvas{end: g.End, activities: map[string]*columns{}}
	for _, rank := range ranks {
		for r, span := range g.moments(rank) {
			if r.lane == gpuLane {
				c.paint(Compute, span)
			} else {
				c.paint(r.group.String(), span)
			}
		}
		paintUnion(&c, g.Run.History(rank).Busy)
		d.Timelines = append(d.Timelines, Timeline{Rank: rank, Percent: c.takePercent()})
	}
	if d.Collectives = g.Accounts.collectiveTotals(g.Run, summary.Complete); summary.Complete {
		d.Ranks = rankDetails(g.Run.Totals())
	}
}

// nameTotals sums rank 0's time by the names of its nodes, and its waits by account.
func (g Graphs) nameTotals() []LayerTotal {
	byName := map[string]LayerTotal{}
	add := func(r *nodeRun, rows int, compute, exposed engine.Time) {
		name := g.Program.Name(0, r.Index)
		t := byName[name]
		byName[name] = LayerTotal{name, t.Rows + rows, t.Compute + compute, t.Exposed + exposed}
	}
	for r := range g.runs(0) {
		add(&r, 1, 0, 0)
	}
	clear(g.Accounts.waitsByAccount)
	for r, span := range g.moments(0) {
		if took := span.End - span.Start; r.Kind == collectives.Compute {
			add(r, 0, took, 0)
		} else if add(r, 0, 0, took); r.Kind == collectives.Issue {
			g.Accounts.waitsByAccount[g.Accounts.of(r.Call)] += took
		}
	}
	var totals []LayerTotal
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		totals = append(totals, byName[name])
	}
	return longestLayers(totals)
}
