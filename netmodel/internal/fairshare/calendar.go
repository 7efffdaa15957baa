package fairshare

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/timeheap"
)

// calendar holds the flows' ends. A solve moves every end of its set, and moving them
// one by one in a heap would cost more than the solve. So each instant's solves fill a
// batch, which is ordered at once, and what a flow leaves in its old batch is stale.
type calendar struct {
	batches []batch                           // from 1
	firsts  timeheap.Heap[engine.Time, int32] // the batches, by a time no later than their first end
	open    int32                             // or 0
	free    []int32
	thinned []int32 // batches that have lost nearly all their flows in this instant
	emptied int     // of those in firsts
}

type batch struct {
	ends timeheap.Heap[engine.Time, slot]
	live int
}

type end = timeheap.Item[engine.Time, slot]

// A batch keeps room for largestSpare ends when it is empty, and for slack times its own.
const largestSpare, slack = 1 << 12, 16

// reserve makes room for so many more calls to put, at least one.
func (c *calendar) reserve(ends int) {
	if last := len(c.free) - 1; c.open == 0 && last >= 0 {
		c.open, c.free = c.free[last], c.free[:last]
	} else if c.open == 0 {
		c.open = int32(max(1, len(c.batches)))
		c.batches = append(c.batches, make([]batch, int(c.open)+1-len(c.batches))...)
	}
	c.batches[c.open].ends = slices.Grow(c.batches[c.open].ends, ends)
}

// put sets a flow's end, at most once until close.
func (c *calendar) put(s slot, f *flow, at engine.Time) {
	if c.open == 0 {
		c.reserve(1)
	}
	if f.batch != 0 {
		c.leave(f)
	}
	b := &c.batches[c.open]
	f.batch, b.ends, b.live = c.open, append(b.ends, end{Key: at, Value: s}), b.live+1
}

func (c *calendar) isPut(f *flow) bool { return f.batch != 0 && f.batch == c.open }

func (c *calendar) leave(f *flow) {
	b := &c.batches[f.batch]
	switch b.live--; b.live {
	case 0:
		c.emptied++
		if b.ends = b.ends[:0]; cap(b.ends) > largestSpare {
			b.ends = nil
		}
	case len(b.ends) / slack:
		c.thinned = append(c.thinned, f.batch)
	}
	f.batch = 0
}

// close ends an instant.
func (c *calendar) close(t *table) {
	if c.open != 0 {
		c.batches[c.open].ends.Order()
		c.firsts.Push(c.batches[c.open].ends.Least(), c.open)
		c.open = 0
	}
	for _, id := range c.thinned {
		if b := &c.batches[id]; b.live > 0 {
			b.ends.DeleteFunc(func(e end) bool { return t.flows[e.Value].batch != id })
			b.ends = slices.Clone(b.ends)
		}
	}
	if c.thinned = c.thinned[:0]; c.emptied > slack+len(c.firsts)/2 {
		c.firsts.DeleteFunc(func(first timeheap.Item[engine.Time, int32]) bool { return c.recycle(first.Value) })
	}
}

// recycle frees a batch if it is empty, and reports whether it is.
func (c *calendar) recycle(id int32) bool {
	if c.batches[id].live > 0 {
		return false
	}
	c.free, c.emptied = append(c.free, id), c.emptied-1
	return true
}

// next returns the time of the first end, or engine.Never.
func (c *calendar) next(t *table) engine.Time {
	for len(c.firsts) > 0 {
		id := c.firsts[0].Value
		if c.recycle(id) {
			c.firsts.Pop()
			continue
		}
		b := &c.batches[id]
		for t.flows[b.ends[0].Value].batch != id {
			b.ends.Pop()
		}
		if b.ends[0].Key == c.firsts[0].Key {
			break
		}
		c.firsts.Raise(b.ends[0].Key)
	}
	return c.firsts.Least()
}

// take appends the flows that end by a time, and forgets them.
func (c *calendar) take(t *table, by engine.Time, ended []slot) []slot {
	for c.next(t) <= by {
		id := c.firsts[0].Value
		for b := &c.batches[id]; b.ends.Least() <= by; {
			if s := b.ends.Pop(); t.flows[s].batch == id {
				c.leave(&t.flows[s])
				ended = append(ended, s)
			}
		}
	}
	return ended
}
