package timeline

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/engine"
)

// Recorder keeps of a rank's history what its script does not tell. A nil
// Recorder, that of a rank that is not recorded, ignores what it is told.
type Recorder struct {
	steps  int         // that have ended
	clock  engine.Time // at which the last did
	waits  series      // the length of each Wait and Pace step
	finish engine.Time

	// Calls end in any order, and are kept in the order of their issue. So those
	// from the oldest unfinished one on are pending.
	calls   series // for each, its time in the queue and its time from there
	pending []pendingCall
	settled int           // how many at the front of pending have gone into calls
	dropped int           // how many calls came before pending
	placeOf map[int32]int // of each unfinished call, among all calls

	busy []busyPeriods // by queue

	isExcerpt bool // so all calls stay pending
}

type pendingCall struct{ issued, started, done engine.Time }

// busyPeriods holds the lengths of a queue's idle and busy periods, in turn.
type busyPeriods struct {
	series
	changed engine.Time
}

// NewRecorder returns the recorder of a rank with so many stream queues.
func NewRecorder(queues int) *Recorder {
	return &Recorder{placeOf: map[int32]int{}, busy: make([]busyPeriods, queues), finish: engine.Never}
}

// EndStep records the end of the script's next step.
func (r *Recorder) EndStep(kind program.StepKind, at engine.Time) {
	if r == nil {
		return
	}
	if kind == program.Wait || kind == program.Pace {
		r.waits.add(at - r.clock)
	}
	r.steps, r.clock = r.steps+1, at
}

// EndScript records that the rank has finished.
func (r *Recorder) EndScript(at engine.Time) {
	if r != nil {
		r.finish = at
	}
}

// Issue records that the rank has issued a call.
func (r *Recorder) Issue(call int32, at engine.Time) {
	if r != nil {
		r.placeOf[call] = r.dropped + len(r.pending)
		r.pending = append(r.pending, pendingCall{at, engine.Never, engine.Never})
	}
}

// Start records that a stream of a call has left its queue.
func (r *Recorder) Start(call int32, at engine.Time) {
	if r != nil {
		c := &r.pending[r.placeOf[call]-r.dropped]
		c.started = min(c.started, at)
	}
}

// EndCall records when a call that has started is done.
func (r *Recorder) EndCall(call int32, done engine.Time) {
	if r == nil {
		return
	}
	r.pending[r.placeOf[call]-r.dropped].done = done
	if delete(r.placeOf, call); !r.isExcerpt {
		r.settle()
	}
}

func (r *Recorder) settle() {
	for ; r.settled < len(r.pending) && r.pending[r.settled].done != engine.Never; r.settled++ {
		c := r.pending[r.settled]
		r.calls.add(c.started - c.issued)
		r.calls.add(c.done - c.started)
	}
	if 2*r.settled >= len(r.pending) {
		r.pending, r.dropped, r.settled = slices.Delete(r.pending, 0, r.settled), r.dropped+r.settled, 0
	}
}

// ToggleBusy records that an idle queue has become busy, or a busy one idle.
func (r *Recorder) ToggleBusy(queue int, at engine.Time) {
	if r != nil && queue < len(r.busy) {
		b := &r.busy[queue]
		b.add(at - b.changed)
		b.changed = at
	}
}

// NewExcerpt returns a recorder for some steps that begin at a time, for Append.
func NewExcerpt(queues int, start engine.Time) *Recorder {
	r := NewRecorder(queues)
	r.clock, r.isExcerpt = start, true
	return r
}

// Append adds an excerpt whose calls have all ended, with its times moved by a shift.
func (r *Recorder) Append(excerpt *Recorder, shift engine.Time) {
	if r == nil {
		return
	}
	r.steps, r.clock = r.steps+excerpt.steps, excerpt.clock+shift
	waits := seriesReader{rest: excerpt.waits}
	for waited, found := waits.next(); found; waited, found = waits.next() {
		r.waits.add(waited)
	}
	for _, c := range excerpt.pending {
		r.pending = append(r.pending, pendingCall{c.issued + shift, c.started + shift, c.done + shift})
	}
	r.settle()
	for queue, busy := range excerpt.busy {
		for span := range busy.spans {
			r.ToggleBusy(queue, span.Start+shift)
			r.ToggleBusy(queue, span.End+shift)
		}
	}
}
