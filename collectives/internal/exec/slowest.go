package exec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/engine"
)

// standing is how far a member has come with a phase. The later, the further.
type standing uint8

const (
	notIssued standing = iota
	inEarlierPhase
	queued
	replaying
	stepping
	throughItsSteps
	gone
)

// memberSight is what an observer saw of one member of a set.
type memberSight struct {
	rank     int32
	standing standing
	place    // of the block that is furthest behind, while it is stepping
	since    engine.Time
}

// compareMembers puts the slowest first. Of two at the same step, that is the later to reach it.
func compareMembers(a, b memberSight) int {
	return cmp.Or(cmp.Compare(a.standing, b.standing), cmp.Compare(a.step*b.steps, b.step*a.steps), cmp.Compare(b.since, a.since), cmp.Compare(a.rank, b.rank))
}

// sightOfShown takes a stream that is shown.
func sightOfShown(s *stream) memberSight {
	if s.replayed {
		return memberSight{rank: s.rank.id, standing: replaying, since: s.started}
	}
	slowest, blocks := memberSight{rank: s.rank.id, standing: throughItsSteps}, s.blocks
	if s.rank.shard.schedule.PlansSignal { // a second block only serves the other members
		blocks = blocks[:min(len(blocks), 1)]
	}
	for i := range blocks {
		b := sightOf(&blocks[i])
		sight := memberSight{s.rank.id, stepping, b.place(), b.since}
		if sight.step < sight.steps && compareMembers(sight, slowest) < 0 {
			slowest = sight
		}
	}
	return slowest
}

// membersOf returns the ranks that take part in a stream's phase with it, and its own.
func membersOf(ranks []rank, s *stream) (members []*rank) {
	p := s.phase
	member := func(index int) *rank { return &ranks[program.Member(p.Group, s.rank.id, index)] }
	if p.Spec.Op == program.Transfer {
		call := program.CallOf(&s.rank.shard.schedule.Job, s.call)
		return []*rank{member(call.From), member(call.To)}
	}
	for index := range p.Group.Size {
		members = append(members, member(index))
	}
	return members
}

// firstPhaseOf returns the id of the first phase of a stream's chunk.
func firstPhaseOf(s *stream) uint32 {
	schedule := s.rank.shard.schedule
	call, idShift := schedule.Issue(s.call)
	chunk := slices.IndexFunc(call.Chunks, func(first uint32) bool { return s.id-(first+idShift) <= uint32(schedule.Phases[first].Later) })
	return call.Chunks[chunk] + idShift
}

// sightsOfSet looks at each member of a stream's set.
func sightsOfSet(ranks []rank, s *stream) (sights []memberSight) {
	job, firstPhase := &s.rank.shard.schedule.Job, firstPhaseOf(s)
	doubtful, latestOf := map[scriptCall]bool{}, map[int]scriptCall{} // the latter by index in sights
	for i, r := range membersOf(ranks, s) {
		// The log comes first, or a call that is issued in between would seem to be over.
		latest := latestIssue(r, s)
		sight := sightInChunk(r, firstPhase, s.id)
		switch {
		case sight.standing != gone || latest == s.call:
		case latest < 0 || r.graph != nil && latest < s.call:
			sight.standing = notIssued
		case r.graph == nil:
			latestOf[i] = scriptCall{program.ScriptOf(job, r.id), latest}
			doubtful[latestOf[i]] = true
		}
		sights = append(sights, sight)
	}
	earlier := comeBefore(job, doubtful, s.call)
	for i, latest := range latestOf {
		if earlier[latest] {
			sights[i].standing = notIssued
		}
	}
	return sights
}

// sightInChunk takes a rank for gone if it has no stream in a phase, or in one on the way there.
func sightInChunk(r *rank, firstPhase, phase uint32) memberSight {
	for id := firstPhase; id != phase; id++ {
		if s, _ := r.streams.peek(id); s != nil {
			return memberSight{rank: r.id, standing: inEarlierPhase}
		}
	}
	switch s, isShown := r.streams.peek(phase); {
	case s == nil:
		return memberSight{rank: r.id, standing: gone}
	case !isShown:
		return memberSight{rank: r.id, standing: queued}
	default:
		return sightOfShown(s)
	}
}

// describeSlowest names the slowest member of a stream's set. If the set has ended since the
// stream was seen, it describes what was seen.
func describeSlowest(ranks []rank, s *stream, seen memberSight) string {
	sights := sightsOfSet(ranks, s)
	slowest := slices.MinFunc(sights, compareMembers)
	if slowest.standing == gone {
		slowest = seen
	}
	text := fmt.Sprintf("slowest of %d: rank %d, ", len(sights), slowest.rank)
	switch slowest.standing {
	case notIssued:
		text += "which has not issued it"
	case inEarlierPhase:
		text += "which is in an earlier phase of it"
	case queued:
		text += "which has it in its queue"
	case replaying:
		return text + fmt.Sprintf("which began it at %d ns; it is replayed, and has no steps", slowest.since)
	case stepping:
		return text + fmt.Sprintf("%s since %d ns", slowest.place, slowest.since)
	default:
		return text + "which is through its steps"
	}
	if alike := len(slices.DeleteFunc(sights, func(other memberSight) bool { return other.standing != slowest.standing })); alike > 1 {
		text += fmt.Sprintf(", like %d more", alike-1)
	}
	return text
}
