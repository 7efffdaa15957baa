package exec

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/invariant"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Values of script.blockedOn besides a call.
const (
	notBlocked int32 = -1 - iota
	allCalls
)

// script runs one rank's steps. It keeps its own clock and runs ahead of
// simulated time through compute steps, so that it sleeps only before a call.
type script struct {
	rank      *rank
	next      program.Cursor
	clock     engine.Time // at which the next step begins
	blockedOn int32
	speed     program.Speed
	restless  bool // no step makes it sleep: see naps

	open     map[int32]openCall // by number, those whose flows have not finished
	updating []update           // calls in their update delay, and some past it
	debts    []debt             // of the calls that interfere, and have yet to be waited for
	lastDone engine.Time
	pacedAt  engine.Time // the end of the last Pace
	priority int         // of the next call

	totals RankTotals
}

type openCall struct {
	issued engine.Time
	chunks int // unfinished
}

type update struct {
	call int32
	done engine.Time
}

type debt struct {
	call int32
	time engine.Time
}

// call returns the call that has a number.
func (s *script) call(id int32) *program.Call { return program.CallOf(&s.rank.shard.schedule.Job, id) }

// resume runs the script until it has to sleep or wait, or ends.
func (s *script) resume() {
	s.blockedOn = notBlocked
	for ran := 0; !s.next.Done(); ran++ {
		if ran >= stepsPerNap && s.naps() {
			return
		}
		step := s.next.Step()
		switch step.Kind {
		case program.Compute:
			s.totals.Compute += s.pass(step, program.Length(&s.next, s.speed))
		case program.Idle:
			s.pass(step, program.Length(&s.next, s.speed))
		case program.Pace:
			rest := max(0, s.pacedAt+step.Duration-s.clock)
			s.totals.Compute += s.pass(program.Step{Kind: program.Idle, Duration: rest}, rest)
			s.pacedAt = s.clock
		case program.Issue:
			if !s.issueAhead(step.Call) {
				if s.sleeps() {
					return
				}
				if replayer := s.rank.shard.replayer; replayer != nil && replayer.ReplayStretch(s.rank.id) {
					continue
				}
				s.endStep(step) // first, as a replay looks at the steps to come
				s.issue(step.Call)
				continue
			}
		case program.Wait:
			if _, open := s.open[step.Call]; open {
				s.blockedOn = step.Call
				s.rank.path.Block(step.Call)
				return
			}
			if len(s.debts) > 0 {
				s.pay(step.Call)
			}
			s.clock = max(s.clock, s.doneAt(step.Call))
			s.rank.path.Wait(step.Call)
		}
		s.endStep(step)
	}
	s.finish()
}

func (s *script) pass(step program.Step, took engine.Time) engine.Time {
	s.clock += took
	s.rank.path.Pass(step, took)
	return took
}

// pay adds the time that a call has taken from the compute beside it.
func (s *script) pay(call int32) {
	s.debts = slices.DeleteFunc(s.debts, func(d debt) bool {
		if d.call == call {
			s.clock += d.time
			s.rank.path.Interfere(call, d.time)
		}
		return d.call == call
	})
}

func (s *script) endStep(step program.Step) {
	s.rank.timeline.EndStep(step.Kind, s.clock)
	s.next.Next()
}

const stepsPerNap = 1 << 14

// isRestless reports whether a script needs no flow, and waits for no signal.
func isRestless(job *program.Job, script int) bool {
	first := int32(script * program.RanksPerScript(job))
	return !slices.ContainsFunc(job.Scripts[script], func(step program.Step) bool {
		return step.Kind == program.Issue && !program.IsDoneAtIssue(program.CallOf(job, step.Call), first)
	})
}

// naps lets simulated time catch up with a restless script, which would run to its
// end in one callback, beyond the reach of a pause. It stays far enough ahead to
// announce its signals. No other script naps, as that would change the order of
// its wakes on a network that keeps them in the order of their causes.
func (s *script) naps() bool {
	shard := s.rank.shard
	if !s.restless || s.clock-shard.napLead <= shard.now {
		return false
	}
	shard.site.WakeAt(s.clock-shard.napLead, s.rank.gpu, tag.Script)
	return true
}

// sleeps reports whether simulated time has yet to catch up with the script.
func (s *script) sleeps() bool {
	if s.clock <= s.rank.shard.now {
		return false
	}
	s.rank.shard.site.WakeAt(s.clock, s.rank.gpu, tag.Script)
	return true
}

