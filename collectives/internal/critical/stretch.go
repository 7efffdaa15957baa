package critical

import (
	"maps"
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
)

// This file carries marks over a stretch that is replayed. Within one, a mark only gains
// times, and is handed from member to member. So the rehearsal starts each member with an
// empty mark, and finds whose it ends with and what that has gained.

// Entry is what the gains depend on.
type Entry struct {
	Progress engine.Time // ahead of the first member
	Median   program.Speed
}

// Gains is the outcome of a rehearsal. It never changes.
type Gains struct {
	members []memberGains
	// needsLikeMarks says that it holds only if the members have equal bubbles and stragglers.
	needsLikeMarks bool
	rank0          []Timing
	waits          map[int32]engine.Time // of the first member, by call
}

type memberGains struct {
	mark
	isLikeLast bool // its mark is that of the member before
	excess     engine.Time
	hosted     []accountTotal
}

// Members is the consecutive ranks of a stretch. Without a tracker it is nil.
type Members []Rank

// Members returns so many ranks, and nil from a nil tracker.
func (t *Tracker) Members(first int32, count int) Members {
	if t == nil {
		return nil
	}
	return t.ranks[first:][:count]
}

// Entry returns that of a member.
func (ms Members) Entry(member int) Entry {
	if ms == nil {
		return Entry{}
	}
	return Entry{ms[member].script.progress - ms[0].script.progress, ms[member].median}
}

// Rehearsal returns the tracker of a private run of the members, and a function that
// gives the gains after it. Each member starts at its offset.
func (ms Members) Rehearsal(s *schedule.Schedule, offsets []engine.Time) (*Tracker, func() *Gains) {
	if ms == nil {
		return nil, func() *Gains { return nil }
	}
	gains, accounts := &Gains{waits: map[int32]engine.Time{}}, ms[0].tracker.accounts
	accounts.OnWait = func(call int32, waited engine.Time) { gains.waits[call] += waited }
	t := New(s, accounts, func(int32) int { return 0 }, false)
	for i := range t.ranks {
		entry := ms.Entry(i)
		t.ranks[i].median, t.ranks[i].script = entry.Median, mark{at: offsets[i], progress: entry.Progress, origin: int32(i)}
	}
	return t, func() *Gains {
		for i := range t.ranks {
			r := &t.ranks[i]
			r.script.settled, r.script.latest = r.script.communication(accounts.Count), 0
			isLikeLast := i > 0 && r.script.equals(&t.ranks[i-1].script)
			gains.members = append(gains.members, memberGains{r.script, isLikeLast, r.excess, r.hosted.totals})
			gains.needsLikeMarks = gains.needsLikeMarks || r.hasCompared
		}
		gains.rank0 = t.rank0.timings
		return gains
	}
}

// equals is for marks whose communication is all settled.
func (m *mark) equals(other *mark) bool {
	return m.origin == other.origin && m.at == other.at && m.progress == other.progress && m.compute == other.compute &&
		m.straggler == other.straggler && m.bubble == other.bubble && slices.Equal(m.settled, other.settled)
}

// CanTake reports whether some gains hold for the members.
func (ms Members) CanTake(g *Gains) bool {
	for i := 1; i < len(ms) && g.needsLikeMarks; i++ {
		if m := &ms[i].script; m.bubble != ms[0].script.bubble || m.straggler != ms[0].script.straggler {
			return false
		}
	}
	return true
}

// Take moves the members over a stretch that the first of them begins at a time.
func (ms Members) Take(g *Gains, from engine.Time) {
	if ms == nil {
		return
	}
	t, progress := ms[0].tracker, ms[0].script.progress
	for i := range ms { // the cause is of no use until the next issue, and holds the new marks meanwhile
		r, gained := &ms[i], &g.members[i]
		if gained.isLikeLast {
			r.cause = ms[i-1].cause
			continue
		}
		old := &ms[gained.origin].script
		r.cause = mark{
			at: from + gained.at, progress: progress + gained.progress, settled: old.communication(t.accounts.Count),
			compute: old.compute + gained.compute, straggler: old.straggler + gained.straggler, bubble: old.bubble + gained.bubble,
		}
		for account, time := range gained.settled {
			r.cause.settled[account] += time
		}
	}
	for i := range ms {
		r, gained := &ms[i], &g.members[i]
		r.script, r.excess = r.cause, r.excess+gained.excess
		for _, total := range gained.hosted {
			r.hosted.add(total.account, total.CallTotal)
		}
	}
	if ms[0].id == 0 {
		t.rank0.take(g)
	}
}

func (f *firstRank) take(g *Gains) {
	for account, gained := range g.rank0 {
		if timing := &f.timings[account]; gained.Rank0.Calls > 0 {
			timing.Algorithm, timing.Rank0 = gained.Algorithm, CallTotal{timing.Rank0.Calls + gained.Rank0.Calls, timing.Rank0.Time + gained.Rank0.Time}
		}
	}
	for _, call := range slices.Sorted(maps.Keys(g.waits)) {
		if f.onWait != nil {
			f.onWait(call, g.waits[call])
		}
	}
}
