package collectives_test

import (
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// graphTrial has ranks 1, 2 and 11 of 16 make two alike calls, and the others do nothing.
func graphTrial(t *testing.T) trial {
	tr := railTrial(t, "-g 16")
	call := collectives.Call{Op: collectives.AllReduce, Bytes: 30_000, Group: collectives.Listed([]int32{11, 1, 2})}
	graphs := &collectives.Graphs{Nodes: make([][]collectives.Node, 16), NextAlike: []int32{1, 0}}
	for _, rank := range []int{1, 2, 11} {
		graphs.Nodes[rank] = []collectives.Node{
			{Kind: collectives.CallNode, After: []int32{2}}, {Kind: collectives.CallNode}, {Kind: collectives.GPUNode, Duration: engine.Millisecond},
		}
	}
	tr.job.Calls, tr.job.Scripts, tr.job.Graphs = []collectives.Call{call, call}, make([][]collectives.Step, 1), graphs
	return tr
}

func TestAGraphIssuesASeriesInOrderOnAListedGroup(t *testing.T) {
	r := graphTrial(t).finish(t)
	if calls := r.Timelines[11].Calls; calls[0].Issued != 0 || calls[1].Issued != engine.Millisecond || r.Timelines[11].Finish != calls[1].Done || r.Timelines[0].Finish != 0 {
		t.Errorf("got %+v", r.Timelines[11])
	}
	if want := int64(2 * 4 * 30_000); r.Counters.Bytes != want || r.volume.Bytes != float64(want) {
		t.Errorf("sent %d bytes and estimated %g, want %d", r.Counters.Bytes, r.volume.Bytes, want)
	}
	for _, f := range r.Flows {
		if ends := 1<<f.From | 1<<f.To; ends&^(1<<1|1<<2|1<<11) != 0 {
			t.Errorf("a flow went from %d to %d", f.From, f.To)
		}
	}
}

func TestGraphsThatCannotRunAreRefusedOrStall(t *testing.T) {
	for want, change := range map[string]func(*collectives.Job){
		"no steps or rounds":              func(j *collectives.Job) { j.Scripts[0] = []collectives.Step{issue(0)} },
		"only a job with graphs":          func(j *collectives.Job) { j.Graphs = nil },
		"one for each rank":               func(j *collectives.Job) { j.Graphs.NextAlike = nil },
		"lists rank 1 twice":              func(j *collectives.Job) { j.Calls[0].Group = collectives.Listed([]int32{1, 1}) },
		"not a list of ranks from 0":      func(j *collectives.Job) { j.Calls[0].Group = collectives.Listed([]int32{1, 16}) },
		"needs a listed group":            func(j *collectives.Job) { j.Calls[1].Group = consecutive(16) },
		"cannot follow it in a series":    func(j *collectives.Job) { j.Graphs.NextAlike[1] = 1 },
		"dependency outside its graph":    func(j *collectives.Job) { j.Graphs.Nodes[2][0].After[0] = 3 },
		"rank 0: node 0 names call 0":     func(j *collectives.Job) { j.Graphs.Nodes[0] = j.Graphs.Nodes[1] },
		"rank 2: node 1 names call 1":     func(j *collectives.Job) { j.Graphs.Nodes[2][1].Call = 1 },
		"2 of the 3 ranks in its group":   func(j *collectives.Job) { j.Graphs.Nodes[2][1].Kind = collectives.CPUNode },
		"nodes that depend on each other": func(j *collectives.Job) { j.Graphs.Nodes[2][2].After = []int32{0} },
	} {
		tr := graphTrial(t)
		change(&tr.job)
		var got string
		if _, runtime, _, err := tr.prepare(t); err != nil {
			got = err.Error()
		} else {
			got = tr.run(runtime, engine.Never).Failure
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}
