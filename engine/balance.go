package engine

import "time"

// An epoch's length grows with the number of LPs, so that the serial work of a
// pause stays a small share.
const (
	epochEventsPerWorker = 1 << 16
	epochEventsPerLP     = 256
	epochWindows         = 4096
)

// imbalancePercent is how far the busiest worker may lie above the mean before
// LPs move and lose their warm caches.
const imbalancePercent = 5

// epoch holds the totals of one epoch, or of all up to the current one.
type epoch struct {
	events, windows int64
	elapsed         time.Duration
}

func (e *Engine[E]) epochIsOver() bool {
	return e.stats.Events-e.epoch.events >= int64(epochEventsPerWorker*e.active+epochEventsPerLP*len(e.lps)) ||
		e.stats.Windows-e.epoch.windows >= int64(epochWindows+len(e.lps))
}

// endEpoch books the workers' time and fits the workers to the load.
func (e *Engine[E]) endEpoch(parity int) {
	last := e.epoch
	e.epoch = epoch{e.stats.Events, e.stats.Windows, time.Since(e.started)}
	for i, w := range e.workers[:e.active] {
		spent := &e.stats.Workers[i]
		spent.Busy += max(0, e.epoch.elapsed-last.elapsed-w.waited)
		spent.Waiting += w.waited
		w.waited = 0
	}
	useful := e.pool.size(len(e.workers), e.active, epoch{e.epoch.events - last.events, e.epoch.windows - last.windows, e.epoch.elapsed - last.elapsed})
	if useful != e.active || e.unbalanced() {
		senders := e.workers[:e.active]
		e.assign(useful)
		forwardMail(senders, parity, e.places)
	}
	for i := range e.lps {
		e.lps[i].load /= 2 // older epochs count for less
	}
}

func (e *Engine[E]) unbalanced() bool {
	var total, largest int64
	for _, w := range e.workers[:e.active] {
		var load int64
		for _, id := range w.agenda.ids {
			load += e.lps[id].load
		}
		total += load
		largest = max(largest, load)
	}
	return 100*largest*int64(e.active) > (100+imbalancePercent)*total
}

// assign spreads the LPs over the first workers.
func (e *Engine[E]) assign(workers int) {
	loads := make([]int64, len(e.lps))
	next := make([]Time, len(e.lps))
	for i, place := range e.places {
		loads[i] = e.lps[i].load
		next[i] = e.workers[place.worker].agenda.next[place.index]
	}
	for _, w := range e.workers {
		w.agenda.reset()
	}
	for i, owner := range e.options.Spread(loads, workers) {
		e.places[i] = place{uint32(owner), e.workers[owner].agenda.add(uint32(i), next[i])}
	}
	e.active = workers
}

func dealInTurn(loads []int64, workers int) []int {
	owners := make([]int, len(loads))
	for i := range owners {
		owners[i] = i % workers
	}
	return owners
}
