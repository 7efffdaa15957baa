package netmodel

import (
	"math"
	"unsafe"

	"github.com/weftsim/weft/engine"
)

// arrival is a packet with the time at which its last bit reaches a port.
type arrival = engine.Parcel[packet]

// cursor is the offset in bytes of an entry in a queue's array.
type cursor uintptr

// step is the distance from one cursor to the next.
const step = cursor(unsafe.Sizeof(arrival{}))

// queue holds arrivals by time and then by the order of their headers.
//
// Every hop of every packet goes through one, and with a slice the bounds checks
// and index arithmetic were a quarter of all instructions. So this type
// uses package unsafe, and two sentinels take the place of the checks: the
// array's first entry is earlier than any, and the one at tail is at engine.Never.
// Always step <= head <= fixed <= tail <= limit, and limit is the array's last
// entry. Builds with the race detector check each access against the array.
type queue struct {
	array unsafe.Pointer
	head  cursor // the entries before it are gone
	// fixed is the first entry that a new one may overtake. It is head, except
	// at a switch port.
	fixed       cursor
	tail, limit cursor
}

// newQueue returns an empty queue without room. Its copies share its array
// until they grow, and never write to it.
func newQueue() queue {
	return queue{unsafe.Pointer(&[2]arrival{{At: math.MinInt64}, {At: engine.Never}}), step, step, step, step}
}

func (q *queue) at(c cursor) *arrival { return (*arrival)(unsafe.Add(q.array, c)) }

// following returns the entry after one of a queue's that is not at its tail.
func following(a *arrival) *arrival { return (*arrival)(unsafe.Add(unsafe.Pointer(a), step)) }

// between returns the entries from one cursor up to another.
func (q *queue) between(from, to cursor) []arrival { return unsafe.Slice(q.at(from), (to-from)/step) }

func (q *queue) isEmpty() bool { return q.head == q.tail }
func (q *queue) isFull() bool  { return q.tail == q.limit }

// next returns the time of entry fixed, or engine.Never.
func (q *queue) next() engine.Time { return q.at(q.fixed).At }

// pop removes the first entry, which stays readable until the next is added.
func (q *queue) pop() *arrival {
	a := q.at(q.head)
	q.head += step
	q.fixed = q.head
	return a
}

// push adds an entry at the end, for the caller to fill. The queue is not full.
func (q *queue) push() *arrival {
	a := q.at(q.tail)
	q.tail += step
	following(a).At = engine.Never
	return a
}

// place moves the entry that was just pushed to where it belongs, and returns it
// for the caller to fill. A link delivers in order and few links feed one queue
// at a time, so that is near the end.
func (q *queue) place(hole *arrival, at engine.Time, head header) *arrival {
	for {
		before := (*arrival)(unsafe.Add(unsafe.Pointer(hole), -int(step)))
		if before.At < at || before.At == at && before.Event.head>>32 <= head>>32 || hole == q.at(q.fixed) {
			return hole
		}
		*hole, hole = *before, before
	}
}

// insert adds an entry in its place.
func (q *queue) insert(a *arrival) {
	if q.isFull() {
		q.makeRoom()
	}
	*q.place(q.push(), a.At, a.Event.head) = *a
}

// remove takes out the entries from fixed up to a cursor.
func (q *queue) remove(to cursor) {
	if to != q.fixed {
		copy(q.between(q.fixed, q.tail), q.between(to, q.tail+step))
		q.tail -= to - q.fixed
	}
}

// makeRoom moves the entries to the front, of a larger array if they fill half of this one.
//
//go:noinline
func (q *queue) makeRoom() {
	live, gone := q.between(q.head, q.tail+step), q.head-step
	if 2*gone < q.limit-step || gone == 0 {
		array := make([]arrival, max(8, 2*(q.limit/step+1)))
		array[0] = *q.at(0)
		q.array, q.limit = unsafe.Pointer(&array[0]), cursor(len(array)-1)*step
	}
	copy(q.between(step, q.limit+step), live)
	q.head, q.fixed, q.tail = step, q.fixed-gone, q.tail-gone
}

// rewind moves a few remaining entries to the front, so that a queue that is
// mostly short stays in a few cache lines.
func (q *queue) rewind() {
	if gone := q.head - step; q.tail-q.head <= 4*step && gone > q.tail-q.head {
		for c := q.head; c <= q.tail; c += step {
			*q.at(c - gone) = *q.at(c)
		}
		q.head, q.fixed, q.tail = step, q.fixed-gone, q.tail-gone
	}
}
