package nic

import (
	"math/bits"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// roundRobin takes a port's connections in turn, in SimAI's manner: a list
// in order of creation, from which finished ones leave only when a scan passes
// them. The position of the last served shifts with them, and that decides who
// goes next, so the laziness is part of the model.
type roundRobin struct {
	// ready has a bit for each position whose connection has bytes to send and
	// room in its window; more continues it past 64.
	ready    uint64
	last     uint32
	finished uint32                  // entries that are nil
	list     []*transport.Connection // nil for one that has finished
	more     []uint64
}

const noPosition = ^uint32(0)

func (r *roundRobin) word(position uint32) *uint64 {
	if position < 64 {
		return &r.ready
	}
	return &r.more[position/64-1]
}

func (r *roundRobin) setReady(position uint32, ready bool) {
	var bit uint64
	if ready {
		bit = 1
	}
	word := r.word(position)
	*word = *word&^(1<<(position%64)) | bit<<(position%64)
}

func (r *roundRobin) add(c *transport.Connection, ready bool) {
	c.Position = uint32(len(r.list))
	r.list = append(r.list, c)
	if int(c.Position/64) > len(r.more) {
		r.more = append(r.more, 0)
	}
	r.setReady(c.Position, ready)
}

func (r *roundRobin) remove(c *transport.Connection) {
	r.setReady(c.Position, false)
	r.list[c.Position] = nil
	r.finished++
}

// next returns the connection whose turn it is, or nil. The list is not empty.
func (r *roundRobin) next(now engine.Time, paused bool) *transport.Connection {
	count := uint32(len(r.list))
	start := r.last + 1
	if start >= count {
		start %= count
	}
	var winner *transport.Connection
	switch {
	case paused:
	case count <= 64:
		for turn := bits.RotateLeft64(r.ready, -int(start)); turn != 0; turn &= turn - 1 {
			if c := r.list[(start+uint32(bits.TrailingZeros64(turn)))%64]; c.Earliest <= now {
				winner = c
				break
			}
		}
	default:
		if winner = r.firstDue(now, start, count); winner == nil {
			winner = r.firstDue(now, 0, start)
		}
	}
	if r.finished > 0 {
		r.collect(start, winner)
	}
	if winner != nil {
		r.last = winner.Position
	}
	return winner
}

func (r *roundRobin) firstDue(now engine.Time, from, to uint32) *transport.Connection {
	for position := from; position < to; {
		rest := *r.word(position) >> (position % 64)
		if rest == 0 {
			position = position&^63 + 64
			continue
		}
		position += uint32(bits.TrailingZeros64(rest))
		if position < to && r.list[position].Earliest <= now {
			return r.list[position]
		}
		position++
	}
	return nil
}

// collect removes the finished entries from the lowest that a scan from start
// to the winner passed.
func (r *roundRobin) collect(start uint32, winner *transport.Connection) {
	count := uint32(len(r.list))
	var lowest uint32
	switch {
	case winner == nil:
		lowest = r.firstFinished(0, count)
	case winner.Position >= start:
		lowest = r.firstFinished(start, winner.Position)
	default:
		lowest = min(r.firstFinished(0, winner.Position), r.firstFinished(start, count))
	}
	if lowest == noPosition {
		return
	}
	kept := lowest
	for position := lowest; position < count; position++ {
		c := r.list[position]
		if c == nil {
			r.finished--
			continue
		}
		r.setReady(kept, *r.word(position)>>(position%64)&1 != 0)
		r.setReady(position, false)
		r.list[kept], c.Position = c, kept
		kept++
	}
	r.list = r.list[:kept]
}

func (r *roundRobin) firstFinished(from, to uint32) uint32 {
	for position := from; position < to; position++ {
		if r.list[position] == nil {
			return position
		}
	}
	return noPosition
}

// earliest returns the time for the pacing timer after a scan without a winner,
// or engine.Never. Like SimAI it looks at all connections, so one that only
// waits for ACKs keeps the timer off and can leave a paced one asleep.
func (r *roundRobin) earliest(now engine.Time) engine.Time {
	earliest := engine.Never
	for _, c := range r.list {
		if earliest = min(earliest, c.Earliest); earliest <= now {
			return engine.Never
		}
	}
	return earliest
}
