package report

import (
	"iter"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

// History is what some ranks did until End. Their timelines may reach further,
// as a script runs ahead of a run that is stopped.
type History struct {
	Program   *workload.Program
	Timelines []collectives.Timeline // by rank, ascending
	End       engine.Time
}

func (h History) stage(rank int) int {
	return rank / (h.Program.Job.Ranks / len(h.Program.Job.Scripts))
}

// steps yields the index and the period of each step that a rank began.
func (h History) steps(t *collectives.Timeline) iter.Seq2[int, collectives.Span] {
	return func(yield func(int, collectives.Span) bool) {
		var start engine.Time
		for i, end := range t.StepEnds {
			if !yield(i, collectives.Span{Start: start, End: min(end, h.End)}) || end > h.End {
				return
			}
			start = end
		}
	}
}

// calls yields the calls that a rank started, in the order of its script.
func (h History) calls(t *collectives.Timeline) iter.Seq2[int32, collectives.CallTimes] {
	return func(yield func(int32, collectives.CallTimes) bool) {
		for _, step := range h.Program.Job.Scripts[h.stage(t.Rank)] {
			if step.Kind != collectives.Issue {
				continue
			}
			if times, issued := t.Calls[step.Call]; issued && times.Started < h.End && !yield(step.Call, times) {
				return
			}
		}
	}
}

func (h History) call(id int32) *collectives.Call { return &h.Program.Job.Calls[id] }
