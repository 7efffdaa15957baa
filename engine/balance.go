package engine

import "time"

// A stint is the run of windows between two pauses. Its length grows with the
// number of LPs, so that the serial work of a pause stays a small share.
const (
	stintEventsPerWorker = 1 << 16
	stintEventsPerLP     = 256
	stintWindows         = 4096
)

// imbalancePercent is how far the busiest worker may lie above the mean before
// LPs move and lose their warm caches.
const imbalancePercent = 5

// stint holds the totals of one stint, or of all up to the current one.
type stint struct {
	events, windows int64
	elapsed         time.Duration
}

func (e *Engine[E]) stintIsOver() bool {
	return e.stats.Events-e.stint.events >= int64(stintEventsPerWorker*e.active+stintEventsPerLP*len(e.lps)) ||
		e.stats.Windows-e.stint.windows >= int64(stintWindows+len(e.lps))
}

// endStint books the workers' time and fits the workers to the load.
func (e *Engine[E]) endStint(parity int) {
	last := e.stint
	e.stint = stint{e.stats.Events, e.stats.Windows, time.Since(e.started)}
	for i, w := range e.workers[:e.active] {
		spent := &e.stats.Workers[i]
		spent.Busy += max(0, e.stint.elapsed-last.elapsed-w.waited)
		spent.Waiting += w.waited
		w.waited = 0
	}
	useful := e.crew.size(len(e.workers), e.active, stint{e.stint.events - last.events, e.stint.windows - last.windows, e.stint.elapsed - last.elapsed})
	if useful != e.active || e.unbalanced() {
		senders := e.workers[:e.active]
		e.assign(useful)
		forwardMail(senders, parity, e.places)
	}
	for i := range e.lps {
		e.lps[i].load /= 2 // older stints count for less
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
