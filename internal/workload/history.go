package workload

import (
	"iter"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// Steps yields the steps that a rank began by end, cut off there. A wait for a
// pipeline message comes with the instant within it from which the message had
// been sent, and any other step with its start.
//
// all holds, by ascending rank, the rank's history and those of its peers in the
// neighbouring stages.
func (p *Program) Steps(rank *collectives.History, all []collectives.History, end engine.Time) iter.Seq2[*collectives.StepTimes, engine.Time] {
	return func(yield func(*collectives.StepTimes, engine.Time) bool) {
		stageRanks := p.Job.Ranks / len(p.Job.Scripts)
		stage, nextSend := rank.Rank/stageRanks, map[int]func() (engine.Time, bool){} // by sending stage
		for _, from := range []int{stage - 1, stage + 1} {
			peer := rank.Rank + (from-stage)*stageRanks
			if at, found := slices.BinarySearchFunc(all, peer, func(h collectives.History, rank int) int { return h.Rank - rank }); found {
				var stop func()
				nextSend[from], stop = iter.Pull(p.sendTimes(&all[at], stage))
				defer stop()
			}
		}
		var cut collectives.StepTimes
		for step := range rank.Steps {
			cut = *step
			cut.End = min(step.End, end)
			sent := step.Start
			if step.Kind == collectives.Wait && p.StepLabels[stage][step.Index].Group == PP {
				sent = cut.End
				if at, found := nextSend[p.Call(step.Call).From](); found {
					sent = min(max(at, step.Start), cut.End)
				}
			}
			if !yield(&cut, sent) || step.End > end {
				return
			}
		}
	}
}

// sendTimes yields when a rank sent each of its messages to a stage, which waits
// for them in that order.
func (p *Program) sendTimes(sender *collectives.History, to int) iter.Seq[engine.Time] {
	return func(yield func(engine.Time) bool) {
		for step := range sender.Steps {
			if step.End == engine.Never {
				return
			}
			if step.Kind != collectives.Issue {
				continue
			}
			if call := p.Call(step.Call); call.Op == collectives.Transfer && call.To == to && !yield(step.End) {
				return
			}
		}
	}
}
