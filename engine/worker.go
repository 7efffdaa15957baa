package engine

import (
	"fmt"
	"time"
)

// cacheLine covers the pair of 64-byte lines that processors fetch together.
const cacheLine = 128

// fetchedParcels is enough to set the processor fetching the rest of a batch.
const fetchedParcels = 8

// worker runs its share of the LPs, window after window.
type worker[E any] struct {
	context Context[E]
	lps     []lp[E] // all of them, shared
	agenda  agenda
	fetched Time          // only keeps the compiler from dropping the loads
	waited  time.Duration // at barriers, in this epoch
	_       [cacheLine]byte

	mail [2]outbox[E] // by the window's parity
	_    [cacheLine]byte

	// bags holds mail[parity].bags again, where no write disturbs its readers.
	bags [2][]mailbag[E]
	_    [cacheLine]byte

	report report // read by whoever reaches the barrier last
	_      [cacheLine]byte
}

// report is a worker's account of one window.
type report struct {
	next               Time // mail included
	mailNext           Time
	events             int64
	largestLP          int64 // events
	busyChange         int
	failed, wantsPause bool
	asked              bool
}

func newWorker[E any](index, workers int, lps []lp[E], places []place) *worker[E] {
	w := &worker[E]{lps: lps}
	w.context.worker, w.context.places = index, places
	for parity := range w.mail {
		// The spare room keeps other workers' slices off these cache lines.
		const spare = cacheLine / 16
		w.bags[parity] = make([]mailbag[E], workers, workers+spare)
		w.mail[parity] = outbox[E]{w.bags[parity], make([]box[E], len(lps), len(lps)+spare), make([]int32, 0, cacheLine/4)}
	}
	return w
}

// collectMail takes what was sent to this worker's LPs in a window of the given
// parity. An LP with parcels runs at once, because their boxes will be reused.
func (w *worker[E]) collectMail(senders []*worker[E], parity int) {
	places := w.context.places
	for _, sender := range senders {
		bag := &sender.bags[parity][w.context.worker]
		for i := range bag.letters {
			l := &bag.letters[i]
			*w.lps[l.to].add(l.at, l.origin) = l.event
			w.agenda.note(places[l.to].index, l.at)
		}
		for _, b := range bag.batches {
			p := &w.lps[b.to]
			p.parcels = append(p.parcels, b.parcels)
			w.agenda.note(places[b.to].index, 0)
			// Loads in this short loop overlap, so fetch each batch's start from
			// the sender's cache now, rather than line by line later.
			for i := range min(len(b.parcels), fetchedParcels) {
				w.fetched ^= b.parcels[i].At
			}
		}
	}
}

// runWindow runs each of the worker's LPs that has something to do in a window.
func (w *worker[E]) runWindow(span window, parity int) {
	c := &w.context
	c.outbox, c.mailNext, c.busyChange, c.wantsPause, c.asked = w.mail[parity], Never, 0, false, false
	c.empty()
	var events, largest int64
	a := &w.agenda
	for block := range a.blocks {
		if parity == 1 { // to and fro, so that a window begins with LPs that are still cached
			block = len(a.blocks) - 1 - block
		}
		if a.blocks[block] >= span.end {
			continue
		}
		first, blockNext := block*agendaBlock, Never
		for index := first; index < min(first+agendaBlock, len(a.next)); index++ {
			if a.next[index] < span.end {
				id := a.ids[index]
				a.next[index] = c.runLP(&w.lps[id], id, span)
				events += c.ran
				largest = max(largest, c.ran)
			}
			blockNext = min(blockNext, a.next[index])
		}
		a.blocks[block] = blockNext
	}
	c.seal()
	w.mail[parity].used = c.used
	if c.mailNext < span.end {
		c.failure.keepFirst(failure{at: span.start, err: fmt.Errorf(
			"engine: a parcel was shipped for %d ns, inside the window that ends at %d ns", c.mailNext, span.end)})
	}
	w.report = report{min(a.earliest(), c.mailNext), c.mailNext, events, largest, c.busyChange, c.failure.err != nil, c.wantsPause, c.asked}
}
