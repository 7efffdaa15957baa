package engine

import (
	"math/bits"
	"slices"
)

// Key orders the keyed events of one nanosecond: by Major, then by Minor.
type Key struct{ Major, Minor uint64 }

type heapItem[E any] struct {
	at    Time
	key   Key
	event E
}

// heap is a priority queue by time and key. Four children to a node halve the
// number of items that move, and items are large.
type heap[E any] []heapItem[E]

const heapFanOut = 4

// isAfter subtracts, which leaves the processor one branch to guess and not three. No time is negative.
func (a *heapItem[E]) isAfter(at Time, key Key) bool {
	_, borrow := bits.Sub64(key.Minor, a.key.Minor, 0)
	_, borrow = bits.Sub64(key.Major, a.key.Major, borrow)
	_, borrow = bits.Sub64(uint64(at), uint64(a.at), borrow)
	return borrow != 0
}

func (h heap[E]) earliest() Time {
	if len(h) == 0 {
		return Never
	}
	return h[0].at
}

// push makes room for an event and returns it for the caller to overwrite.
func (h *heap[E]) push(at Time, key Key) *E {
	hole := len(*h)
	if hole == cap(*h) {
		*h = slices.Grow(*h, 1)
	}
	items := (*h)[:hole+1]
	*h = items
	for hole > 0 {
		parent := (hole - 1) / heapFanOut
		if !items[parent].isAfter(at, key) {
			break
		}
		items[hole] = items[parent]
		hole = parent
	}
	items[hole].at, items[hole].key = at, key
	return &items[hole].event
}

// pop moves the first event to out.
func (h *heap[E]) pop(out *E) {
	items := *h
	*out = items[0].event
	size := len(items) - 1
	last := &items[size]
	hole := 0
	for first := 1; first < size; first = hole*heapFanOut + 1 {
		least := first
		for child := first + 1; child < min(first+heapFanOut, size); child++ {
			if items[least].isAfter(items[child].at, items[child].key) {
				least = child
			}
		}
		if !last.isAfter(items[least].at, items[least].key) {
			break
		}
		items[hole] = items[least]
		hole = least
	}
	items[hole] = *last
	*h = items[:size]
}
