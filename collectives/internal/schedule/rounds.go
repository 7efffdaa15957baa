package schedule

import (
	"encoding/binary"
	"iter"

	"github.com/weftsim/weft/collectives/internal/program"
)

// series is a run of the job's calls that one script is the first to issue. The
// order of all calls is that of a job without loops in which each script's calls
// are listed as it issues them: by series, then by round, then by index.
//
// A model's choices depend on all the calls before, but soon repeat. So a series
// keeps its rounds only until the models are in a state that they were in before.
type series struct {
	first, end int32
	kept       []keptRound
	cycleStart int // the rounds beyond the kept ones repeat those from here on

	// The ids of phases follow the order of the calls, and leave each round as
	// much room as the longest needs.
	firstID, idsPerRound uint32
}

// keptRound locates one round of a series in Schedule.Calls and Schedule.Phases.
type keptRound struct {
	callShift            int32 // from a call's index in the job
	firstPhase, endPhase uint32
}

// cutSeries returns one series for a job of one round, whose order is that of its table.
func cutSeries(job *program.Job) []series {
	all := []series{{end: int32(len(job.Calls))}}
	if program.Rounds(job) == 1 {
		return all
	}
	issuer := make([]int32, len(job.Calls)) // the first script, plus 1
	for script, steps := range job.Scripts {
		for _, step := range steps {
			if step.Kind == program.Issue && issuer[program.CallIndex(job, step.Call)] == 0 {
				issuer[program.CallIndex(job, step.Call)] = int32(script + 1)
			}
		}
	}
	for id := int32(1); int(id) < len(issuer); id++ {
		if last := &all[len(all)-1]; issuer[id] != issuer[last.first] {
			all = append(all, series{first: id, end: last.end})
			all[len(all)-2].end = id
		}
	}
	return all
}

// keptFor returns the index of the kept round that a round equals.
func (r *series) keptFor(round int) int {
	if round < len(r.kept) {
		return round
	}
	return r.cycleStart + (round-r.cycleStart)%(len(r.kept)-r.cycleStart)
}

// Issue returns how the call with a number runs. The id of each of its phases is
// that phase's index in Phases plus idShift, which may wrap around.
func (s *Schedule) Issue(number int32) (call *Call, idShift uint32) {
	if s.Job.Rounds <= 1 {
		return &s.Calls[number], 0
	}
	calls := int32(len(s.Job.Calls))
	round, index := number/calls, number%calls
	r := &s.series[s.Calls[index].series]
	kept := &r.kept[r.keptFor(int(round))]
	return &s.Calls[index+kept.callShift], r.firstID + uint32(round)*r.idsPerRound - kept.firstPhase
}

// Instance is a phase in one round of its call.
type Instance struct {
	Phase *Phase
	ID    uint32 // of the phase, in that round
	Call  int32  // its number
}

// IsWhole reports whether a phase is all there is to its call.
func (s *Schedule) IsWhole(i Instance) bool {
	call, idShift := s.Issue(i.Call)
	return i.Phase.Next == 0 && len(call.Chunks) == 1 && call.Chunks[0]+idShift == i.ID
}

// PhaseShares yields each phase, with the share of the job's rounds that it stands for.
func (s *Schedule) PhaseShares() iter.Seq2[*Phase, float64] {
	return func(yield func(*Phase, float64) bool) {
		rounds := program.Rounds(&s.Job)
		for _, r := range s.series {
			for round, kept := range r.kept {
				times := 1
				if round >= r.cycleStart {
					times += (rounds - 1 - round) / (len(r.kept) - r.cycleStart)
				}
				for id := kept.firstPhase; id < kept.endPhase; id++ {
					if !yield(&s.Phases[id], float64(times)/float64(rounds)) {
						return
					}
				}
			}
		}
	}
}

// addSeries gives a series its rounds, and leaves the models as its last round does.
func (b *Builder) addSeries(index int) error {
	s := b.schedule
	r, rounds := &s.series[index], program.Rounds(&s.Job)
	roundWith := map[string]int{} // by the state in which it began
	for round := range rounds {
		state := string(b.state(round))
		if earlier, repeats := roundWith[state]; repeats {
			r.cycleStart = earlier
			break
		}
		roundWith[state] = round
		kept, err := b.addRound(index, round)
		if err != nil {
			return err
		}
		r.kept, r.idsPerRound = append(r.kept, kept), max(r.idsPerRound, kept.endPhase-kept.firstPhase)
	}
	calls, phases := len(s.Calls), len(s.Phases)
	for extra := range (rounds - len(r.kept)) % (len(r.kept) - r.cycleStart) {
		if _, err := b.addRound(index, len(r.kept)+extra); err != nil {
			return err
		}
		s.Calls, s.Phases = s.Calls[:calls], s.Phases[:phases]
	}
	return nil
}

// state returns all that decides what the models make of a round.
func (b *Builder) state(round int) (state []byte) {
	for i, model := range b.models {
		state = model.AppendState(state, round)
		for _, level := range b.levels[i] {
			for _, position := range level.next {
				state = binary.AppendUvarint(state, uint64(position))
			}
		}
	}
	return state
}
