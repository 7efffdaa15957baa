package uet

import "github.com/weftsim/weft/engine"

// status is what a sender knows of a packet that it has sent.
type status uint8

const (
	outstanding status = iota
	toResend
	acknowledged
)

type record struct {
	sentAt engine.Time // last
	sends  uint32
	status status
}

// sending is one transmission of a packet.
type sending struct {
	number int64
	sends  uint32
}

// scoreboard holds a flow's packets from the first that is not acknowledged.
type scoreboard struct {
	first    int64
	records  fifo[record]
	sendings fifo[sending] // but for the first, by time; those of other than outstanding packets are stale
	sentOnce int64         // no packet below it is outstanding from its first transmission
	resends  int64         // packets that are toResend
	lowest   int64         // no packet below it is toResend
}

func (b *scoreboard) reset() {
	b.records.reset()
	b.sendings.reset()
	b.first, b.sentOnce, b.resends, b.lowest = 0, 0, 0, 0
}

// unsent returns the first packet that has never been sent.
func (b *scoreboard) unsent() int64 { return b.first + int64(b.records.len()) }

// find returns nil unless the packet has been sent and is not acknowledged.
func (b *scoreboard) find(number int64) *record {
	if number < b.first || number >= b.unsent() || b.records.at(int(number-b.first)).status == acknowledged {
		return nil
	}
	return b.records.at(int(number - b.first))
}

// next returns the lowest packet to be sent again, or else unsent.
func (b *scoreboard) next() int64 {
	if b.resends == 0 {
		return b.unsent()
	}
	for b.lowest = max(b.lowest, b.first); b.records.at(int(b.lowest-b.first)).status != toResend; {
		b.lowest++
	}
	return b.lowest
}

// send notes that next leaves, and reports whether it has before.
func (b *scoreboard) send(number int64, now engine.Time) (again bool) {
	if number == b.unsent() {
		b.records.push(record{sentAt: now, sends: 1})
		return false
	}
	r := b.records.at(int(number - b.first))
	*r, b.resends = record{sentAt: now, sends: r.sends + 1}, b.resends-1
	b.sendings.push(sending{number, r.sends})
	return true
}

// giveUp marks an outstanding packet to be sent again.
func (b *scoreboard) giveUp(number int64) {
	b.find(number).status = toResend
	if b.resends++; b.resends == 1 || number < b.lowest {
		b.lowest = number
	}
}

// acknowledge drops a packet's record, if it has one, and reports whether it was to
// be sent again.
func (b *scoreboard) acknowledge(number int64) (wasToResend bool) {
	r := b.find(number)
	if r == nil {
		return false
	}
	if wasToResend, r.status = r.status == toResend, acknowledged; wasToResend {
		b.resends--
	}
	for ; b.records.len() > 0 && b.records.at(0).status == acknowledged; b.first++ {
		b.records.pop()
	}
	return wasToResend
}

// oldest returns the outstanding packet that was sent first, and when, or engine.Never.
func (b *scoreboard) oldest() (number int64, sentAt engine.Time) {
	sentAt = engine.Never
	for b.sentOnce = max(b.sentOnce, b.first); b.sentOnce < b.unsent(); b.sentOnce++ {
		if r := b.outstanding(sending{b.sentOnce, 1}); r != nil {
			number, sentAt = b.sentOnce, r.sentAt
			break
		}
	}
	for ; b.sendings.len() > 0; b.sendings.pop() {
		if r := b.outstanding(*b.sendings.at(0)); r != nil {
			if r.sentAt < sentAt {
				number, sentAt = b.sendings.at(0).number, r.sentAt
			}
			break
		}
	}
	return number, sentAt
}

// outstanding returns nil unless a transmission is its packet's last, and has no answer.
func (b *scoreboard) outstanding(s sending) *record {
	if r := b.find(s.number); r != nil && r.status == outstanding && r.sends == s.sends {
		return r
	}
	return nil
}

// fifo is a queue that does not allocate once it has grown.
type fifo[T any] struct {
	items []T
	head  int
}

func (q *fifo[T]) reset()      { q.items, q.head = q.items[:0], 0 }
func (q *fifo[T]) len() int    { return len(q.items) - q.head }
func (q *fifo[T]) at(i int) *T { return &q.items[q.head+i] }
func (q *fifo[T]) pop()        { q.head++ }

func (q *fifo[T]) push(item T) {
	if len(q.items) == cap(q.items) && 2*q.head >= len(q.items) {
		q.items, q.head = q.items[:copy(q.items, q.items[q.head:])], 0
	}
	q.items = append(q.items, item)
}
