package engine

import (
	"fmt"
	"math"
)

// Process is the model's side of one LP.
type Process[E any] interface {
	// Run handles the LP's events of one window: it calls c.Next until that
	// returns nil. The context is valid only until Run returns.
	Run(c *Context[E])
}

// ownOrigin sorts an LP's own events behind those that were posted to it.
const ownOrigin = math.MaxUint32

// nearHorizon divides the waiting events that each frame looks over from those
// kept in a heap. Looking is cheaper for the first few frames.
const nearHorizon = 4 * Microsecond

// envelope is an event outside the wheel.
type envelope[E any] struct {
	at     Time
	origin uint32
	to     uint32 // only in a mailbox
	event  E
}

// lp holds a logical process between its windows. Only its worker touches it.
type lp[E any] struct {
	// near is unsorted, but events of one origin and time are in their order,
	// and come after any such events in far.
	near    []envelope[E]
	far     heap[E]
	keyed   heap[E]
	process Process[E]
	farSeq  uint64
	load    int64 // events since the last pause
	_       [24]byte
}

// Context is an LP's access to the engine while it runs.
//
// The methods that add an event return storage that holds stale data. The
// caller must assign all of it before its next call to the context. Filling
// the event in place saves a copy that the processor cannot forward cheaply.
type Context[E any] struct {
	now        Time
	frameStart Time
	frameEnd   Time
	windowEnd  Time
	nearNext   Time // earliest in lp.near
	keyedNext  Time // earliest in lp.keyed
	lp         *lp[E]
	id         uint32
	ran        int64 // events of closed frames and keyed events
	held       E     // the keyed event being run
	discarded  E     // given out for an event that was refused
	failure    failure
	postOffice[E]
	wheel wheel[E]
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

// Now returns the time of the event being handled.
func (c *Context[E]) Now() Time { return c.now }

// Worker returns the index of the worker that runs the LP in this window, for
// counters that are kept per worker. No result may depend on it.
func (c *Context[E]) Worker() int { return int(c.worker) }

// Fail ends the run after this window. Of several errors, Engine.Run returns
// the earliest, and of those the lowest LP's.
func (c *Context[E]) Fail(err error) { c.failure.keepFirst(failure{err, c.now, c.id}) }

// Schedule adds an event for the running LP at a time not before Now.
func (c *Context[E]) Schedule(at Time) *E {
	if uint64(at-c.now) < uint64(c.frameEnd-c.now) {
		return c.wheel.append(uint32(at - c.frameStart))
	}
	if at < c.now {
		return c.refusePast(at)
	}
	c.nearNext = min(c.nearNext, at)
	return &appendEnvelope(&c.lp.near, at, ownOrigin).event
}

// ScheduleKeyed adds an event for the running LP whose place in its nanosecond
// follows from its key, and not from when it was scheduled. Events with equal
// time and key must be interchangeable.
func (c *Context[E]) ScheduleKeyed(at Time, key Key) *E {
	if at < c.now {
		return c.refusePast(at)
	}
	c.keyedNext = min(c.keyedNext, at)
	return c.lp.keyed.push(at, key)
}

// Post adds an event for another LP, at least one look-ahead after Now. An
// event that would land in the current window fails the run.
func (c *Context[E]) Post(to int32, at Time) *E {
	if at < c.windowEnd {
		return c.refuseEarlyPost(to, at)
	}
	place := c.places[to]
	if place.worker == c.worker {
		c.agenda.note(place.index, at)
		return &appendEnvelope(&c.lps[to].near, at, c.id).event
	}
	c.mailNext = min(c.mailNext, at)
	letter := appendEnvelope(&c.outbox[place.worker], at, c.id)
	letter.to = uint32(to)
	return &letter.event
}

func (c *Context[E]) refusePast(at Time) *E {
	c.Fail(fmt.Errorf("engine: at %d ns LP %d scheduled an event in the past, at %d ns", c.now, c.id, at))
	return &c.discarded
}

func (c *Context[E]) refuseEarlyPost(to int32, at Time) *E {
	c.Fail(fmt.Errorf("engine: at %d ns LP %d posted an event to LP %d for %d ns, inside the window that ends at %d ns",
		c.now, c.id, to, at, c.windowEnd))
	return &c.discarded
}

func appendEnvelope[E any](box *[]envelope[E], at Time, origin uint32) *envelope[E] {
	n := len(*box)
	if n < cap(*box) {
		*box = (*box)[:n+1]
	} else {
		*box = append(*box, envelope[E]{})
	}
	e := &(*box)[n]
	e.at, e.origin = at, origin
	return e
}

// Next moves to the LP's next event in the window and returns it, or nil when
// there is none. The event may be read until the next call.
func (c *Context[E]) Next() *E {
	w := &c.wheel
	if w.current == w.tails[w.slot%wheelSlots] {
		return c.advance()
	}
	w.current = w.links[w.current]
	return &w.events[w.current]
}

// advance finds the next event once the current nanosecond's list has run out.
func (c *Context[E]) advance() *E {
	w := &c.wheel
	for slot := w.closeSlot(); ; slot = w.firstSlot() {
		at := c.frameStart + Time(slot)
		if c.keyedNext < min(at, c.frameEnd) {
			return c.takeKeyed()
		}
		if slot < wheelSlots {
			c.now, w.slot, w.current = at, slot, w.links[slot]
			return &w.events[w.current]
		}
		c.ran += int64(w.used - wheelSlots)
		w.used, w.current = wheelSlots, w.slot
		next := c.earliest()
		if next >= c.windowEnd {
			return nil
		}
		c.openFrame(next)
	}
}

func (c *Context[E]) takeKeyed() *E {
	keyed := &c.lp.keyed
	c.now, c.held = c.keyedNext, (*keyed)[0].event
	keyed.dropFirst()
	c.keyedNext = keyed.earliest()
	c.wheel.slot = uint32(c.now - c.frameStart)
	c.wheel.current = c.wheel.slot
	c.ran++
	return &c.held
}

func (c *Context[E]) earliest() Time { return min(c.nearNext, c.keyedNext, c.lp.far.earliest()) }

// openFrame moves the LP's events of the frame that begins at start into the
// empty wheel.
func (c *Context[E]) openFrame(start Time) {
	end := min(start+wheelSlots, c.windowEnd)
	c.now, c.frameStart, c.frameEnd = start, start, end
	p, w := c.lp, &c.wheel
	w.slot, w.current = 0, 0
	for p.far.earliest() < end {
		first := &p.far[0]
		*w.insert(uint32(first.at-start), uint32(first.key.Major)) = first.event
		p.far.dropFirst()
	}
	near, kept, next := p.near, 0, Never
	for i := range near {
		switch e := &near[i]; {
		case e.at < end:
			*w.insert(uint32(e.at-start), e.origin) = e.event
		case e.at < end+nearHorizon:
			next = min(next, e.at)
			near[kept] = *e
			kept++
		default:
			p.farSeq++
			*p.far.push(e.at, Key{uint64(e.origin), p.farSeq}) = e.event
		}
	}
	p.near, c.nearNext = near[:kept], next
}

// runLP runs one LP, whose first event is at start, to the end of the window.
// It returns the time of the LP's next event.
func (c *Context[E]) runLP(id uint32, start Time) Time {
	p := &c.lps[id]
	c.lp, c.id, c.ran, c.keyedNext = p, id, 0, p.keyed.earliest()
	c.openFrame(start)
	p.process.Run(c)
	p.load += c.ran
	return c.earliest()
}
