package replay

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/exec"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
)

// longestForecast bounds the steps of one script, and the streams of one queue,
// that a proof looks at.
const longestForecast = 512

// isolation is an attempt to prove that a collective, which one rank is about
// to start, will have its members' NVLinks to itself.
//
// It looks at the server's ranks in this site. Those of another site are on
// another NVSwitch, and cannot use these links.
type isolation struct {
	schedule    *schedule.Schedule
	site        exec.Site
	sendLatency engine.Time
	senders     *senders // or nil

	starter    int32
	phaseID    uint32
	phase      *schedule.Phase
	number     int32 // of the phase's call
	first, end int32 // the server's ranks
	members    []int32
	// neighbours holds the members, in their order, and the other ranks that might use their links.
	neighbours []int32

	// startsAlone finds, by member, how long from now it starts the collective,
	// and the steps that it has left then.
	offsets   []engine.Time
	stepsLeft []program.Cursor
}

// begin turns to the phase that a rank starts, on a set within its server.
func (i *isolation) begin(rank int32, s schedule.Instance) {
	i.starter, i.phaseID, i.phase, i.number = rank, s.ID, s.Phase, s.Call
	i.first, i.end = i.schedule.Cluster.Placement.Neighbours(rank)
	i.members, i.offsets, i.stepsLeft = i.members[:0], i.offsets[:0], i.stepsLeft[:0]
	g := i.phase.Group
	for member := program.First(g, rank); len(i.members) < g.Size; member += int32(g.Stride) {
		i.members = append(i.members, member)
	}
	i.findNeighbours()
}

// beginParty turns to a stretch of so many consecutive ranks, which lie in one site.
func (i *isolation) beginParty(first int32, ranks int) {
	i.starter, i.number, i.members = -1, -1, i.members[:0]
	i.first, i.end = i.schedule.Cluster.Placement.Neighbours(first)
	for member := range int32(ranks) {
		i.members = append(i.members, first+member)
	}
	i.findNeighbours()
}

func (i *isolation) findNeighbours() {
	if i.neighbours = i.neighbours[:0]; i.senders == nil {
		for id := i.first; id < i.end; id++ {
			i.neighbours = append(i.neighbours, id)
		}
		return
	}
	i.neighbours = append(i.neighbours, i.members...)
	for _, member := range i.members {
		i.neighbours = i.senders.appendTo(i.neighbours, member, i.first, i.end)
	}
}

// partyStartsAlone reports whether nothing that has been issued conflicts with a stretch,
// or is in one of the queues that it uses.
func (i *isolation) partyStartsAlone(queues []int) bool {
	for _, id := range i.neighbours {
		r, here := i.site.Rank(id)
		if here && (i.hasConflict(r) || i.isInParty(id) && slices.ContainsFunc(queues, r.IsBusy)) {
			return false
		}
	}
	return true
}

func (i *isolation) isInParty(id int32) bool {
	return id >= i.members[0] && id <= i.members[len(i.members)-1]
}

// partyStaysAlone reports whether no rank can start a conflicting flow before a stretch's last ACK.
func (i *isolation) partyStaysAlone(o *outcome, next *program.Cursor) bool {
	now := i.site.Now()
	for _, id := range i.neighbours {
		r, here := i.site.Rank(id)
		switch {
		case !here:
		case i.isInParty(id):
			if end := o.stretch.End(int(id - i.members[0])); end+i.sendLatency <= o.recording.Length() && !i.staysClear(r, *next, now+end, 0, now+o.recording.Length()) {
				return false
			}
		default:
			if steps, clock := r.StepsLeft(); !i.staysClear(r, steps, max(clock, now), 0, now+o.recording.Length()) {
				return false
			}
		}
	}
	return true
}

func (i *isolation) call(number int32) *program.Call { return program.CallOf(&i.schedule.Job, number) }

// startsAlone reports whether nothing that has been issued conflicts with the
// collective, and it is certain when each member starts.
func (i *isolation) startsAlone() bool {
	for _, id := range i.neighbours {
		r, here := i.site.Rank(id)
		if here && i.hasConflict(r) {
			return false
		}
		if slices.Contains(i.members, id) && (!here || !i.forecastStart(r)) {
			return false
		}
	}
	return true
}

