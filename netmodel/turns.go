package netmodel

import (
	"math/bits"

	"github.com/weftsim/weft/engine"
)

// turns is a port's round robin over its queue pairs, in SimAI's manner: a list
// in order of creation, from which finished ones leave only when a scan passes
// them. The position of the last served shifts with them, and that decides who
// goes next, so the laziness is part of the model.
type turns struct {
	// ready has a bit for each position whose queue pair has bytes to send and
	// room in its window; more continues it past 64.
	ready    uint64
	last     uint32
	finished uint32 // entries that are gone
	slots    []uint32
	more     []uint64
}

// gone stands in the list for a queue pair that has finished.
const gone = ^uint32(0)

func (t *turns) word(position uint32) *uint64 {
	if position < 64 {
		return &t.ready
	}
	return &t.more[position/64-1]
}

func (t *turns) setReady(position uint32, ready bool) {
	var bit uint64
	if ready {
		bit = 1
	}
	word := t.word(position)
	*word = *word&^(1<<(position%64)) | bit<<(position%64)
}

func (t *turns) add(q *queuePair) {
	q.position = uint32(len(t.slots))
	t.slots = append(t.slots, q.Slot)
	if int(q.position/64) > len(t.more) {
		t.more = append(t.more, 0)
	}
	t.setReady(q.position, q.canSend())
}

func (t *turns) remove(q *queuePair) {
	t.setReady(q.position, false)
	t.slots[q.position] = gone
	t.finished++
}

// next returns the queue pair whose turn it is, or nil. The list is not empty.
func (t *turns) next(pairs []queuePair, now engine.Time, paused bool) *queuePair {
	count := uint32(len(t.slots))
	start := t.last + 1
	if start >= count {
		start %= count
	}
	var winner *queuePair
	switch {
	case paused:
	case count <= 64:
		for turn := bits.RotateLeft64(t.ready, -int(start)); turn != 0; turn &= turn - 1 {
			if q := &pairs[t.slots[(start+uint32(bits.TrailingZeros64(turn)))%64]]; q.earliest <= now {
				winner = q
				break
			}
		}
	default:
		if winner = t.firstDue(pairs, now, start, count); winner == nil {
			winner = t.firstDue(pairs, now, 0, start)
		}
	}
	if t.finished > 0 {
		t.collect(pairs, start, winner)
	}
	if winner != nil {
		t.last = winner.position
	}
	return winner
}

func (t *turns) firstDue(pairs []queuePair, now engine.Time, from, to uint32) *queuePair {
	for position := from; position < to; {
		rest := *t.word(position) >> (position % 64)
		if rest == 0 {
			position = position&^63 + 64
			continue
		}
		position += uint32(bits.TrailingZeros64(rest))
		if position < to && pairs[t.slots[position]].earliest <= now {
			return &pairs[t.slots[position]]
		}
		position++
	}
	return nil
}

// collect removes the finished entries from the lowest that a scan from start
// to the winner passed.
func (t *turns) collect(pairs []queuePair, start uint32, winner *queuePair) {
	count := uint32(len(t.slots))
	var lowest uint32
	switch {
	case winner == nil:
		lowest = t.firstGone(0, count)
	case winner.position >= start:
		lowest = t.firstGone(start, winner.position)
	default:
		lowest = min(t.firstGone(0, winner.position), t.firstGone(start, count))
	}
	if lowest == gone {
		return
	}
	kept := lowest
	for position := lowest; position < count; position++ {
		slot := t.slots[position]
		if slot == gone {
			t.finished--
			continue
		}
		t.setReady(kept, *t.word(position)>>(position%64)&1 != 0)
		t.setReady(position, false)
		t.slots[kept], pairs[slot].position = slot, kept
		kept++
	}
	t.slots = t.slots[:kept]
}

func (t *turns) firstGone(from, to uint32) uint32 {
	for position := from; position < to; position++ {
		if t.slots[position] == gone {
			return position
		}
	}
	return gone
}

// earliest returns the time for the pacing timer after a scan without a winner,
// or engine.Never. Like SimAI it looks at all queue pairs, so one that only
// waits for ACKs keeps the timer off and can leave a paced one asleep.
func (t *turns) earliest(pairs []queuePair, now engine.Time) engine.Time {
	earliest := engine.Never
	for _, slot := range t.slots {
		if earliest = min(earliest, pairs[slot].earliest); earliest <= now {
			return engine.Never
		}
	}
	return earliest
}
