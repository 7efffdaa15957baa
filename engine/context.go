package engine

import (
	"fmt"
	"math"
)

// Process is the model's side of one LP.
type Process[E any] interface {
	// Run handles the LP's parcels, if the model has any, and its events of one
	// window: it calls c.Next until that returns nil. The context is valid only
	// until Run returns.
	Run(c *Context[E])
}

// ownOrigin sorts an LP's own events behind those that were posted to it.
const ownOrigin = math.MaxUint32

// lp holds a logical process between its windows. Only its worker touches it.
type lp[E any] struct {
	process Process[E]
	parcels [][]Parcel[E] // in their senders' boxes
	ordered heap[E]       // by origin and arrival here
	keyed   heap[E]
	added   uint64
	busy    bool
	_       [24]byte
}

func (p *lp[E]) add(at Time, origin uint32) *E {
	p.added++
	return p.ordered.push(at, Key{uint64(origin), p.added})
}

// Context is an LP's access to the engine while it runs.
//
// The methods that add an event return storage that holds stale data. The
// caller must assign all of it before its next call to the context.
type Context[E any] struct {
	sender[E]
	now        Time
	windowEnd  Time
	ends       bySide
	lp         *lp[E]
	id         uint32
	worker     int
	ran        int64 // events
	resumeAt   Time
	wantsPause bool  // after this window
	asked      bool  // for the interlude after this window
	busyChange int32 // in the number of busy LPs, in this window
	held       E     // the event being run
	discarded  E     // given out for an event that was refused
	failure    failure
}

// failure is a model's error with the place that orders it among others.
type failure struct {
	err error
	at  Time
	lp  uint32
}

func (f *failure) keepFirst(other failure) {
	if other.err != nil && (f.err == nil || other.at < f.at || other.at == f.at && other.lp < f.lp) {
		*f = other
	}
}

// Now returns the time of the event being handled, and before the first one the
// start of the window.
func (c *Context[E]) Now() Time { return c.now }

// WindowEnd returns the time before which the LP may act. No result may depend
// on it.
func (c *Context[E]) WindowEnd() Time { return c.windowEnd }

// Worker returns the index of the worker that runs the LP in this window, for
// counters that are kept per worker. No result may depend on it.
func (c *Context[E]) Worker() int { return c.worker }

// Fail ends the run after this window. Of several errors, Engine.Run returns
// the earliest, and of those the lowest LP's.
func (c *Context[E]) Fail(err error) { c.failure.keepFirst(failure{err, c.now, c.id}) }

// RequestPause makes the engine pause after this window.
func (c *Context[E]) RequestPause() { c.wantsPause = true }

// AskInterlude sets Standing.Asked after this window.
func (c *Context[E]) AskInterlude() { c.asked = true }

// Schedule adds an event for the running LP at a time not before Now.
func (c *Context[E]) Schedule(at Time) *E {
	if at < c.now {
		return c.refusePast(at)
	}
	return c.lp.add(at, ownOrigin)
}

// ScheduleKeyed adds an event for the running LP whose place in its nanosecond
// follows from its key, and not from when it was scheduled. Events with equal
// time and key must be interchangeable.
func (c *Context[E]) ScheduleKeyed(at Time, key Key) *E {
	if at < c.now {
		return c.refusePast(at)
	}
	return c.lp.keyed.push(at, key)
}

// Post adds an event for another LP, at least one look-ahead after Now. An
// event that would land in the current window fails the run.
func (c *Context[E]) Post(to int32, at Time) *E {
	if end := c.ends[c.places[to].side]; at < end {
		c.Fail(fmt.Errorf("engine: at %d ns LP %d posted an event to LP %d for %d ns, inside the window that ends at %d ns",
			c.now, c.id, to, at, end))
		return &c.discarded
	}
	return c.post(to, c.id, at)
}

func (c *Context[E]) refusePast(at Time) *E {
	c.Fail(fmt.Errorf("engine: at %d ns LP %d scheduled an event in the past, at %d ns", c.now, c.id, at))
	return &c.discarded
}

// Peek returns the time of the LP's next event, in this window or later, or Never.
func (c *Context[E]) Peek() Time { return min(c.lp.ordered.earliest(), c.lp.keyed.earliest()) }

// Next moves to the LP's next event in the window and returns it, or nil when
// there is none. The event may be read until the next call.
func (c *Context[E]) Next() *E {
	first := &c.lp.ordered
	if c.lp.keyed.earliest() < first.earliest() {
		first = &c.lp.keyed
	}
	if first.earliest() >= c.windowEnd {
		return nil
	}
	c.now = first.earliest()
	first.pop(&c.held)
	c.ran++
	return &c.held
}

// Parcels returns the batches of parcels that were shipped to the LP in the
// last window, which are gone when Run returns. One LP's parcels are in their
// order; how those of different LPs mix depends on the workers.
func (c *Context[E]) Parcels() [][]Parcel[E] { return c.lp.parcels }

// Report tells the engine of work that the LP keeps in order itself: how many
// events it ran, and when it must run again, or Never. It holds until the LP's
// next run.
func (c *Context[E]) Report(events int64, next Time) {
	c.ran += events
	c.resumeAt = next
}

// SetBusy says whether the LP may send mail sooner than Options.QuietLookahead
// allows. It holds until the next call.
func (c *Context[E]) SetBusy(busy bool) {
	if busy == c.lp.busy {
		return
	}
	if c.lp.busy = busy; busy {
		c.busyChange++
	} else {
		c.busyChange--
	}
}

// runLP runs one LP to the end of the window, and returns when it is due next.
func (c *Context[E]) runLP(p *lp[E], id uint32, start, end Time) Time {
	c.lp, c.id, c.now, c.windowEnd, c.ran, c.resumeAt = p, id, start, end, 0, Never
	p.process.Run(c)
	for i := range p.parcels {
		p.parcels[i] = nil
	}
	p.parcels = p.parcels[:0]
	return min(c.resumeAt, c.Peek())
}
