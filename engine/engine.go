package engine

import (
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// longestWindow keeps pauses, and with them progress reports and stop
// requests, frequent when the look-ahead is long or unlimited.
const longestWindow = 16 * Microsecond

// Options sets up an Engine.
type Options struct {
	// Lookahead is the least time from posting an event to that event, at
	// least 1 ns. A model that posts nothing may give Never.
	Lookahead Time
	// QuietLookahead, if longer, takes its place while no mail is under way and
	// no LP has declared itself busy with Context.SetBusy. It is the least time
	// from any event of such an LP to mail that the event brings about.
	QuietLookahead Time
	// Sides, if not nil, puts each LP on one of two sides. Between the LPs of one
	// side, SideLookahead takes the place of Lookahead. Up to twice that, it lets
	// windows be longer.
	Sides         []bool
	SideLookahead Time
	// Workers is the largest number of goroutines that run LPs at once.
	Workers int
	// Spread gives each LP, by the events it ran lately, to one of the workers.
	// Nil deals them out in turn.
	Spread func(loads []int64, workers int) (owners []int)
	// Interlude may be nil.
	Interlude Interlude
	// Project, if not 0, is the number of workers of Stats.Projection. It slows the run.
	Project int
}

// A Pause is called every few milliseconds, while no LP runs. Every event
// before next has run, and next is Never if none is left. It may read and
// change the whole model, and add events through Engine.Inject.
//
// It returns a time before which the engine must pause again, and whether to
// go on at all. The run also ends when a pause leaves no event.
type Pause func(next Time) (until Time, proceed bool)

// Engine runs the LPs of one model, whose events have the type E. An event
// should be small and hold no pointers.
type Engine[E any] struct {
	lps     []lp[E]
	places  []place
	workers []*worker[E]
	options Options
	started time.Time
	barrier barrier

	// The last worker to reach the barrier owns the rest.
	active     int  // workers that have LPs
	mailNext   Time // the earliest in the mail
	busyLPs    int32
	until      Time
	wantsPause bool
	turns      turns
	pause      Pause
	err        error
	stats      Stats
	pool       workerPool
	epoch      epoch

	balance    balance
	interludes interludes
	projector  *projector // or nil
}

// New returns an engine with one LP for each process, and no events.
func New[E any](processes []Process[E], options Options) *Engine[E] {
	options.Lookahead = min(max(options.Lookahead, 1), longestWindow)
	options.QuietLookahead = min(max(options.QuietLookahead, options.Lookahead), longestWindow)
	options.Workers = max(1, min(options.Workers, len(processes)))
	if options.Spread == nil {
		options.Spread = dealInTurn
	}
	e := &Engine[E]{
		lps:      make([]lp[E], len(processes)),
		places:   make([]place, len(processes)),
		options:  options,
		mailNext: Never,
	}
	for i := range options.Workers {
		e.workers = append(e.workers, newWorker(i, options.Workers, e.lps, e.places))
	}
	for i, process := range processes {
		e.lps[i].process = process
		if options.Sides != nil && options.Sides[i] {
			e.places[i].side = 1
		}
		e.places[i].index = e.workers[0].agendas[e.places[i].side].add(uint32(i), Never, 0)
	}
	if options.Sides != nil {
		e.turns = turns{across: options.Lookahead, within: min(options.SideLookahead, 2*options.Lookahead, longestWindow)}
	}
	e.barrier.init(options.Workers)
	e.stats.Workers = make([]WorkerTime, options.Workers)
	e.balance = newBalance(&options, len(processes), options.Workers)
	e.assign()
	return e
}

// Inject adds a scheduled event to an LP, before Run or during a pause. Its
// time must not be before an event that has run.
func (e *Engine[E]) Inject(to int32, at Time, event E) {
	place := e.places[to]
	*e.lps[to].add(at, ownOrigin) = event
	e.workers[place.worker].agendas[place.side].note(place.index, at)
	e.interludes.injected = min(e.interludes.injected, at)
}

// Run runs events until none is left, pause ends the run, or an LP fails. It
// pauses first, and last unless an LP failed. A nil pause lets the run go to
// its end. Call Run once.
func (e *Engine[E]) Run(pause Pause) error {
	if e.pause = pause; pause == nil {
		e.pause = func(Time) (Time, bool) { return Never, true }
	}
	if e.started = time.Now(); e.options.Project > 0 {
		e.projector = newProjector(&e.options, len(e.lps))
		for _, w := range e.workers {
			w.timings = timings{on: true, origin: e.started}
		}
	}
	began := time.Now()
	if !e.openWindow(e.callPause()) {
		return e.err
	}
	if e.projector != nil {
		e.projector.Serial = time.Since(began)
	}
	e.barrier.release(0, e.active)
	var group errgroup.Group
	for index := 1; index < len(e.workers); index++ {
		group.Go(func() error {
			e.work(index)
			return nil
		})
	}
	e.work(0)
	return errors.Join(group.Wait(), e.err)
}

// work is the life of one worker. An empty window ends it.
func (e *Engine[E]) work(index int) {
	w := e.workers[index]
	for r := e.awaitRound(index, 0); e.barrier.span.end[0] > 0; r = e.awaitRound(index, r) {
		parity := r.serial() % 2
		if w.timings.on {
			w.timings.begin()
		}
		if w.collectMail(e.workers, 1-parity); w.timings.on {
			w.timings.mark()
		}
		total := w.runWindow(e.barrier.span, parity)
		if w.introduce(e.workers); w.timings.on {
			w.timings.end()
		}
		if !e.barrier.tree.arrive(index, r.workers(), &total) {
			continue
		}
		if e.endRound(&total, parity) {
			e.barrier.release(r, e.active)
		} else {
			e.barrier.span = span{}
			e.barrier.release(r, len(e.workers))
		}
	}
}

// endRound is the serial part of a round. It reports whether there is another.
func (e *Engine[E]) endRound(total *report, parity int) bool {
	p := e.projector
	if p == nil {
		return e.nextWindow(total, parity)
	}
	for _, w := range e.workers[:e.active] {
		p.addWorker(&w.timings)
	}
	p.closeWindow()
	began := time.Since(e.started)
	more := e.nextWindow(total, parity)
	p.Took = time.Since(e.started)
	p.Serial += p.Took - began
	return more
}

func (e *Engine[E]) awaitRound(index int, last round) round {
	r, waited := e.barrier.await(index, last)
	if r.serial() == last.serial()+1 { // otherwise the worker was not in use
		e.workers[index].waited += waited
	}
	return r
}

// nextWindow sums up a window and pauses if that is due. It reports whether there
// is another.
func (e *Engine[E]) nextWindow(total *report, parity int) bool {
	e.mailNext, e.busyLPs = total.mailNext, e.busyLPs+total.busyChange
	e.wantsPause, e.interludes.asked = e.wantsPause || total.wantsPause, e.interludes.asked || total.asked
	e.stats.addWindow(total.events, total.largestLP)
	switch next := total.next.earliest(); {
	case total.failed:
		e.endEpoch(parity)
		var first failure
		for _, w := range e.workers {
			first.keepFirst(w.context.failure)
		}
		e.err = first.err
		return false
	case e.turns.goOn(total):
		e.barrier.span = e.turns.next(total.next)
		return true
	case next < e.until && !e.wantsPause && (!e.thisEpoch().isOver(e.active, len(e.lps)) || next < e.interludes.reached):
		return e.openWindow(next)
	default:
		e.wantsPause = false
		e.endEpoch(parity)
		return e.openWindow(e.callPause())
	}
}

// callPause pauses until there is an event to run, and returns its time, or
// Never if the run is over.
func (e *Engine[E]) callPause() Time {
	for {
		until, proceed := e.pause(e.earliest())
		next := e.earliest()
		if !proceed || next == Never {
			return Never
		}
		if e.until = until; next < until {
			return next
		}
	}
}

func (e *Engine[E]) earliest() Time {
	earliest := e.mailNext
	for _, w := range e.workers[:e.active] {
		earliest = min(earliest, w.agendas[0].earliest(), w.agendas[1].earliest())
	}
	return earliest
}

// openWindow reports whether there is a window that begins at start. All LPs are level.
func (e *Engine[E]) openWindow(start Time) bool {
	if start > lastTime {
		if start != Never {
			e.err = errors.New("simulated time passed its limit of 73 years")
		}
		return false
	}
	limit, wasAsked := e.until, e.interludes.asked
	if e.options.Interlude != nil {
		start, limit = e.interlude(start)
	}
	switch {
	case e.busyLPs == 0 && e.mailNext == Never:
		e.barrier.span = together(start, min(start+e.options.QuietLookahead, limit))
	case !wasAsked && start >= e.interludes.reached && e.turns.begin(start, limit): // who has just asked may well ask again
		e.barrier.span = e.turns.next(bySide{start, start})
	default:
		e.barrier.span = together(start, min(start+e.options.Lookahead, limit))
	}
	return true
}
