package engine

import "time"

// cacheLine covers the pair of 64-byte lines that processors fetch together.
const cacheLine = 128

// place says where an LP lives: with which worker, and where in its agenda.
type place struct{ worker, index uint32 }

// postOffice is what a worker needs to get an event to any LP. Events for its
// own LPs go straight to them; others wait in the outbox for the barrier.
type postOffice[E any] struct {
	worker   uint32
	lps      []lp[E] // all of them, shared
	places   []place // shared, and written only during a pause
	agenda   agenda
	outbox   [][]envelope[E] // by receiving worker
	mailNext Time            // earliest in outbox
}

// deliver files another worker's letters with their LPs.
func (o *postOffice[E]) deliver(letters []envelope[E]) {
	for i := range letters {
		letter := &letters[i]
		o.agenda.note(o.places[letter.to].index, letter.at)
		appendEnvelope(&o.lps[letter.to].near, letter.at, letter.origin).event = letter.event
	}
}

// worker runs its share of the LPs, window after window.
type worker[E any] struct {
	context Context[E]
	waited  time.Duration // at barriers
	_       [cacheLine]byte

	// mail holds the outboxes of even and odd windows. The worker fills one
	// while the others read the other, so one barrier per window is enough.
	mail [2][][]envelope[E]
	_    [cacheLine]byte

	report report // read by whoever reaches the barrier last
	_      [cacheLine]byte
}

// report is a worker's account of one window.
type report struct {
	next      Time
	events    int64
	largestLP int64 // events
	failed    bool
}

func newWorker[E any](index, workers int, lps []lp[E], places []place) *worker[E] {
	w := &worker[E]{}
	w.context.postOffice = postOffice[E]{worker: uint32(index), lps: lps, places: places}
	w.context.wheel.init()
	for parity := range w.mail {
		w.mail[parity] = make([][]envelope[E], workers, workers+cacheLine/16)
	}
	return w
}

// collectMail takes what the other workers sent in a window of this parity.
func (w *worker[E]) collectMail(senders []*worker[E], parity int) {
	for _, sender := range senders {
		if sender != w {
			w.context.deliver(sender.mail[parity][w.context.worker])
		}
	}
}

func (w *worker[E]) emptyOutbox(parity int) {
	for to, letters := range w.mail[parity] {
		if len(letters) > 0 {
			w.mail[parity][to] = letters[:0]
		}
	}
}

// runWindow runs each of the worker's LPs that has an event before end.
func (w *worker[E]) runWindow(end Time, parity int) {
	c := &w.context
	w.emptyOutbox(parity)
	c.windowEnd, c.outbox, c.mailNext = end, w.mail[parity], Never
	var events, largest int64
	a := &c.agenda
	for block, earliest := range a.blocks {
		if earliest >= end {
			continue
		}
		a.blocks[block] = Never
		first := uint32(block) * agendaBlock
		for index := first; index < min(first+agendaBlock, uint32(len(a.next))); index++ {
			next := a.next[index]
			if next < end {
				a.next[index] = Never
				next = c.runLP(a.ids[index], next)
				events += c.ran
				largest = max(largest, c.ran)
			}
			a.note(index, next)
		}
	}
	w.report = report{min(a.earliest(), c.mailNext), events, largest, c.failure.err != nil}
}
