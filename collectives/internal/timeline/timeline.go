// Package timeline records the history of a rank, and reads it back.
package timeline

import (
	"iter"
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
)

// History is what one rank did. Times not reached are engine.Never.
type History struct {
	Rank   int
	Steps  iter.Seq[*StepTimes] // each is valid until the next
	Busy   []iter.Seq[Span]     // for each stream queue, the periods in which it ran something
	Finish engine.Time
}

// StepTimes is one run of a step.
type StepTimes struct {
	program.Step
	Index int // in its script
	Span
	Times CallTimes // of an Issue step's call
}

// CallTimes is the history of one call on one rank.
type CallTimes struct {
	Issued    engine.Time
	Started   engine.Time // admitted by its queue
	Done      engine.Time // the update delay included
	Algorithm string      // the one used; empty for a call that cost nothing
}

// Span is the half-open period from Start to End.
type Span struct{ Start, End engine.Time }

// Read returns the history of a rank that has stopped running.
func Read(r *Recorder, s *schedule.Schedule, rank int32, speed program.Speed) History {
	h := History{Rank: int(rank), Finish: r.finish, Steps: func(yield func(*StepTimes) bool) {
		steps := stepReader{
			schedule: s, rank: rank, speed: speed, left: r.steps,
			waits: seriesReader{rest: r.waits}, calls: seriesReader{rest: r.calls}, pending: r.pending[r.settled:],
		}
		for c := program.NewCursor(&s.Job, program.ScriptOf(&s.Job, rank)); !c.Done() && yield(steps.read(&c)); {
			c.Next()
		}
	}}
	for _, queue := range r.busy {
		h.Busy = append(h.Busy, queue.spans)
	}
	return h
}

func (b busyPeriods) spans(yield func(Span) bool) {
	lengths := seriesReader{rest: b.series}
	var span Span
	for idle, found := lengths.next(); found; idle, found = lengths.next() {
		span = Span{span.End + idle, engine.Never}
		if busy, ended := lengths.next(); ended {
			span.End = span.Start + busy
		}
		if !yield(span) {
			return
		}
	}
}

// stepReader gives a script's steps their recorded times.
type stepReader struct {
	schedule *schedule.Schedule
	rank     int32
	speed    program.Speed

	left         int // steps that ended
	waits, calls seriesReader
	pending      []pendingCall
	step         StepTimes
}

func (r *stepReader) read(c *program.Cursor) *StepTimes {
	s := &r.step
	s.Step, s.Index, s.Start, s.Times = c.Step(), c.Index(), s.End, CallTimes{engine.Never, engine.Never, engine.Never, ""}
	switch r.left--; {
	case r.left < 0:
		s.End = engine.Never
	case s.Kind == program.Issue:
		s.Times = r.readCall(s.Call, s.Start)
	case s.Kind == program.Wait || s.Kind == program.Pace:
		waited, _ := r.waits.next()
		s.End += waited
	default:
		s.End += program.Length(c, r.speed)
	}
	return s
}

func (r *stepReader) readCall(number int32, issued engine.Time) CallTimes {
	times := CallTimes{Issued: issued}
	if queued, found := r.calls.next(); found {
		ran, _ := r.calls.next()
		times.Started, times.Done = issued+queued, issued+queued+ran
	} else {
		times.Started, times.Done, r.pending = r.pending[0].started, r.pending[0].done, r.pending[1:]
	}
	if !program.IsDoneAtIssue(program.CallOf(&r.schedule.Job, number), r.rank) {
		scheduled, _ := r.schedule.Issue(number)
		times.Algorithm = scheduled.Algorithm
	}
	return times
}

// Timeline is a History, written out.
type Timeline struct {
	Rank int
	// StepEnds holds the end of each step that the rank's script runs. A step
	// begins when the one before it ends.
	StepEnds []engine.Time
	Calls    map[int32]CallTimes // by number, for the calls issued
	Busy     [][]Span
	Finish   engine.Time
}

// WriteOut takes memory for every step that the rank ran.
func WriteOut(h History) Timeline {
	t := Timeline{Rank: h.Rank, Calls: map[int32]CallTimes{}, Busy: make([][]Span, len(h.Busy)), Finish: h.Finish}
	for step := range h.Steps {
		if t.StepEnds = append(t.StepEnds, step.End); step.Times.Issued != engine.Never {
			t.Calls[step.Call] = step.Times
		}
	}
	for queue, spans := range h.Busy {
		t.Busy[queue] = slices.Collect(spans)
	}
	return t
}
