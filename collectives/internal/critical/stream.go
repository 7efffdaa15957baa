package critical

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
)

// Stream is what a running stream keeps for its Rank.
type Stream struct {
	meeting *meeting
	started engine.Time
}

// dividedCall is a call of several phases that the rank has started.
type dividedCall struct {
	call    int32
	chunks  int // unfinished
	started engine.Time
}

// pattern says whom the members of a phase wait for.
type pattern uint8

const (
	everyone pattern = iota
	upstream         // those that the algorithm names
	sender           // of a transfer
)

func (t *Tracker) pattern(p *schedule.Phase) pattern {
	switch {
	case p.Spec.Op == program.Transfer:
		return sender
	case p.Algorithm.Upstream != nil && t.issuers == nil:
		return upstream
	default:
		return everyone
	}
}

// setOf returns the ranks with which one runs a collective on a group.
func (t *Tracker) setOf(call int32, g program.Group, rank int32) set {
	if t.issuers != nil {
		return set{program.RankAt(g, 0), int32(t.issuers[call])}
	}
	return set{program.First(g, rank), int32(g.Size)}
}

// Start comes before the stream of a phase does anything. One that another rank's
// data starts out of turn has an older cause, and so counts as having been ready.
func (r *Rank) Start(phase schedule.Instance, now engine.Time) Stream {
	if r == nil {
		return Stream{}
	}
	t := r.tracker
	if !t.schedule.IsWhole(phase) && r.findDivided(phase.Call) < 0 {
		scheduled, _ := t.schedule.Issue(phase.Call)
		r.divided = append(r.divided, dividedCall{phase.Call, len(scheduled.Chunks), now})
	}
	if r.id == 0 {
		t.rank0.start(phase.Call)
	}
	return Stream{r.meet(phase, &start{r.cause, r.id}), now}
}

// findDivided begins with the newest, which most schedules run first.
func (r *Rank) findDivided(call int32) int {
	i := len(r.divided) - 1
	for i >= 0 && r.divided[i].call != call {
		i--
	}
	return i
}

// meet leaves a start where the members that wait for it will look.
func (r *Rank) meet(phase schedule.Instance, s *start) *meeting {
	t := r.tracker
	p := phase.Phase
	pattern := t.pattern(p)
	if pattern == sender {
		return r.meetForTransfer(phase, s)
	}
	members := t.setOf(p.Call, p.Group, r.id)
	v, key := t.ranks[members.host].venue, meetingKey{members.host, phase.ID}
	m, _ := v.LoadOrCompute(key, func() *meeting {
		m := &meeting{set: members}
		switch pattern {
		case everyone:
			m.first = *s
			m.last.Store(&m.first)
		case upstream:
			m.chain = make([]link, members.size)
		}
		return m
	})
	if pattern == everyone {
		m.offer(s)
	} else {
		m.chain[program.Index(p.Group, r.id)].start = *s
	}
	if m.join(v, key) && pattern == everyone {
		m.last.Load().settle(t.accounts.Count) // once for all, who cannot leave yet
	}
	return m
}

func (r *Rank) meetForTransfer(phase schedule.Instance, s *start) *meeting {
	receiver := program.Member(phase.Phase.Group, r.id, phase.Phase.Spec.To)
	m := r.tracker.ranks[receiver].incoming.join(receiver, phase.ID)
	if r.id == receiver {
		m.first = *s
	} else {
		m.last.Store(new(*s))
	}
	return m
}

// Leave comes as a stream ends, before anything that this starts.
func (r *Rank) Leave(s Stream, phase schedule.Instance, now engine.Time) {
	if r == nil {
		return
	}
	t, m := r.tracker, s.meeting
	p := phase.Phase
	if r.graph != nil {
		r.graph.catchUp(now)
	}
	// Where data goes one way, a call's time runs from the start of its source.
	own := period{s.started, now}
	shared := own
	switch pattern := t.pattern(p); {
	case pattern == everyone:
		r.cause = m.lastOfAll().mark
	case pattern == upstream:
		r.cause = m.lastOfChain(p.Algorithm.Upstream(t.schedule.Cluster.Set(p.Group, r.id), program.Index(p.Group, r.id))).mark
		if r.id != m.host {
			shared.start = 0
		}
	case r.id != m.host:
		r.cause = m.last.Load().mark
	case now == s.started: // the data was there
		r.cause, shared = m.first.mark, period{}
	default:
		r.cause, shared.start = m.last.Load().mark, 0
		r.cause.enterStage(r.script.progress)
	}
	if r.graph != nil && p.Spec.Op != program.Transfer {
		r.cause.progress = max(r.cause.progress, r.graph.beforeCollective)
	}
	r.cause.turnTo(t.accounts.Of(p.Call), t.accounts.Count)
	r.cause.communicate(now)
	r.cause.hide(r.script.progress)

	if r.id == 0 {
		t.rank0.leave(t.schedule, phase, now)
	}
	if t.schedule.IsWhole(phase) {
		r.endCall(phase.Call, m, own, shared)
	} else if p.Next == 0 {
		r.endChunk(phase.Call, shared)
	}
}

// endChunk ends a divided call with its last chunk. Its phases may run on parts
// of its set, so the whole set times it in a meeting of its own.
func (r *Rank) endChunk(call int32, shared period) {
	i := r.findDivided(call)
	d := &r.divided[i]
	if d.chunks--; d.chunks > 0 {
		return
	}
	t, own := r.tracker, period{d.started, shared.end}
	r.divided = slices.Delete(r.divided, i, i+1)
	index := program.CallIndex(&t.schedule.Job, call)
	members := t.setOf(index, t.schedule.Job.Calls[index].Group, r.id)
	v, key := t.ranks[members.host].venue, meetingKey{^members.host, uint32(call)}
	m, _ := v.LoadOrCompute(key, func() *meeting { return &meeting{set: members} })
	m.join(v, key)
	r.endCall(call, m, own, period{min(own.start, shared.start), own.end})
}

// endCall takes the period in which the rank ran the call, and what counts of
// that towards the time of its set.
func (r *Rank) endCall(call int32, m *meeting, own, shared period) {
	t, account := r.tracker, int(r.cause.account)
	if took, isLast := m.span.add(shared, m.size); isLast {
		t.ranks[m.host].hosted.add(account, CallTotal{1, took})
	}
	if r.id == 0 {
		t.rank0.time(t.schedule, call, account, own)
	}
	r.update(call)
}
