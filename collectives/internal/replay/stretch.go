package replay

import (
	"encoding/binary"
	"slices"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
)

const (
	// longestStretch, in steps, lets the stretches of a long script repeat.
	longestStretch = 4096
	// mostKnownSteps bounds the memory of the stretches that are kept, with a place as so many.
	mostKnownSteps, stepsPerPlace = 1 << 21, 16
)

// stretch is a run of steps that issues only collectives within a party of consecutive
// ranks, and waits for all of those and for no others. It never changes. Runs with the
// same content share one, so its steps have the numbers of the first that was met.
type stretch struct {
	steps       []program.Step
	ranks       int   // of the party
	collectives int64 // on all its sets
	queues      []int
	paces       bool // from a Pace before it
}

// extent is the stretch that begins at a place, or none, and the step after it.
type extent struct {
	*stretch
	next program.Cursor
}

type place struct {
	script int32
	program.Position
}

// stretches finds those of a job. All sites share it.
type stretches struct {
	schedule  *schedule.Schedule
	isLocal   []bool // by call: its sets can lie within a server, and it is one phase
	byPlace   *xsync.MapOf[place, *extent]
	byContent *xsync.MapOf[string, *stretch]
	steps     *xsync.Counter
}

func newStretches(s *schedule.Schedule, ranksPerServer int) *stretches {
	all := &stretches{s, make([]bool, len(s.Job.Calls)), xsync.NewMapOf[place, *extent](), xsync.NewMapOf[string, *stretch](), xsync.NewCounter()}
	for i := range all.isLocal {
		call := &s.Job.Calls[i]
		span := program.Span(call.Group)
		all.isLocal[i] = call.Op != program.Transfer && span <= ranksPerServer && program.RanksPerScript(&s.Job)%span == 0 && len(s.Calls[i].Chunks) == 1
	}
	return all
}

// at returns the extent that begins with a step of a script, which is an Issue.
func (all *stretches) at(script int, first *program.Cursor) *extent {
	key := place{int32(script), first.Position()}
	if e, known := all.byPlace.Load(key); known {
		return e
	}
	if all.steps.Value() > mostKnownSteps {
		all.steps.Reset()
		all.byPlace.Clear()
		all.byContent.Clear()
	}
	e := all.find(*first)
	all.steps.Add(stepsPerPlace)
	all.byPlace.Store(key, e)
	return e
}

func (all *stretches) find(c program.Cursor) *extent {
	job := &all.schedule.Job
	var steps []program.Step
	var open []int32
	found, closed, ranks := &extent{}, 0, 1
	for !c.Done() && len(steps) < longestStretch {
		step, waited := c.Step(), -1
		if step.Kind == program.Wait {
			if waited = slices.Index(open, step.Call); waited < 0 {
				break
			}
			open = slices.Delete(open, waited, waited+1)
		} else if step.Kind == program.Issue {
			span := program.Span(program.CallOf(job, step.Call).Group)
			if !all.isLocal[program.CallIndex(job, step.Call)] || max(span, ranks)%min(span, ranks) != 0 {
				break
			}
			open, ranks = append(open, step.Call), max(span, ranks)
		}
		steps = append(steps, step)
		if c.Next(); waited >= 0 && len(open) == 0 {
			closed, found.next = len(steps), c
		}
	}
	if closed > 0 {
		found.stretch = all.share(steps[:closed])
	}
	return found
}

// share returns the one stretch with the content of some steps. Tags order simultaneous
// events, so that includes how the ids of its phases lie to each other.
func (all *stretches) share(steps []program.Step) *stretch {
	job, s := &all.schedule.Job, &stretch{steps: steps, ranks: 1}
	var content []byte
	var firstID uint32
	hasPaced := false
	for i, step := range steps {
		content = append(content, byte(step.Kind))
		if !program.HasCall(step) {
			if content = binary.AppendVarint(content, int64(step.Duration)); step.Skewed {
				content = append(content, 's')
			}
			s.paces, hasPaced = s.paces || step.Kind == program.Pace && !hasPaced && step.Duration > 0, hasPaced || step.Kind == program.Pace
			continue
		}
		call, idShift := all.schedule.Issue(step.Call)
		phase := call.Chunks[0]
		if i == 0 {
			firstID = phase + idShift
		}
		content = binary.AppendVarint(binary.AppendUvarint(content, uint64(phase)), int64(phase+idShift)-int64(firstID))
		if s.ranks = max(s.ranks, program.Span(program.CallOf(job, step.Call).Group)); !slices.Contains(s.queues, all.schedule.Phases[phase].Queue) {
			s.queues = append(s.queues, all.schedule.Phases[phase].Queue)
		}
	}
	for _, step := range steps {
		if step.Kind == program.Issue {
			s.collectives += int64(s.ranks / program.CallOf(job, step.Call).Group.Size)
		}
	}
	s, known := all.byContent.LoadOrStore(string(content), s)
	if !known {
		all.steps.Add(int64(len(steps)))
	}
	return s
}
