package nic

import (
	"math/bits"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// This file holds the loops that most packets take. Each does just what the
// general code does for a packet that nothing is wrong with, and returns at the
// first that is anything else, having changed nothing for it. With DCQCN
// neither makes a call, so their state stays in registers; that halves the cost of a packet.

// frameCost is what link.Wire.Occupy gives for one size of frame, without fractions.
type frameCost struct {
	took engine.Time
	head packet.Header
}

func (p *Port) mayRunFast() bool {
	params := p.owner.params
	return params.FastPath && p.IsOrdinary() && (p.trusted || !params.Multipath)
}

// prepare works out the two sizes of frame that the fast path sends.
func (p *Port) prepare() {
	cost := func(head packet.Header) frameCost {
		wire := p.Wire
		head = wire.Book(0, wire.TimeOf(head), head)
		return frameCost{wire.FreeAt, head}
	}
	p.fullData, p.ack = cost(p.owner.params.FullHead), cost(p.owner.params.AckHead)
}

// fastKind makes the compiler build runFast twice. Where the controller needs only
// marks and the wire drops fractions, the loop makes no call; otherwise it calls for
// stamps, ACKs and pacing.
type fastKind interface{ marksOnly | everyAck }

type (
	marksOnly [0]byte
	everyAck  [1]byte
)

// runFast stands in for station.step in the middle of flows, at a station with one
// port, under transport.Params.FastPath. It reports whether it got as far as end.
func runFast[K fastKind](h *Hosts, s *station, end engine.Time) bool {
	var kind K
	controlled := len(kind) > 0
	const special = packet.FlagLast | packet.FlagNack | packet.FlagEndpoint
	p := s.first
	if p.paused {
		return false
	}
	var box *[]packet.Arrival // of the far end, or nil if the port is trusted
	if !p.trusted {
		box = h.site.Box(p.Site)
	}
	until := min(end, s.timerAt, p.timerAt)
	a := s.Queue.First()
next:
	for {
		if controlled && p.timerAt < min(a.At, p.serveAt, end, s.timerAt) {
			p.wake(p.timerAt)
			p.timerAt, until = engine.Never, min(end, s.timerAt)
		}
		for ; a.At <= p.serveAt; a = packet.Following(a) {
			if a.At >= until {
				s.Due = min(a.At, s.timerAt, p.timerAt)
				return until == end
			}
			switch frame := &a.Event; frame.Head & (packet.KindMask | special) {
			case packet.Data:
				acks := p.acks
				if len(acks) >= cap(acks) {
					return false
				}
				acks = acks[:len(acks)+1]
				acks[len(acks)-1] = h.params.AckOfFullPacket(frame)
				p.acks = p.acks[:len(acks)]
			case packet.Ack:
				c := h.Sender.At(frame.Ref)
				isUnusual := frame.Head.Has(packet.FlagMarked) || c.Position >= 64
				if !c.IsNextAck(frame) || !controlled && isUnusual {
					return false
				}
				if controlled && (isUnusual || !h.params.MarksOnly) {
					h.site.Now = a.At
					p.takeAck(c, frame)
					h.site.Discard(frame.Ref)
					until = min(end, s.timerAt, p.timerAt)
					break
				}
				if c.TakeAck(frame.Seq) {
					p.roundRobin.ready |= 1 << (c.Position % 64)
				}
				h.site.Ended()
			default:
				return false
			}
			s.Clock.Reach(a.At)
			p.wake(a.At)
			s.Queue.Pop()
		}

		now := p.serveAt
		if now >= until {
			s.Due = min(now, s.timerAt, p.timerAt)
			return until == end
		}
		var frame packet.Packet
		var out *lp.Unit
		if p.ackHead < uint(len(p.acks)) {
			if frame = p.acks[p.ackHead]; frame.Head.Has(special) {
				return false
			}
			if box == nil {
				if out = h.switchPorts[frame.Head.Port()]; out.Queue.IsFull() {
					return false
				}
			} else if len(*box) == cap(*box) {
				return false
			}
			p.popAck()
			p.SentBytes += p.ack.head.Bytes()
			now, frame.Head = now+p.ack.took, p.ack.head|frame.Head&packet.FlagMarked
		} else {
			r := &p.roundRobin
			count := uint32(len(r.list))
			if r.finished > 0 || count > 64 || r.last >= count && count > 0 {
				return false
			}
			if r.ready == 0 && (count == 0 || r.list[0].Earliest <= now) { // no pacing timer is needed
				p.serveAt = engine.Never
				continue
			}
			// Bits past the list are clear, so the turn may go round all 64.
			turn := bits.RotateLeft64(r.ready, -int(r.last+1))
			var c *transport.Connection
			for ; ; turn &= turn - 1 {
				if turn == 0 && controlled {
					h.site.Now = now
					p.serve()
					until = min(until, p.timerAt)
					continue next
				}
				if turn == 0 {
					return false
				}
				if c = r.list[(r.last+1+uint32(bits.TrailingZeros64(turn)))%64]; c.Earliest <= now {
					break
				}
			}
			if !c.HasFullPacket(h.params) {
				return false
			}
			if box == nil {
				if out = h.switchPorts[c.Head.Port()]; out.Queue.IsFull() || c.Head.Has(special) {
					return false
				}
			} else if len(*box) == cap(*box) {
				return false
			}
			frame = packet.Packet{Head: p.fullData.head, Conn: c.ID, Ref: c.Ref, Seq: c.NextByte}
			if r.last = c.Position; c.TakeFullPacket(h.params, now) {
				r.ready &^= 1 << (c.Position % 64)
			}
			if controlled && h.params.Lasting {
				h.Sender.Lasting.KeepPace(c, now)
			}
			if h.site.Made(); controlled && h.site.Telemetry != nil {
				frame.Ref = packet.MakeRef(c.Slot, h.site.Telemetry.NewStamp(now))
			}
			p.SentBytes += frame.Head.Bytes()
			now += p.fullData.took
		}

		if controlled && p.IsExact() {
			start := p.serveAt
			if now = start + p.Carried(start, frame.Head, now-start); now > start {
				frame.Head = frame.Head&^packet.ClassInstant | frame.Head&packet.Ack*packet.ClassAck
			}
		}
		h.FastHops++
		p.FreeAt, p.serveAt = now, now
		at := now + p.Delay
		var sent *packet.Arrival
		if box == nil {
			out.Wake(at)
			sent = out.Queue.Place(out.Queue.Push(), at, frame.Head)
		} else {
			parcels := (*box)[:len(*box)+1]
			sent = &parcels[len(parcels)-1]
			*box = (*box)[:len(parcels)]
		}
		sent.At, sent.Event = at, frame
	}
}

// QueueFast stands in for Queue. It returns the number of parcels that it took.
func (h *Hosts) QueueFast(parcels []packet.Arrival) int {
	units := h.unitOfPort
	for i := range parcels {
		a := &parcels[i]
		if a.Event.Head&(packet.FlagAtSwitch|packet.KindMask) > packet.Notice {
			return i
		}
		u := units[a.Event.Head.Port()]
		if u.Queue.IsFull() {
			return i
		}
		*u.Queue.Place(u.Queue.Push(), a.At, a.Event.Head) = *a
		u.Wake(a.At)
	}
	return len(parcels)
}
