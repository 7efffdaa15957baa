package critical

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
)

// Rank follows one rank, and belongs to its site. A nil Rank ignores what it is
// told. This file has what it hears from the rank's script.
type Rank struct {
	tracker *Tracker
	venue   *venue // of its site; other sites' ranks come here too
	graph   *Graph // nil for a rank that runs a script
	id      int32
	median  program.Speed // of its script's ranks
	excess  engine.Time   // compute beyond the median rank's
	// varies is set under jitter, and isAlone then too if the rank is its stage's only one.
	varies, isAlone bool

	script mark // at the script's clock
	// cause is the last issue or end of a stream, which is what starts streams.
	cause    mark
	divided  []dividedCall
	updating []update // as the script's own list
	hosted   setTimes
	incoming transfers
	// hasCompared says that, in a rehearsal, a mark has depended on those of two members.
	hasCompared bool
}

// update is a call whose streams have ended, with the mark at which it is done.
type update struct {
	mark
	call int32
}

// Pass follows a Compute or Idle step that took so long.
func (r *Rank) Pass(step program.Step, took engine.Time) {
	if r == nil {
		return
	}
	m := &r.script
	usual, excess := r.divide(took, program.SteadyLength(step, r.median))
	m.at += took
	m.compute += took - excess
	m.straggler += excess
	m.progress += usual
	r.excess += excess
}

// divide returns how far some compute takes a rank in its stage's time, and its excess.
func (r *Rank) divide(took, steadyMedian engine.Time) (usual, excess engine.Time) {
	switch {
	case !r.varies:
		return steadyMedian, max(took-steadyMedian, 0)
	case r.isAlone:
		return took, 0
	}
	return steadyMedian, took - steadyMedian
}

// Interfere follows the time that a call has taken from the compute beside it.
func (r *Rank) Interfere(call int32, took engine.Time) {
	if r == nil {
		return
	}
	t, m := r.tracker, &r.script
	if r.id == 0 {
		t.rank0.told = max(t.rank0.told, m.at)
		t.rank0.tell(call, m.at+took)
	}
	m.turnTo(t.accounts.Of(program.CallIndex(&t.schedule.Job, call)), t.accounts.Count)
	m.communicate(m.at + took)
}

// Issue comes before a call's streams are queued.
func (r *Rank) Issue() {
	if r != nil {
		r.cause = r.script
	}
}

// Signal comes before the script sends the signal of a phase.
func (r *Rank) Signal(phase schedule.Instance) {
	if r != nil {
		r.meet(phase, &start{r.script, r.id})
	}
}

// Block tells that the script waits for a call whose streams have not all ended.
func (r *Rank) Block(call int32) {
	if r != nil && r.id == 0 {
		r.tracker.rank0.block(call, r.script.at)
	}
}

// Wait follows a Wait step that is over.
func (r *Rank) Wait(call int32) {
	if r == nil {
		return
	}
	for i := range r.updating {
		if r.updating[i].call == call {
			r.await(&r.updating[i])
		}
	}
}

// Finish follows the wait for all calls at the end of the script.
func (r *Rank) Finish() {
	if r == nil {
		return
	}
	for i := range r.updating {
		r.await(&r.updating[i])
	}
}

func (r *Rank) await(u *update) {
	if r.id == 0 {
		r.tracker.rank0.resume(u, r.script.at, program.CallOf(&r.tracker.schedule.Job, u.call).Op)
	}
	if u.at > r.script.at {
		m := u.mark
		if m.resume(&r.script) && m.origin != r.script.origin {
			r.hasCompared = true
		}
		r.script = m
	}
}

// update keeps the mark of a call whose last stream has just ended.
func (r *Rank) update(call int32) {
	u := update{r.cause, call}
	now := u.at
	u.communicate(now + program.CallOf(&r.tracker.schedule.Job, call).UpdateDelay)
	r.updating = append(slices.DeleteFunc(r.updating, func(u update) bool { return u.at < now }), u)
}
