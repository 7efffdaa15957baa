package engine

import (
	"fmt"
	"math/bits"
	"sync/atomic"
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
	agendas [sides]agenda
	fetched Time          // only keeps the compiler from dropping the loads
	waited  time.Duration // at barriers, in this epoch
	_       [cacheLine]byte

	mail [2]outbox[E] // by the window's parity
	_    [cacheLine]byte

	// bags holds mail[parity].bags again, where no write disturbs its readers.
	bags [2][]mailbag[E]
	// senders has a bit for each worker that has sent to this one since LPs last
	// moved, so that a window's mail costs what the model needs, not workers squared.
	senders []atomic.Uint64
	_       [cacheLine]byte

	timings timings // while projecting
}

func newWorker[E any](index, workers int, lps []lp[E], places []place) *worker[E] {
	words := (workers + 63) / 64
	w := &worker[E]{lps: lps, senders: make([]atomic.Uint64, words, words+cacheLine/8)}
	w.context.isAddressee = make([]bool, workers, workers+cacheLine)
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
func (w *worker[E]) collectMail(workers []*worker[E], parity int) {
	for i := range w.senders {
		for word := w.senders[i].Load(); word != 0; word &= word - 1 {
			w.open(&workers[i*64+bits.TrailingZeros64(word)].bags[parity][w.context.worker])
		}
	}
}

func (w *worker[E]) open(bag *mailbag[E]) {
	places := w.context.places
	for i := range bag.letters {
		l := &bag.letters[i]
		*w.lps[l.to].add(l.at, l.origin) = l.event
		w.agendas[places[l.to].side].note(places[l.to].index, l.at)
	}
	for _, b := range bag.batches {
		p := &w.lps[b.to]
		p.parcels = append(p.parcels, b.parcels)
		w.agendas[places[b.to].side].note(places[b.to].index, 0)
		// Loads in this short loop overlap, so fetch each batch's start from
		// the sender's cache now, rather than line by line later.
		for i := range min(len(b.parcels), fetchedParcels) {
			w.fetched ^= b.parcels[i].At
		}
	}
}

// introduce makes the worker known to its new addressees, before they look for mail.
func (w *worker[E]) introduce(workers []*worker[E]) {
	c := &w.context
	for ; c.introduced < len(c.addressees); c.introduced++ {
		workers[c.addressees[c.introduced]].senders[c.worker/64].Or(1 << (c.worker % 64))
	}
}

// runWindow runs each of the worker's LPs that has something to do in a window.
func (w *worker[E]) runWindow(span span, parity int) (r report) {
	c := &w.context
	c.outbox, c.ends, c.mailNext, c.busyChange, c.wantsPause, c.asked = w.mail[parity], span.end, never(), 0, false, false
	c.empty(uint32(c.worker))
	for side := range sides {
		r.next[side] = w.runSide(&w.agendas[side], span.start[side], span.end[side], &r)
	}
	c.seal()
	w.mail[parity].used = c.used
	for side, at := range c.mailNext {
		if at < span.end[side] {
			c.failure.keepFirst(failure{at: span.start.earliest(), err: fmt.Errorf(
				"engine: a parcel was shipped for %d ns, inside the window that ends at %d ns", at, span.end[side])})
		}
	}
	r.next, r.mailNext, r.busyChange = r.next.min(c.mailNext), c.mailNext.earliest(), c.busyChange
	r.failed, r.wantsPause, r.asked = c.failure.err != nil, c.wantsPause, c.asked
	return r
}

// runSide runs the LPs of one agenda, counts their events, and returns when the first is due again.
func (w *worker[E]) runSide(a *agenda, start, end Time, r *report) (next Time) {
	c, backwards := &w.context, a.backwards
	if next = Never; start < end { // to and fro, so that a window begins with LPs that are still cached
		a.backwards = !backwards
	}
	for block := range a.blocks {
		if backwards {
			block = len(a.blocks) - 1 - block
		}
		if a.blocks[block] < end {
			first, blockNext := block*agendaBlock, Never
			for index := first; index < min(first+agendaBlock, len(a.next)); index++ {
				if a.next[index] < end {
					id := a.ids[index]
					a.next[index] = c.runLP(&w.lps[id], id, start, end)
					a.loads[index] += c.ran
					if r.events, r.largestLP = r.events+c.ran, max(r.largestLP, c.ran); w.timings.on {
						w.timings.noteLP(id, c.ran)
					}
				}
				blockNext = min(blockNext, a.next[index])
			}
			a.blocks[block] = blockNext
		}
		next = min(next, a.blocks[block])
	}
	return next
}