// conflicts reports whether a rank's part in a call might use a member's NVLink:
// its set holds a member and more than one rank of this server, or it has relays.
func (i *isolation) conflicts(rank, id int32) bool {
	call := i.call(id)
	if program.IsFree(call) || program.IsSignal(call) {
		return false
	}
	if i.schedule.IsForwarded(id) {
		return true
	}
	g := call.Group
	if i.senders != nil && call.Op == program.Transfer {
		from, to := program.Member(g, rank, call.From), program.Member(g, rank, call.To)
		return min(from, to) >= i.first && max(from, to) < i.end && (slices.Contains(i.members, from) || slices.Contains(i.members, to))
	}
	if i.senders != nil && !slices.Contains(i.members, rank) {
		return false
	}
	index := program.Index(g, rank)
	if (index == 0 || int(rank-i.first) < g.Stride) && (index == g.Size-1 || int(i.end-rank) <= g.Stride) {
		return false
	}
	first := program.First(g, rank)
	return slices.ContainsFunc(i.members, func(member int32) bool { return program.First(g, member) == first })
}

// hasConflict looks at the calls that a rank has issued. A waiting one counts,
// because another rank's claim can start it at any time.
func (i *isolation) hasConflict(r exec.Rank) bool {
	return r.MayHaveStream(longestForecast, func(s schedule.Instance) bool {
		return (r.ID() != i.starter || s.ID != i.phaseID) && i.conflicts(r.ID(), s.Phase.Call)
	})
}

// forecastStart finds when the next member will start the collective. That is
// certain if nothing before it can block the script or take a place in its queue.
func (i *isolation) forecastStart(r exec.Rank) (certain bool) {
	steps, at := r.StepsLeft()
	if r.ID() == i.starter {
		i.offsets, i.stepsLeft = append(i.offsets, 0), append(i.stepsLeft, steps)
		return true
	}
	movesOn := func(s schedule.Instance) bool { return s.Phase.Next != 0 }
	if r.IsBlocked() || r.IsBusy(i.phase.Queue) || r.MayHaveStream(longestForecast, movesOn) {
		return false
	}
	for n := 0; n < longestForecast && !steps.Done(); n++ {
		step := steps.Step()
		at += program.Length(&steps, r.Speed())
		steps.Next()
		switch {
		case step.Kind == program.Pace:
			return false
		case i.isLocal(step):
		case step.Kind == program.Issue && step.Call == i.number:
			i.offsets, i.stepsLeft = append(i.offsets, at-i.site.Now()), append(i.stepsLeft, steps)
			return true
		case step.Kind == program.Wait || i.conflicts(r.ID(), step.Call) || i.mayShareQueue(step.Call):
			return false
		}
	}
	return false
}

// isLocal reports whether a step involves no other rank.
func (i *isolation) isLocal(step program.Step) bool {
	return !program.HasCall(step) || program.IsFree(i.call(step.Call))
}

// mayShareQueue reports whether a call might enter the collective's queue.
func (i *isolation) mayShareQueue(number int32) bool {
	call, _ := i.schedule.Issue(number)
	return slices.ContainsFunc(call.Chunks, func(id uint32) bool {
		p := &i.schedule.Phases[id]
		return p.Queue == i.phase.Queue || p.Next != 0
	})
}

// staysAlone reports whether no rank can start a conflicting flow before the last ACK
// of an outcome that begins at some time.
func (i *isolation) staysAlone(o *outcome, from engine.Time) bool {
	now := i.site.Now()
	for _, id := range i.neighbours {
		r, here := i.site.Rank(id)
		if !here {
			continue
		}
		steps, clock := r.StepsLeft()
		clock = max(clock, now)
		var finish engine.Time
		if member := slices.Index(i.members, id); member >= 0 {
			if finish = from + o.finishes[member]; id != i.starter {
				steps, clock = i.stepsLeft[member], now+i.offsets[member]
			}
		}
		if !i.staysClear(r, steps, clock, finish, from+o.recording.Length()) {
			return false
		}
	}
	return true
}

// staysClear follows a script with the earliest times that its steps can have.
// finish is when the rank finishes the collective, if it is a member.
func (i *isolation) staysClear(r exec.Rank, steps program.Cursor, clock, finish, end engine.Time) bool {
	var lastIssued int32
	var lastDone engine.Time // the soonest that lastIssued can be done
	for n := 0; !steps.Done(); n++ {
		step := steps.Step()
		if clock += program.Length(&steps, r.Speed()); clock+i.sendLatency > end {
			return true
		}
		steps.Next()
		switch {
		case n == longestForecast || step.Kind == program.Issue && i.conflicts(r.ID(), step.Call):
			return false
		case i.isLocal(step):
		case step.Kind == program.Issue && i.call(step.Call).Op < program.Broadcast: // every rank sends
			lastIssued, lastDone = step.Call, clock+i.sendLatency
		case step.Kind == program.Wait && step.Call == i.number && finish > 0:
			clock = max(clock, finish+i.call(step.Call).UpdateDelay)
		case step.Kind == program.Wait && step.Call == lastIssued:
			clock = max(clock, lastDone)
		}
	}
	return true
}
