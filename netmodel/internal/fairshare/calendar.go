package fairshare

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/timeheap"
)

// calendar holds the flows' ends. A solve moves every end of its set, and moving them
// one by one in a heap would cost more than the solve. So each instant's solves fill a
// batch, which is ordered at once, and what a flow leaves in its old batch is stale.
type calendar[T any] struct {
	batches timeheap.Heap[engine.Time, *batch[T]] // by a time no later than their first end
	open    *batch[T]                             // or nil
	spare   []*batch[T]
	emptied int // batches that have lost their last flow since the last sweep
}

type batch[T any] struct {
	ends timeheap.Heap[engine.Time, *Flow[T]]
	live int
}

// largestSpare is the most ends for which an unused batch keeps room.
const largestSpare = 1 << 12

// put sets a flow's end, at most once until close.
func (c *calendar[T]) put(f *Flow[T], at engine.Time) {
	if c.open == nil {
		c.reserve(1)
	}
	if f.batch != nil {
		c.leave(f)
	}
	f.batch, c.open.ends = c.open, append(c.open.ends, timeheap.Item[engine.Time, *Flow[T]]{Key: at, Value: f})
	c.open.live++
}

// reserve makes room for so many more calls to put.
func (c *calendar[T]) reserve(ends int) {
	if last := len(c.spare) - 1; c.open == nil && last >= 0 {
		c.open, c.spare = c.spare[last], c.spare[:last]
	} else if c.open == nil {
		c.open = &batch[T]{}
	}
	c.open.ends = slices.Grow(c.open.ends, ends)
}

func (c *calendar[T]) isPut(f *Flow[T]) bool { return f.batch != nil && f.batch == c.open }

func (c *calendar[T]) leave(f *Flow[T]) {
	b := f.batch
	f.batch = nil
	switch b.live--; {
	case b.live == 0:
		c.emptied++
		if b.ends = b.ends[:0]; cap(b.ends) > largestSpare {
			b.ends = nil
		}
	case b.live < len(b.ends)/64: // a few long flows would keep it all
		b.ends.DeleteFunc(func(end timeheap.Item[engine.Time, *Flow[T]]) bool { return end.Value.batch != b })
		b.ends = slices.Clone(b.ends)
	}
}

// close ends an instant.
func (c *calendar[T]) close() {
	if c.open != nil {
		c.open.ends.Order()
		c.batches.Push(c.open.ends.Least(), c.open)
		c.open = nil
	}
	if c.emptied > 64+len(c.batches)/2 {
		c.emptied = 0
		c.batches.DeleteFunc(func(b timeheap.Item[engine.Time, *batch[T]]) bool { return b.Value.live == 0 })
	}
}

// next returns the time of the first end, or engine.Never.
func (c *calendar[T]) next() engine.Time {
	for len(c.batches) > 0 {
		b := c.batches[0].Value
		if b.live == 0 {
			c.spare, c.emptied = append(c.spare, c.batches.Pop()), c.emptied-1
			continue
		}
		for b.ends[0].Value.batch != b {
			b.ends.Pop()
		}
		if b.ends[0].Key == c.batches[0].Key {
			break
		}
		c.batches.Raise(b.ends[0].Key)
	}
	return c.batches.Least()
}

// take appends the flows that end by a time, and forgets them.
func (c *calendar[T]) take(by engine.Time, flows []*Flow[T]) []*Flow[T] {
	for c.next() <= by {
		for b := c.batches[0].Value; b.ends.Least() <= by; {
			if f := b.ends.Pop(); f.batch == b {
				c.leave(f)
				flows = append(flows, f)
			}
		}
	}
	return flows
}
