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
	finished uint32       // entries that are nil
	pairs    []*queuePair // nil for one that has finished
	more     []uint64
}

const noPosition = ^uint32(0)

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
	q.position = uint32(len(t.pairs))
	t.pairs = append(t.pairs, q)
	if int(q.position/64) > len(t.more) {
		t.more = append(t.more, 0)
	}
	t.setReady(q.position, q.canSend())
}

func (t *turns) remove(q *queuePair) {
	t.setReady(q.position, false)
	t.pairs[q.position] = nil
	t.finished++
}

// next returns the queue pair whose turn it is, or nil. The list is not empty.
func (t *turns) next(now engine.Time, paused bool) *queuePair {
	count := uint32(len(t.pairs))
	start := t.last + 1
	if start >= count {
		start %= count
	}
	var winner *queuePair
	switch {
	case paused:
	case count <= 64:
		for turn := bits.RotateLeft64(t.ready, -int(start)); turn != 0; turn &= turn - 1 {
			if q := t.pairs[(start+uint32(bits.TrailingZeros64(turn)))%64]; q.earliest <= now {
				winner = q
				break
			}
		}
	default:
		if winner = t.firstDue(now, start, count); winner == nil {
			winner = t.firstDue(now, 0, start)
		}
	}
	if t.finished > 0 {
		t.collect(start, winner)
	}
	if winner != nil {
		t.last = winner.position
	}
	return winner
}

func (t *turns) firstDue(now engine.Time, from, to uint32) *queuePair {
	for position := from; position < to; {
		rest := *t.word(position) >> (position % 64)
		if rest == 0 {
			position = position&^63 + 64
			continue
		}
		position += uint32(bits.TrailingZeros64(rest))
		if position < to && t.pairs[position].earliest <= now {
			return t.pairs[position]
		}
		position++
	}
	return nil
}

// collect removes the finished entries from the lowest that a scan from start
// to the winner passed.
func (t *turns) collect(start uint32, winner *queuePair) {
	count := uint32(len(t.pairs))
	var lowest uint32
	switch {
	case winner == nil:
		lowest = t.firstFinished(0, count)
	case winner.position >= start:
		lowest = t.firstFinished(start, winner.position)
	default:
		lowest = min(t.firstFinished(0, winner.position), t.firstFinished(start, count))
	}
	if lowest == noPosition {
		return
	}
	kept := lowest
	for position := lowest; position < count; position++ {
		q := t.pairs[position]
		if q == nil {
			t.finished--
			continue
		}
		t.setReady(kept, *t.word(position)>>(position%64)&1 != 0)
		t.setReady(position, false)
		t.pairs[kept], q.position = q, kept
		kept++
	}
	t.pairs = t.pairs[:kept]
}

func (t *turns) firstFinished(from, to uint32) uint32 {
	for position := from; position < to; position++ {
		if t.pairs[position] == nil {
			return position
		}
	}
	return noPosition
}

// earliest returns the time for the pacing timer after a scan without a winner,
// or engine.Never. Like SimAI it looks at all queue pairs, so one that only
// waits for ACKs keeps the timer off and can leave a paced one asleep.
func (t *turns) earliest(now engine.Time) engine.Time {
	earliest := engine.Never
	for _, q := range t.pairs {
		if earliest = min(earliest, q.earliest); earliest <= now {
			return engine.Never
		}
	}
	return earliest
}
