package engine

import "time"

// An epoch's length grows with the workers and the LPs, so that the serial work of
// a pause stays a small share.
const (
	epochEventsPerWorker = 1 << 16
	epochEventsPerLP     = 256 // for each epochWorkers, or fewer
	epochWorkers         = 8
	epochWindows         = 4096
)

// epoch holds the totals of one epoch, or of all up to the current one.
type epoch struct {
	events, windows int64
	elapsed         time.Duration
}

func (e epoch) isOver(workers, lps int) bool {
	return e.events >= int64(epochEventsPerWorker*workers+epochEventsPerLP*lps*max(1, workers/epochWorkers)) || e.windows >= int64(epochWindows+lps)
}

// thisEpoch returns the counts since the last pause.
func (e *Engine[E]) thisEpoch() epoch {
	return epoch{events: e.stats.Events - e.epoch.events, windows: e.stats.Windows - e.epoch.windows}
}

// endEpoch books the workers' time and fits the workers to the load.
func (e *Engine[E]) endEpoch(parity int) {
	last, now := e.thisEpoch(), time.Since(e.started)
	last.elapsed, e.epoch = now-e.epoch.elapsed, epoch{e.stats.Events, e.stats.Windows, now}
	for i, w := range e.workers[:e.active] {
		spent := &e.stats.Workers[i]
		spent.Busy += max(0, last.elapsed-w.waited)
		spent.Waiting += w.waited
		w.waited = 0
		for _, a := range w.agendas {
			for index, load := range a.loads {
				e.balance.loads[a.ids[index]], a.loads[index] = load, load/2 // older epochs count for less
			}
		}
	}
	if e.balance.update(e.pool.size(len(e.workers), e.active, last)) {
		e.assign()
		forwardMail(e.workers, parity)
	}
}

// assign gives each LP to its owner.
func (e *Engine[E]) assign() {
	next := make([]Time, len(e.lps))
	for i, place := range e.places {
		next[i] = e.workers[place.worker].agendas[place.side].next[place.index]
	}
	for _, w := range e.workers {
		w.agendas[0].reset()
		w.agendas[1].reset()
	}
	for i, owner := range e.balance.owners {
		p := &e.places[i]
		p.worker, p.index = uint32(owner), e.workers[owner].agendas[p.side].add(uint32(i), next[i], e.balance.loads[i]/2)
	}
	e.active = e.balance.workers
}
