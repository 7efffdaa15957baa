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
		stages := len(p.Job.Scripts)
		stageRanks := p.Job.Ranks / stages
		stage, nextSend := rank.Rank/stageRanks, map[Phase]func() (engine.Time, bool){}
		// An interleaved pipeline goes on from the last stage to the first.
		for phase, from := range map[Phase]int{Forward: (stage + stages - 1) % stages, InputGradient: (stage + 1) % stages} {
			peer := rank.Rank + (from-stage)*stageRanks
			if at, found := slices.BinarySearchFunc(all, peer, func(h collectives.History, rank int) int { return h.Rank - rank }); found && from != stage {
				var stop func()
				nextSend[phase], stop = iter.Pull(p.sendTimes(&all[at], stage, phase))
				defer stop()
			}
		}
		var cut collectives.StepTimes
		for step := range rank.Steps {
			cut = *step
			cut.End = min(step.End, end)
			sent := step.Start
			if label := &p.StepLabels[stage][step.Index]; step.Kind == collectives.Wait && label.Group == PP && p.Call(step.Call).To == stage {
				sent = cut.End
				if at, found := nextSend[label.Phase](); found {
					sent = min(max(at, step.Start), cut.End)
				}
			}
			if !yield(&cut, sent) || step.End > end {
				return
			}
		}
	}
}

// sendTimes yields when a rank sent each of its messages of a phase to a stage, which waits
// for them in that order.
func (p *Program) sendTimes(sender *collectives.History, to int, phase Phase) iter.Seq[engine.Time] {
	return func(yield func(engine.Time) bool) {
		for step := range sender.Steps {
			if step.End == engine.Never {
				return
			}
			if step.Kind != collectives.Issue {
				continue
			}
			if call := p.Call(step.Call); call.Op == collectives.Transfer && call.To == to && p.CallLabels[p.CallIndex(step.Call)].Phase == phase && !yield(step.End) {
				return
			}
		}
	}
}
