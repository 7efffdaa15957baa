// Package timeline records the history of a rank.
package timeline

import (
	"slices"

	"github.com/weftsim/weft/engine"
)

// Timeline is the history of one rank. Times not reached are engine.Never.
type Timeline struct {
	Rank int
	// StepEnds holds the end of each step of the rank's script. A step begins
	// when the one before it ends.
	StepEnds []engine.Time
	Calls    map[int32]CallTimes // by index into Job.Calls, for the calls issued
	// Busy holds, for each stream queue, the periods in which it ran something.
	Busy   [][]Span
	Finish engine.Time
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

// Recorder writes a Timeline, which is public and so has no methods of its own.
// A nil Recorder, that of a rank that is not recorded, ignores what it is told.
type Recorder Timeline

// NewRecorder returns the recorder of a rank with so many steps and stream queues.
func NewRecorder(rank, steps, queues int) *Recorder {
	return &Recorder{
		Rank: rank, StepEnds: slices.Repeat([]engine.Time{engine.Never}, steps),
		Calls: map[int32]CallTimes{}, Busy: make([][]Span, queues), Finish: engine.Never,
	}
}

// EndStep records the end of a step of the script.
func (t *Recorder) EndStep(step int, at engine.Time) {
	if t != nil {
		t.StepEnds[step] = at
	}
}

// EndScript records that the rank has finished.
func (t *Recorder) EndScript(at engine.Time) {
	if t != nil {
		t.Finish = at
	}
}

// Issue records that the rank has issued a call.
func (t *Recorder) Issue(call int32, at engine.Time, algorithm string) {
	if t != nil {
		t.Calls[call] = CallTimes{Issued: at, Started: engine.Never, Done: engine.Never, Algorithm: algorithm}
	}
}

// Advance lowers a call's start and end to those given.
func (t *Recorder) Advance(call int32, started, done engine.Time) {
	if t != nil {
		times := t.Calls[call]
		times.Started, times.Done = min(times.Started, started), min(times.Done, done)
		t.Calls[call] = times
	}
}

// SetBusy opens or closes a queue's busy period.
func (t *Recorder) SetBusy(queue int, busy bool, at engine.Time) {
	switch {
	case t == nil || queue >= len(t.Busy):
	case busy:
		t.Busy[queue] = append(t.Busy[queue], Span{at, engine.Never})
	default:
		t.Busy[queue][len(t.Busy[queue])-1].End = at
	}
}
