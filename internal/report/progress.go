package report

import (
	"maps"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

const (
	maxUnfinishedCalls = 16
	maxUnfinishedRanks = 8
	// maxLabelRunes bounds the name of a call or step, which holds that of its row.
	maxLabelRunes = 2 * maxNameRunes
)

// Progress says how far an incomplete run got, and what it left unfinished.
type Progress struct {
	FinishedRanks int `json:"finished_ranks"` // of the whole job
	// UnfinishedRanks are the first few of the others.
	UnfinishedRanks []int `json:"unfinished_ranks"`
	// Ranks are those of Details.Timelines.
	Ranks []RankProgress `json:"ranks"`
	// Unfinished holds calls that any rank had open, the oldest first and the
	// queued ones last. UnfinishedCalls also counts those that the list has no
	// room for.
	Unfinished      []UnfinishedCall `json:"unfinished"`
	UnfinishedCalls int              `json:"unfinished_calls"`
}

// RankProgress sets what a rank had done against its whole script.
type RankProgress struct {
	Rank         int         `json:"rank"`
	Stage        int         `json:"stage"`
	Compute      engine.Time `json:"compute_ns"`
	TotalCompute engine.Time `json:"total_compute_ns"`
	Calls        int         `json:"calls"` // that move data
	TotalCalls   int         `json:"total_calls"`
	// Doing names the step that the rank had been in from Since. It is empty if
	// the rank had finished.
	Doing string      `json:"doing"`
	Since engine.Time `json:"since_ns"`
}

// UnfinishedCall is a call as the first rank that had it open saw it.
type UnfinishedCall struct {
	Name string `json:"name"`
	CollectiveShape
	Algorithm string    `json:"algorithm"`
	Rank      int       `json:"rank"`
	State     CallState `json:"state"`
	// Since is when a running call left its queue, or when any other was issued.
	Since engine.Time `json:"since_ns"`
}

// CallState says how far an unfinished call had got.
type CallState string

// The states of an unfinished call.
const (
	CallQueued  CallState = "queued"
	CallRunning CallState = "running"
	CallIssued  CallState = "issued" // queued or running, on a rank whose history is not kept
)

// NewProgress takes the history that Details.AddTraining does.
func NewProgress(h History, run *collectives.Runtime) *Progress {
	p := &Progress{UnfinishedRanks: []int{}, Unfinished: []UnfinishedCall{}}
	listed := map[int32]bool{}
	for _, t := range drawnRanks(h.Ranks) {
		rank := RankProgress{Rank: t.Rank, Stage: h.stage(t.Rank), TotalCompute: run.ComputeTime(t.Rank)}
		rank.countCalls(&h.Program.Job)
		rank.follow(h, t, func(open *collectives.StepTimes) {
			if !listed[open.Call] {
				listed[open.Call] = true
				p.add(unfinishedCall(h, t.Rank, open.Call, open.Times))
			}
		})
		p.Ranks = append(p.Ranks, rank)
	}
	for _, rank := range p.countFinished(run.Totals(), h.End) {
		p.addOpenCalls(h, run, rank, listed)
	}
	return p
}

// countFinished returns all the other ranks.
func (p *Progress) countFinished(totals []collectives.RankTotals, end engine.Time) (unfinished []int) {
	for rank, t := range totals {
		if t.Finish > end {
			unfinished = append(unfinished, rank)
		}
	}
	p.FinishedRanks = len(totals) - len(unfinished)
	p.UnfinishedRanks = append(p.UnfinishedRanks, unfinished[:min(len(unfinished), maxUnfinishedRanks)]...)
	return unfinished
}

// addOpenCalls adds those calls of a rank that are not listed yet. They are all
// that is left of a run once the ranks with a history have got past a slow link.
func (p *Progress) addOpenCalls(h History, run *collectives.Runtime, rank int, listed map[int32]bool) {
	issued := run.OpenCalls(rank)
	maps.DeleteFunc(issued, func(id int32, at engine.Time) bool {
		return listed[id] || at > h.End || !movesData(h.Program.Call(id)) || !answersFor(h.Program.Call(id), h.stage(rank))
	})
	for _, id := range slices.Sorted(maps.Keys(issued)) {
		listed[id] = true
		call := unfinishedCall(h, rank, id, collectives.CallTimes{Issued: issued[id], Started: engine.Never, Algorithm: run.Algorithm(id)})
		call.State = CallIssued
		p.add(call)
	}
}

func movesData(call *collectives.Call) bool { return call.Bytes > 0 && ranksOf(call) > 1 }

// answersFor reports whether a call counts as open on a stage. A transfer does at
// its sender only, as a receiver asks before there is anything to move.
func answersFor(call *collectives.Call, stage int) bool {
	return call.Op != collectives.Transfer || call.From == stage
}

func (p *RankProgress) countCalls(job *collectives.Job) {
	for step, turns := range collectives.Turns(job, p.Stage) {
		if step.Kind == collectives.Issue && movesData(&job.Calls[step.Call]) {
			p.TotalCalls += turns
		}
	}
}

// follow also tells of the calls that the rank had open.
func (p *RankProgress) follow(h History, t *collectives.History, open func(*collectives.StepTimes)) {
	for step := range t.Steps {
		if step.End > h.End {
			p.Doing, p.Since = cutOff(h.Program.StepName(p.Stage, step.Index), maxLabelRunes), step.Start
		} else {
			p.Doing, p.Since = "wait for its last calls", step.End
		}
		if step.Kind == collectives.Compute {
			p.Compute += min(step.End, h.End) - step.Start
		}
		if step.End > h.End {
			break
		}
		if step.Kind != collectives.Issue {
			continue
		}
		switch call := h.Program.Call(step.Call); {
		case !movesData(call):
		case step.Times.Done <= h.End:
			p.Calls++
		case answersFor(call, p.Stage):
			open(step)
		}
	}
	if t.Finish <= h.End {
		p.Doing, p.Since = "", t.Finish
	}
}

func unfinishedCall(h History, rank int, id int32, times collectives.CallTimes) UnfinishedCall {
	u := UnfinishedCall{
		Name: cutOff(h.Program.CallName(id), maxLabelRunes), CollectiveShape: shapeOf(h.Program, id),
		Algorithm: times.Algorithm, Rank: rank, State: CallRunning, Since: times.Started,
	}
	if times.Started > h.End {
		u.State, u.Since = CallQueued, times.Issued
	}
	return u
}

func (p *Progress) add(call UnfinishedCall) {
	p.UnfinishedCalls++
	place := slices.IndexFunc(p.Unfinished, func(other UnfinishedCall) bool {
		if (call.State == CallQueued) != (other.State == CallQueued) {
			return other.State == CallQueued
		}
		return call.Since < other.Since
	})
	if place < 0 {
		place = len(p.Unfinished)
	}
	p.Unfinished = slices.Insert(p.Unfinished, place, call)
	p.Unfinished = p.Unfinished[:min(len(p.Unfinished), maxUnfinishedCalls)]
}