// checkOnTime is for a script that acts now. Its clock may run ahead of simulated
// time, but behind it the rank would act in the past.
func (s *script) checkOnTime() {
	if invariant.Enabled {
		now := s.rank.shard.now
		invariant.Check(s.clock == now, "rank %d acts at %d ns, and the time is %d ns", s.rank.id, s.clock, now)
	}
}

func (s *script) finish() {
	if len(s.open) > 0 || s.rank.shard.options.Traffic.Awaits(s.rank.id) {
		s.blockedOn = allCalls
		return
	}
	if s.clock = max(s.clock, s.lastDone); s.sleeps() {
		return
	}
	s.checkOnTime()
	s.totals.Finish = s.clock
	s.rank.path.Finish()
	s.rank.timeline.EndScript(s.clock)
	s.rank.shard.finishedRanks++
}

// issueAhead issues a call that needs no flow of this rank, and reports whether
// it is one.
func (s *script) issueAhead(id int32) bool {
	call := s.call(id)
	if !program.IsDoneAtIssue(call, s.rank.id) {
		return false
	}
	scheduled, idShift := s.rank.shard.schedule.Issue(id)
	if program.IsSignal(call) {
		to := s.rank.shard.schedule.Cluster.Placement.GPU(program.Member(call.Group, s.rank.id, call.To))
		first := scheduled.Chunks[0]
		phase := schedule.Instance{Phase: &s.rank.shard.schedule.Phases[first], ID: first + idShift, Call: id}
		s.rank.path.Signal(phase)
		s.rank.shard.site.Signal(s.clock, netmodel.Message{From: s.rank.gpu, To: to, Tag: tag.Make(phase.ID, 0, 0)})
	}
	s.nextPriority(scheduled.Order)
	s.rank.timeline.Issue(id, s.clock)
	s.rank.timeline.Start(id, s.clock)
	s.rank.timeline.EndCall(id, s.clock)
	return true
}

func (s *script) issue(id int32) {
	s.checkOnTime()
	scheduled, idShift := s.rank.shard.schedule.Issue(id)
	if s.open == nil {
		s.open = map[int32]openCall{}
	}
	s.open[id] = openCall{s.clock, len(scheduled.Chunks)}
	s.rank.timeline.Issue(id, s.clock)
	s.rank.path.Issue()
	priority := s.nextPriority(scheduled.Order)
	for _, phase := range scheduled.Chunks {
		s.rank.dispatcher.admit(s.rank.dispatcher.enqueue(id, phase, phase+idShift, priority))
	}
}

// highestPriority is above what the calls of any job can count up to.
const highestPriority = 1 << 30

func (s *script) nextPriority(order program.Order) int {
	priority := s.priority
	switch order {
	case program.LIFO:
		s.priority++
	case program.FIFO:
		s.priority--
	case program.Highest:
		return highestPriority
	}
	return priority
}

// finishChunk records that a chunk of a call has left its last phase, in which it ran so long.
func (s *script) finishChunk(id int32, ran engine.Time) {
	open, call := s.open[id], s.call(id)
	if call.Interference > 0 && (call.Op != program.Transfer || program.Index(call.Group, s.rank.id) == call.From) {
		s.debts = append(s.debts, debt{id, engine.Time(call.Interference * float64(ran))})
	}
	if open.chunks--; open.chunks > 0 {
		s.open[id] = open
		return
	}
	delete(s.open, id)
	now := s.rank.shard.now
	done := now + call.UpdateDelay
	s.lastDone = max(s.lastDone, done)
	s.updating = append(slices.DeleteFunc(s.updating, func(u update) bool { return u.done < now }), update{id, done})
	s.rank.timeline.EndCall(id, done)
	if onDone := s.rank.shard.options.OnDone; onDone != nil && program.Index(call.Group, s.rank.id) == call.To {
		onDone(program.CallIndex(&s.rank.shard.schedule.Job, id), done-open.issued)
	}
	if s.blockedOn == id || s.blockedOn == allCalls {
		s.resume()
	}
}

// doneAt returns when a call that is not open is done, or 0 if that is past.
func (s *script) doneAt(id int32) engine.Time {
	for _, u := range s.updating {
		if u.call == id {
			return u.done
		}
	}
	return 0
}
