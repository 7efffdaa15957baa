package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

const (
	maxUnfinishedCalls = 16
	// maxLabelRunes bounds the name of a call or step, which holds that of its row.
	maxLabelRunes = 2 * maxNameRunes
)

// Progress says how far an incomplete run got, and what it left unfinished.
type Progress struct {
	FinishedRanks int `json:"finished_ranks"` // of the whole job
	// Ranks are those of Details.Timelines.
	Ranks []RankProgress `json:"ranks"`
	// Unfinished holds calls that those ranks had issued: the running ones, then
	// the queued ones, the oldest first. UnfinishedCalls also counts those that
	// the list has no room for.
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
	Algorithm string `json:"algorithm"`
	Rank      int    `json:"rank"`
	Queued    bool   `json:"queued"`
	// Since is when the call left its queue or, if it had not, when it was issued.
	Since engine.Time `json:"since_ns"`
}

// NewProgress takes the history that NewDetails does, and the factors on the
// ranks' compute times.
func NewProgress(h History, totals []collectives.RankTotals, slowdowns map[int]float64) *Progress {
	p := &Progress{Unfinished: []UnfinishedCall{}}
	for _, t := range totals {
		if t.Finish <= h.End {
			p.FinishedRanks++
		}
	}
	listed := map[int32]bool{}
	for _, t := range drawnRanks(h.Timelines) {
		rank, open := progressOf(h, t, cmp.Or(slowdowns[t.Rank], 1))
		p.Ranks = append(p.Ranks, rank)
		for _, id := range open {
			if !listed[id] {
				listed[id] = true
				p.add(unfinishedCall(h, t, id))
			}
		}
	}
	return p
}

// progressOf also returns the calls that the rank had open. A transfer counts
// as open at its sender only, as a receiver asks before there is anything to move.
func progressOf(h History, t *collectives.Timeline, slowdown float64) (p RankProgress, open []int32) {
	p = RankProgress{Rank: t.Rank, Stage: h.stage(t.Rank)}
	script := h.Program.Job.Scripts[p.Stage]
	for _, step := range script {
		if step.Kind == collectives.Compute {
			p.TotalCompute += engine.Time(float64(step.Duration) * slowdown)
		}
		if step.Kind != collectives.Issue {
			continue
		}
		call := &h.Program.Job.Calls[step.Call]
		if call.Bytes == 0 || ranksOf(call) == 1 {
			continue
		}
		p.TotalCalls++
		switch times, issued := t.Calls[step.Call]; {
		case !issued || times.Issued > h.End:
		case times.Done <= h.End:
			p.Calls++
		case call.Op != collectives.Transfer || call.From == p.Stage:
			open = append(open, step.Call)
		}
	}
	current := 0
	for i, span := range h.steps(t) {
		if current, p.Since = i, span.Start; script[i].Kind == collectives.Compute {
			p.Compute += span.End - span.Start
		}
	}
	switch {
	case t.Finish <= h.End:
		p.Since = t.Finish
	case len(script) == 0:
	case t.StepEnds[current] > h.End:
		p.Doing = fmt.Sprintf("%.*s", maxLabelRunes, h.Program.StepName(p.Stage, current))
	default:
		p.Doing, p.Since = "wait for its last calls", t.StepEnds[current]
	}
	return p, open
}

func unfinishedCall(h History, t *collectives.Timeline, id int32) UnfinishedCall {
	call, times := &h.Program.Job.Calls[id], t.Calls[id]
	u := UnfinishedCall{
		Name:            fmt.Sprintf("%.*s", maxLabelRunes, h.Program.CallName(id)),
		CollectiveShape: CollectiveShape{call.Op.String(), h.Program.GroupName(id), ranksOf(call), call.Bytes},
		Algorithm:       times.Algorithm, Rank: t.Rank, Since: times.Started,
	}
	if times.Started > h.End {
		u.Queued, u.Since = true, times.Issued
	}
	return u
}

func (p *Progress) add(call UnfinishedCall) {
	p.UnfinishedCalls++
	place := slices.IndexFunc(p.Unfinished, func(other UnfinishedCall) bool {
		if call.Queued != other.Queued {
			return other.Queued
		}
		return call.Since < other.Since
	})
	if place < 0 {
		place = len(p.Unfinished)
	}
	p.Unfinished = slices.Insert(p.Unfinished, place, call)
	p.Unfinished = p.Unfinished[:min(len(p.Unfinished), maxUnfinishedCalls)]
}
