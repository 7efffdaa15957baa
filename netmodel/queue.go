package netmodel

import "github.com/weftsim/weft/engine"

// arrival is a packet with the time at which its last bit reaches a port.
type arrival = engine.Parcel[packet]

// queue holds arrivals by time and header order, in a ring. Its counters run
// freely, and start again when it empties, so that a queue that is mostly short
// stays in a few cache lines.
type queue struct {
	ring []arrival // its length is a power of two
	head uint32
	// fixed is the first entry that is still in the future, which alone may be
	// overtaken. Only a switch port keeps entries before it.
	fixed uint32
	tail  uint32
}

func (q *queue) at(index uint32) *arrival { return &q.ring[index&uint32(len(q.ring)-1)] }
func (q *queue) isEmpty() bool            { return q.head == q.tail }

// next returns the time of the first entry that is in the future.
func (q *queue) next() engine.Time {
	if q.fixed == q.tail {
		return engine.Never
	}
	return q.at(q.fixed).At
}

// pop removes the first entry, which stays readable until the next is added.
func (q *queue) pop() *arrival {
	a := q.at(q.head)
	q.head++
	q.fixed = q.head
	return a
}

// push adds an entry at the end, for the caller to fill.
func (q *queue) push() *arrival {
	if int(q.tail-q.head) == len(q.ring) {
		q.grow()
	}
	q.tail++
	return q.at(q.tail - 1)
}

// insert adds an entry in its place. A link delivers in order and few links
// feed one queue at a time, so that place is near the end.
func (q *queue) insert(a *arrival) {
	hole := q.push()
	for index := q.tail - 1; index != q.fixed; index-- {
		before := q.at(index - 1)
		if before.At < a.At || before.At == a.At && before.Event.head.order() <= a.Event.head.order() {
			break
		}
		*hole, hole = *before, before
	}
	*hole = *a
}

func (q *queue) rewind() {
	if q.isEmpty() {
		q.head, q.fixed, q.tail = 0, 0, 0
	}
}

//go:noinline
func (q *queue) grow() {
	old := *q
	q.ring = make([]arrival, max(4, 2*len(old.ring)))
	for index := q.head; index != q.tail; index++ {
		*q.at(index) = *old.at(index)
	}
}

// unit is a part of a site that runs through a frame on its own: a station or a
// switch port.
type unit struct {
	queue queue
	index uint32      // in the site's set of active units of its kind
	due   engine.Time // when it next has something to do
}

// unitSet has a bit for each unit whose due time is not engine.Never.
type unitSet []uint64

func newUnitSet(units int) unitSet {
	// A whole cache line at least, which no other worker writes to.
	return make(unitSet, (units+63)/64, max((units+63)/64, 8))
}

func (set unitSet) wake(u *unit, at engine.Time) {
	u.due = min(u.due, at)
	set[u.index/64] |= 1 << (u.index % 64)
}
