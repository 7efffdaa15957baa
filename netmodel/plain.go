package netmodel

import (
	"math/bits"

	"github.com/weftsim/weft/engine"
)

// runPlain is the short cut that most packets take through a station with one
// port. It does just what receiveData, receiveAck and serveNIC do for packets in
// the middle of a flow that nothing is wrong with, up to until, and returns at
// the first event that is anything else, having changed nothing for it. It makes
// no calls, so its state stays in registers; that halves the cost of a packet.
//
// It needs protocol.plain and a port that is not paused. box is that of the
// port's far end, or nil if the port is trusted.
func (s *site) runPlain(u *station, n *nic, box *[]arrival, until engine.Time) {
	for {
		a := u.queue.at(u.queue.head)
		for ; a.At <= n.serveAt; a = u.queue.at(u.queue.head) {
			if a.At >= until {
				return
			}
			switch p := &a.Event; p.head & (kindMask | flagLast | flagNack | flagEndpoint) {
			case kindData:
				count := len(n.acks)
				if count == cap(n.acks) || s.sawGap {
					return
				}
				end := p.seq + p.head.bytes() - s.protocol.headerBytes
				n.acks = n.acks[:count+1]
				n.acks[count] = packet{s.protocol.ackHead | p.head&(flagMarked|portMask), p.conn, p.flow, end}
			case kindAck:
				q := s.pairs[p.flow.slot()]
				if q.conn != p.conn || p.head.has(flagMarked) || p.seq <= q.acked || p.seq > q.NextByte || q.position >= 64 {
					return
				}
				if q.acked = p.seq; q.canSend() {
					n.turns.ready |= 1 << q.position
				}
			default:
				return
			}
			n.wake(a.At)
			u.queue.pop()
		}

		now := n.serveAt
		if now >= until || box != nil && len(*box) == cap(*box) {
			return
		}
		var p packet
		if n.ackHead < uint(len(n.acks)) {
			if p = n.acks[n.ackHead]; p.head.has(n.careful) || box == nil && s.ports[p.head.port()].queue.isFull() {
				return
			}
			n.popAck()
		} else {
			t := &n.turns
			count := uint32(len(t.pairs))
			if t.finished > 0 || count > 64 || t.last >= count && count > 0 {
				return
			}
			if t.ready == 0 && (count == 0 || t.pairs[0].earliest <= now) { // no pacing timer is needed
				n.serveAt = engine.Never
				continue
			}
			// Bits past the list are clear, so the turn may go round all 64.
			turn := bits.RotateLeft64(t.ready, -int(t.last+1))
			var q *queuePair
			for ; ; turn &= turn - 1 {
				if turn == 0 {
					return
				}
				if q = t.pairs[(t.last+1+uint32(bits.TrailingZeros64(turn)))%64]; q.earliest <= now {
					break
				}
			}
			p = packet{q.dataHead | s.protocol.fullHead, q.conn, flowWord(q.Slot), q.NextByte}
			next := p.seq + s.protocol.payloadBytes
			if next >= q.bytes || p.seq < q.highest || p.head.has(n.careful) || box == nil && s.ports[p.head.port()].queue.isFull() {
				return
			}
			t.last, q.NextByte, q.earliest = q.position, next, now+q.fullPacketTime
			if next-q.acked >= q.window {
				t.ready &^= 1 << (q.position % 64)
			}
		}

		s.hops++
		head := n.occupy(now, p.head)
		n.serveAt = n.freeAt
		at := n.freeAt + n.delay
		if box == nil {
			out := &s.ports[p.head.port()]
			out.wake(at)
			a = out.queue.place(out.queue.push(), at, head)
		} else {
			*box = (*box)[:len(*box)+1]
			a = &(*box)[len(*box)-1]
		}
		a.At, a.Event = at, packet{head, p.conn, p.flow, p.seq}
	}
}
