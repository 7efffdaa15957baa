package packet

import (
	"math"
	"unsafe"

	"github.com/weftsim/weft/engine"
)

// Arrival is a packet with the time at which its last bit reaches a port.
type Arrival = engine.Parcel[Packet]

// cursor is the offset in bytes of an entry in a queue's array.
type cursor uintptr

// step is the distance from one cursor to the next.
const step = cursor(unsafe.Sizeof(Arrival{}))

// Queue holds arrivals by time and then by the order of their headers. Its
// owner may admit the first of them, which no new one can then overtake.
//
// Every hop of every packet goes through one, and with a slice the bounds checks
// and index arithmetic were a quarter of all instructions. So this type
// uses package unsafe, and two sentinels take the place of the checks: the
// array's first entry is earlier than any, and the one at tail is at engine.Never.
// Always step <= head <= admitted <= tail <= limit, and limit is the array's last
// entry. Builds with the race detector check each access against the array.
type Queue struct {
	array       unsafe.Pointer
	head        cursor // the entries before it are gone
	admitted    cursor // the first entry that is not
	tail, limit cursor
}

// NewQueue returns an empty queue without room. Its copies share its array
// until they grow, and never write to it.
func NewQueue() Queue {
	return Queue{unsafe.Pointer(&[2]Arrival{{At: math.MinInt64}, {At: engine.Never}}), step, step, step, step}
}

func (q *Queue) at(c cursor) *Arrival { return (*Arrival)(unsafe.Add(q.array, c)) }

func (q *Queue) between(from, to cursor) []Arrival { return unsafe.Slice(q.at(from), (to-from)/step) }

// Following returns the entry after one of a queue's. After the last comes one
// at engine.Never.
func Following(a *Arrival) *Arrival { return (*Arrival)(unsafe.Add(unsafe.Pointer(a), step)) }

// IsEmpty reports whether no entry is left.
func (q *Queue) IsEmpty() bool { return q.head == q.tail }

// IsFull reports whether Push needs MakeRoom first.
func (q *Queue) IsFull() bool { return q.tail == q.limit }

// First returns the first entry, or one at engine.Never.
func (q *Queue) First() *Arrival { return q.at(q.head) }

// Next returns the first entry that is not admitted, or one at engine.Never.
func (q *Queue) Next() *Arrival { return q.at(q.admitted) }

// Admitted returns the entries that are.
func (q *Queue) Admitted() []Arrival { return q.between(q.head, q.admitted) }

// Coming returns the entries that are not admitted.
func (q *Queue) Coming() []Arrival { return q.between(q.admitted, q.tail) }

// Admit admits Next.
func (q *Queue) Admit() { q.admitted += step }

// Pop removes the first entry of a queue that admits none. It stays readable
// until the next is added.
func (q *Queue) Pop() *Arrival {
	a := q.at(q.head)
	q.head += step
	q.admitted = q.head
	return a
}

// Drop removes the first entries, admitted or not.
func (q *Queue) Drop(count int) {
	q.head += cursor(count) * step
	q.admitted = max(q.admitted, q.head)
}

// RemoveComing takes out the first entries that are not admitted.
func (q *Queue) RemoveComing(count int) {
	if gap := cursor(count) * step; gap > 0 {
		copy(q.between(q.admitted, q.tail), q.between(q.admitted+gap, q.tail+step))
		q.tail -= gap
	}
}

// Push adds an entry at the end, for the caller to fill. The queue is not full.
func (q *Queue) Push() *Arrival {
	a := q.at(q.tail)
	q.tail += step
	Following(a).At = engine.Never
	return a
}

// Place moves the entry that was just pushed to where it belongs, and returns it
// for the caller to fill. A link delivers in order and few links feed one queue
// at a time, so that is near the end.
func (q *Queue) Place(hole *Arrival, at engine.Time, head Header) *Arrival {
	for {
		before := (*Arrival)(unsafe.Add(unsafe.Pointer(hole), -int(step)))
		if before.At < at || before.At == at && before.Event.Head>>portShift <= head>>portShift || hole == q.at(q.admitted) {
			return hole
		}
		*hole, hole = *before, before
	}
}

