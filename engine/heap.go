package engine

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

func (a *heapItem[E]) before(b *heapItem[E]) bool {
	if a.at != b.at {
		return a.at < b.at
	}
	if a.key.Major != b.key.Major {
		return a.key.Major < b.key.Major
	}
	return a.key.Minor < b.key.Minor
}

func (h heap[E]) earliest() Time {
	if len(h) == 0 {
		return Never
	}
	return h[0].at
}

// push makes room for an event and returns it for the caller to overwrite.
func (h *heap[E]) push(at Time, key Key) *E {
	item := heapItem[E]{at: at, key: key}
	items := append(*h, item)
	*h = items
	hole := len(items) - 1
	for hole > 0 {
		parent := (hole - 1) / heapFanOut
		if !item.before(&items[parent]) {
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
			if items[child].before(&items[least]) {
				least = child
			}
		}
		if !items[least].before(last) {
			break
		}
		items[hole] = items[least]
		hole = least
	}
	items[hole] = *last
	*h = items[:size]
}
