package engine

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Waking a parked worker takes longer than most windows, so a worker spins
// first. It yields now and then so that other goroutines, the garbage collector
// among them, still get a core.
const (
	spinsPerLook = 128 // at the clock
	yieldAfter   = 10 * time.Microsecond
	sleepAfter   = 200 * time.Microsecond
)

// round names one release of the barrier: a serial number, and below it the
// number of workers that take part. The others sleep through the round.
type round uint64

const roundWorkerBits = 20

func (r round) workers() int { return int(r % (1 << roundWorkerBits)) }
func (r round) serial() int  { return int(r >> roundWorkerBits) }

// barrier separates windows. The last worker to arrive has the engine to
// itself until it calls release.
type barrier struct {
	_       [cacheLine]byte
	current atomic.Uint64
	// span shares a cache line with current, as it is read right after.
	span     span
	_        [cacheLine]byte
	asleep   []atomic.Bool
	started  time.Time
	patience time.Duration // before a worker sleeps
	alarms   []chan struct{}
	tree     arrivalTree
}

func (b *barrier) init(workers int) {
	b.started, b.tree = time.Now(), newArrivalTree(workers)
	if workers <= runtime.NumCPU() { // otherwise a spinning worker only keeps out the one it waits for
		b.patience = sleepAfter
	}
	b.asleep = make([]atomic.Bool, workers)
	b.alarms = make([]chan struct{}, workers)
	for i := range b.alarms {
		b.alarms[i] = make(chan struct{}, 1)
	}
}

// release starts the round after r with the given number of workers.
func (b *barrier) release(r round, workers int) {
	b.current.Store(uint64(r.serial()+1)<<roundWorkerBits | uint64(workers))
	for i := range workers {
		if b.asleep[i].Load() && b.asleep[i].Swap(false) {
			b.alarms[i] <- struct{}{}
		}
	}
}

// poll returns the current round, and whether it is a new one for the worker.
func (b *barrier) poll(worker int, last round) (round, bool) {
	r := round(b.current.Load())
	return r, r != last && worker < r.workers()
}

// await returns the first round after last that includes the worker, and about
// how long that took.
func (b *barrier) await(worker int, last round) (r round, waited time.Duration) {
	r, ready := b.poll(worker, last)
	if ready {
		return r, 0
	}
	from := time.Since(b.started)
	for yieldAt := yieldAfter; ; {
		for range spinsPerLook {
			if r, ready = b.poll(worker, last); ready {
				return r, waited
			}
		}
		if waited >= b.patience {
			b.sleep(worker, last)
		} else if waited >= yieldAt {
			runtime.Gosched()
			yieldAt = waited + yieldAfter
		}
		waited = time.Since(b.started) - from
	}
}

// sleep may return early. Whoever clears the flag first decides whether an
// alarm is sent, so none is lost or left over.
func (b *barrier) sleep(worker int, last round) {
	b.asleep[worker].Store(true)
	if _, ready := b.poll(worker, last); ready && b.asleep[worker].Swap(false) {
		return
	}
	<-b.alarms[worker]
}