// Insert adds an entry in its place.
func (q *Queue) Insert(a *Arrival) {
	if q.IsFull() {
		q.MakeRoom()
	}
	*q.Place(q.Push(), a.At, a.Event.Head) = *a
}

// Append and Last are for a queue that is used first in, first out, without times.
func (q *Queue) Append(p Packet) {
	if q.IsFull() {
		q.MakeRoom()
	}
	a := q.Push()
	a.At, a.Event = 0, p
}

// Last returns the newest packet, or nil.
func (q *Queue) Last() *Packet {
	if q.IsEmpty() {
		return nil
	}
	return &q.at(q.tail - step).Event
}

// Room is free space at the end of a queue or a slice, to be filled in order.
type Room struct{ next, end unsafe.Pointer }

// RoomOf returns a slice's spare capacity, but for its last element: a pointer
// past that would belong to another object.
func RoomOf(list []Arrival) Room {
	if len(list) == cap(list) {
		return Room{}
	}
	first := unsafe.Pointer(unsafe.SliceData(list))
	return Room{unsafe.Add(first, cursor(len(list))*step), unsafe.Add(first, cursor(cap(list)-1)*step)}
}

// Room returns the space after the last entry. Extend must follow.
func (q *Queue) Room() Room { return Room{unsafe.Add(q.array, q.tail), unsafe.Add(q.array, q.limit)} }

// Extend adds the entries that were written to Room, which are in order.
func (q *Queue) Extend(count int) {
	if count > 0 {
		q.tail += cursor(count) * step
		q.at(q.tail).At = engine.Never
	}
}

// IsFull reports whether no space is left.
func (r Room) IsFull() bool { return r.next == r.end }

// Take returns the first free entry and the rest.
func (r Room) Take() (*Arrival, Room) {
	return (*Arrival)(r.next), Room{unsafe.Add(r.next, step), r.end}
}

// MakeRoom moves the entries to the front, of a larger array if they fill half of this one.
//
//go:noinline
func (q *Queue) MakeRoom() {
	live, gone := q.between(q.head, q.tail+step), q.head-step
	if 2*gone < q.limit-step || gone == 0 {
		array := make([]Arrival, max(8, 2*(q.limit/step+1)))
		array[0] = *q.at(0)
		q.array, q.limit = unsafe.Pointer(&array[0]), cursor(len(array)-1)*step
	}
	copy(q.between(step, q.limit+step), live)
	q.head, q.admitted, q.tail = step, q.admitted-gone, q.tail-gone
}

// longestIdleQueue is the most room that a queue keeps after a burst.
const longestIdleQueue = 128 * step

// Reset is Tidy for an empty queue.
func (q *Queue) Reset() {
	if q.head != step {
		if q.limit > longestIdleQueue {
			q.array, q.limit = unsafe.Pointer(&[8]Arrival{{At: math.MinInt64}}), 7*step
		}
		q.head, q.admitted, q.tail = step, step, step
		q.at(step).At = engine.Never
	}
}

// Tidy moves a few remaining entries to the front, so that a queue that is
// mostly short stays in a few cache lines.
func (q *Queue) Tidy() {
	if q.head > 3*step {
		q.rewind()
	}
}

//go:noinline
func (q *Queue) rewind() {
	if gone := q.head - step; q.tail-q.head <= 4*step && gone > q.tail-q.head {
		for c := q.head; c <= q.tail; c += step {
			*q.at(c - gone) = *q.at(c)
		}
		q.head, q.admitted, q.tail = step, q.admitted-gone, q.tail-gone
	}
}

// Touch reads the entries round the queue's end, where the next will go, to
// bring them into the processor's cache.
func (q *Queue) Touch() byte {
	return byte(q.at(q.tail-step).At + q.at(q.tail).At + q.at(min(q.tail+2*step, q.limit)).At)
}

// Extend adds an element for the caller to overwrite. Unlike append, it builds
// no copy on the stack, whose narrow stores and wide loads would stall.
func Extend[T any](list *[]T) *T {
	n := len(*list)
	if n < cap(*list) {
		*list = (*list)[:n+1]
	} else {
		*list = append(*list, make([]T, n+1)...)[:n+1] // doubles, which leaves less garbage
	}
	return &(*list)[n]
}
