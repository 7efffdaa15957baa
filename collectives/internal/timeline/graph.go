package timeline

import (
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/engine"
)

// BeginNode returns a node of a graph as a step that has begun and not ended. The
// call is the one that a CallNode has issued.
func BeginNode(n *program.Node, index, call int32, algorithm string, at engine.Time) StepTimes {
	s := StepTimes{
		Step: program.Step{Kind: program.Idle, Duration: n.Duration}, Index: int(index),
		Span: Span{at, engine.Never}, Times: CallTimes{engine.Never, engine.Never, engine.Never, ""},
	}
	if program.Computes(n) {
		s.Kind = program.Compute
	} else if n.Kind == program.CallNode {
		s.Step, s.Times = program.Step{Kind: program.Issue, Call: call}, CallTimes{at, at, engine.Never, algorithm}
	}
	return s
}

// EndNode ends a step of BeginNode.
func EndNode(s *StepTimes, at engine.Time) {
	if s.End = at; s.Kind == program.Issue {
		s.Times.Done = at
	}
}

// ReadGraph returns the history of a rank that has stopped running, with the nodes
// that it began as its steps.
func ReadGraph(r *Recorder, rank int32, nodes []StepTimes) History {
	h := History{Rank: int(rank), Finish: r.finish, Steps: func(yield func(*StepTimes) bool) {
		for _, step := range nodes {
			if !yield(&step) {
				return
			}
		}
	}}
	for _, queue := range r.busy {
		h.Busy = append(h.Busy, queue.spans)
	}
	return h
}
