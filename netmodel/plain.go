package netmodel

import (
	"math/bits"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// This file holds the short cuts that most packets take. Each does just what
// the general code does for a packet that nothing is wrong with, and returns at
// the first that is anything else, having changed nothing for it. None makes a
// call, so their state stays in registers; that halves the cost of a packet.

// plainFrame is what wire.occupy gives for one size of frame.
type plainFrame struct {
	took engine.Time
	head header
}

func (w wire) plainFrame(head header) plainFrame {
	w.freeAt = 0
	head = w.occupy(0, head)
	return plainFrame{w.freeAt, head}
}

// runPlain stands in for receiveData, receiveAck and serveNIC in the middle of
// flows, at a station with one port. It reports whether it got as far as until.
//
// It needs protocol.plain and a port that is not paused. box is that of the
// port's far end, or nil if the port is trusted.
func (s *site) runPlain(u *station, n *nic, box *[]arrival, until engine.Time) bool {
	a := u.queue.at(u.queue.head)
	for {
		for ; a.At <= n.serveAt; a = following(a) {
			if a.At >= until {
				return true
			}
			switch p := &a.Event; p.head & (kindMask | flagLast | flagNack | flagEndpoint) {
			case kindData:
				acks := n.acks
				if len(acks) >= cap(acks) || s.sawGap {
					return false
				}
				acks = acks[:len(acks)+1]
				acks[len(acks)-1] = packet{s.protocol.ackHead | p.head&(flagMarked|portMask), p.conn, p.flow, p.seq + s.protocol.payloadBytes}
				n.acks = n.acks[:len(acks)]
			case kindAck:
				q := s.pairs[p.flow.slot()]
				if q.conn != p.conn || p.head.has(flagMarked) || p.seq <= q.acked || p.seq > q.NextByte || q.position >= 64 {
					return false
				}
				if q.acked = p.seq; q.NextByte < q.bytes && q.NextByte-p.seq < q.window {
					n.turns.ready |= 1 << (q.position % 64)
				}
			default:
				return false
			}
			n.wake(a.At)
			u.queue.pop()
		}

		now := n.serveAt
		if now >= until {
			return true
		}
		var p packet
		var out *switchPort
		if n.ackHead < uint(len(n.acks)) {
			if p = n.acks[n.ackHead]; p.head.has(flagLast | flagNack | flagEndpoint) {
				return false
			}
			if box == nil {
				if out = &s.ports[p.head.port()]; out.queue.isFull() {
					return false
				}
			} else if len(*box) == cap(*box) {
				return false
			}
			n.popAck()
			n.sentBytes += n.plainAck.head.bytes()
			now, p.head = now+n.plainAck.took, n.plainAck.head|p.head&flagMarked
		} else {
			t := &n.turns
			count := uint32(len(t.pairs))
			if t.finished > 0 || count > 64 || t.last >= count && count > 0 {
				return false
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
					return false
				}
				if q = t.pairs[(t.last+1+uint32(bits.TrailingZeros64(turn)))%64]; q.earliest <= now {
					break
				}
			}
			next := q.NextByte + s.protocol.payloadBytes
			if out = q.hubPort; next >= q.bytes || q.NextByte < q.highest ||
				box == nil && (out == nil || out.queue.isFull()) || box != nil && len(*box) == cap(*box) {
				return false
			}
			p = packet{n.plainData.head, q.conn, q.flow, q.NextByte}
			t.last, q.NextByte, q.earliest = q.position, next, now+q.fullPacketTime
			if next-q.acked >= q.window {
				t.ready &^= 1 << (q.position % 64)
			}
			n.sentBytes += p.head.bytes()
			now += n.plainData.took
		}

		s.hops++
		n.freeAt, n.serveAt = now, now
		at := now + n.delay
		var sent *arrival
		if box == nil {
			out.wake(at)
			sent = out.queue.place(out.queue.push(), at, p.head)
		} else {
			parcels := (*box)[:len(*box)+1]
			sent = &parcels[len(parcels)-1]
			*box = (*box)[:len(parcels)]
		}
		sent.At, sent.Event = at, p
	}
}

// sortPlainForHosts stands in for sortIn in a site without network switches. It
// returns the number of parcels that it took.
func (s *site) sortPlainForHosts(parcels []arrival) int {
	units := s.unitOfNIC
	for i := range parcels {
		a := &parcels[i]
		if a.Event.head&(flagAtSwitch|kindMask) > kindNotice {
			return i
		}
		u := units[a.Event.head.port()]
		if u.queue.isFull() {
			return i
		}
		*u.queue.place(u.queue.push(), a.At, a.Event.head) = *a
		u.wake(a.At)
	}
	return len(parcels)
}

// sortPlainForSwitch stands in for sortIn in a site that is one network switch,
// for packets whose route needs no hash. It returns the number that it took.
func (sw *networkSwitch) sortPlainForSwitch(parcels []arrival) int {
	for i := range parcels {
		a := &parcels[i]
		head := a.Event.head
		if head.kind() > kindAck {
			return i
		}
		in := &sw.entrances[head.port()]
		port := int(a.Event.hint()&in.hinted) - 1
		if port == route.None {
			if port = sw.router.OnlyPort(a.Event.target()); port == route.None {
				return i
			}
		}
		out := &sw.ports[port]
		if out.queue.isFull() {
			return i
		}
		in.heldBytes += head.bytes()
		out.heldBytes += head.bytes()
		sw.heldBytes += head.bytes()
		*out.queue.place(out.queue.push(), a.At, head) = *a
		out.wake(a.At)
	}
	return len(parcels)
}

// drainPlain stands in for the loop of drainShortQueue. It reports whether it
// got as far as end.
func (s *site) drainPlain(out *switchPort, box *[]arrival, end engine.Time) bool {
	room := (*box)[len(*box):cap(*box)]
	a, freeAt, sent := out.queue.at(out.queue.head), out.freeAt, 0
	for ; sent < len(room) && !a.Event.head.has(flagNotice); sent, a = sent+1, following(a) {
		start := max(a.At, freeAt)
		if start >= end {
			break
		}
		if start-a.At > out.longestWait {
			out.longestWait = start - a.At
		}
		s.entrances[a.Event.head.port()].heldBytes -= a.Event.head.bytes()
		next := &room[sent]
		*next = *a
		next.Event.head = out.occupy(start, a.Event.head)
		freeAt = out.freeAt
		next.At = freeAt + out.delay
	}
	out.queue.head += cursor(sent) * step
	*box = (*box)[:len(*box)+sent]
	s.hops += int64(sent)
	return max(a.At, freeAt) >= end
}
