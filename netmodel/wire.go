package netmodel

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
)

// wire is one direction of a link. The sending site owns it.
type wire struct {
	freeAt    engine.Time
	delay     engine.Time
	rate      int64
	sentBytes int64
	arrival   header // the far end's kind and port
	fault     *fault // nil if nothing is ever lost
	site      int32  // of the far end
	index     uint32 // of this end, in its site
}

// fault makes a wire lose packets. A loss is decided when the packet is sent,
// because the receiver's notice of a final ACK has to leave then too.
type fault struct {
	loss   float64
	failAt engine.Time
	random rand.PCG
}

// occupy books the wire for a frame, no sooner than from, and returns when the
// last bit has left. The fraction of a nanosecond is dropped, as in SimAI.
func (w *wire) occupy(from engine.Time, bytes int64) engine.Time {
	w.sentBytes += bytes
	w.freeAt = max(from, w.freeAt) + sendTime(bytes, w.rate)
	return w.freeAt
}

// sendTime is route.SendTime for one frame, which cannot overflow.
func sendTime(bytes, rate int64) engine.Time { return engine.Time(uint64(bytes) * 8e9 / uint64(rate)) }

// carry takes the frame that the wire was last booked for to the far end.
func (s *site) carry(w *wire, p packet) {
	at := w.freeAt + w.delay
	if w.fault != nil && w.fault.loses(p, at) {
		s.drop(p)
		return
	}
	p.head = p.head&contentMask | w.arrival
	if w.site == s.id {
		*s.c.Schedule(at) = p
	} else {
		*s.c.Post(w.site, at) = p
	}
	if p.head&(kindMask|flagLast) == atGPU|typeAck|flagLast {
		s.postNotice(p, at)
	}
}

// postNotice tells a receiver in another site about a final ACK, at the instant
// that the ACK reaches the sender. Within a site the sender does it.
func (s *site) postNotice(ack packet, at engine.Time) {
	sites := s.fabric.siteOf
	if to := sites[ack.conn.receiver()]; to != sites[ack.conn.sender()] {
		ack.head = kindNotice
		*s.c.Post(to, at) = ack
	}
}

func (f *fault) loses(p packet, arrival engine.Time) bool {
	return arrival >= f.failAt || f.loss > 0 && p.head&typeMask != typePFC && congestion.Uniform(&f.random) < f.loss
}

func (s *site) drop(p packet) {
	if p.head&typeMask != typePFC {
		s.tally.Drops++
		s.discard(p)
	}
}

// discard ends the life of a data packet or an ACK.
func (s *site) discard(p packet) {
	if s.annotator != nil {
		s.annotator.Release(p.flow.note())
	}
}
