package exec

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/invariant"
	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/tag"
)

// checkNothingIsLeft is for the end of a run in which every rank finished.
func (e *Executor) checkNothingIsLeft() {
	for _, s := range e.shards {
		invariant.Check(s.streams.Size() == 0, "%d streams are left", s.streams.Size())
		invariant.Check(s.pendingReceives == 0, "%d receives count as pending", s.pendingReceives)
		invariant.Check(s.barrier == nil || len(s.barrier.arrived) == 0, "streams are left at the barrier")
		s.receives.Posted(func(key match.Key, _ int64, _ *block) {
			invariant.Check(false, "the receive %+v is still posted", key)
		})
	}
	unwanted := map[*rank]int{}
	for _, s := range e.shards {
		s.receives.Early(func(key match.Key, bytes int64) {
			r := s.rankOn(key.To)
			invariant.Check(r != nil && !e.issues(r, tag.Phase(key.Tag)), "%d early bytes of %+v are left", bytes, key)
			unwanted[r]++
		})
	}
	for id := range e.ranks {
		r := &e.ranks[id]
		invariant.Check(len(r.script.open) == 0, "rank %d has %d open calls", id, len(r.script.open))
		invariant.Check(r.gathers == 0, "rank %d has %d gathers", id, r.gathers)
		invariant.Check(r.earlyMessages == unwanted[r], "rank %d counts %d early messages, and has %d", id, r.earlyMessages, unwanted[r])
		invariant.Check(r.streams.streams == [len(r.streams.streams)]*stream{}, "rank %d has a stream in its cache", id)
		for _, q := range r.dispatcher.queues {
			invariant.Check(len(q.running)+len(q.waiting) == 0, "rank %d has a stream in a queue", id)
		}
		for _, c := range r.dispatcher.claims {
			invariant.Check(!e.issues(r, c.phase), "rank %d has a claim on phase %d", id, c.phase)
		}
	}
}

// issues reports whether a rank's script issues the call of a phase. A job may
// send to a rank whose script does not, and then that data rightly stays.
func (e *Executor) issues(r *rank, phase uint32) bool {
	s := e.schedule
	for step := range program.Steps(&s.Job, program.ScriptOf(&s.Job, r.id)) {
		if step.Kind != program.Issue {
			continue
		}
		call, idShift := s.Issue(step.Call)
		if slices.ContainsFunc(call.Chunks, func(first uint32) bool { return phase-(first+idShift) <= uint32(s.Phases[first].Later) }) {
			return true
		}
	}
	return false
}
