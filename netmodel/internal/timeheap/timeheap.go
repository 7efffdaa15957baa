// Package timeheap is a priority queue for values whose ties may fall in any order.
// Equal keys never move, so a heap of simultaneous events is as cheap as a stack.
package timeheap

import (
	"math"
	"slices"
)

// Item is a value with its key.
type Item[K ~int64, T any] struct {
	Key   K
	Value T
}

// Heap has its least key first. Its zero value is empty.
type Heap[K ~int64, T any] []Item[K, T]

const fanOut = 4

// Least returns the first key, or the highest there is, which is engine.Never.
func (h Heap[K, T]) Least() K {
	if len(h) == 0 {
		return math.MaxInt64
	}
	return h[0].Key
}

// Push adds a value.
func (h *Heap[K, T]) Push(key K, value T) {
	items := append(*h, Item[K, T]{})
	hole := len(items) - 1
	for ; hole > 0 && key < items[(hole-1)/fanOut].Key; hole = (hole - 1) / fanOut {
		items[hole] = items[(hole-1)/fanOut]
	}
	items[hole], *h = Item[K, T]{key, value}, items
}

// Pop removes the first value.
func (h *Heap[K, T]) Pop() T {
	items := *h
	first, last := items[0].Value, items[len(items)-1]
	if *h = items[:len(items)-1]; len(items) > 1 {
		h.sink(0, last)
	}
	return first
}

// Raise gives the first value a higher key.
func (h Heap[K, T]) Raise(key K) { h.sink(0, Item[K, T]{key, h[0].Value}) }

// Order makes a heap of items that were appended.
func (h Heap[K, T]) Order() {
	for i := (len(h)+fanOut-2)/fanOut - 1; i >= 0; i-- {
		h.sink(i, h[i])
	}
}

// DeleteFunc removes the items for which a function reports true.
func (h *Heap[K, T]) DeleteFunc(stale func(Item[K, T]) bool) {
	*h = slices.DeleteFunc(*h, stale)
	h.Order()
}

func (h Heap[K, T]) sink(hole int, item Item[K, T]) {
	for first := hole*fanOut + 1; first < len(h); first = hole*fanOut + 1 {
		least := first
		for child := first + 1; child < min(first+fanOut, len(h)); child++ {
			if h[child].Key < h[least].Key {
				least = child
			}
		}
		if h[least].Key >= item.Key {
			break
		}
		h[hole], hole = h[least], least
	}
	h[hole] = item
}
