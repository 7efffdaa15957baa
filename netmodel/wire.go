package netmodel

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
)

// holdBack is how long before its time a far-off arrival or timer enters its
// unit's queue. Until then the engine keeps it, so that the queue stays short.
// No frame is longer.
const holdBack = 16 * engine.Microsecond

// wire is one direction of a link. The sending site owns it.
type wire struct {
	freeAt    engine.Time
	delay     engine.Time
	rate      int64
	sentBytes int64
	arrival   header // the far end's port
	// careful picks the packets that go by carry: those with certain flags, or allPackets.
	careful header
	site    int32 // of the far end
	peer    int32
	fault   *fault // nil if nothing is ever lost
}

const allPackets = ^header(0)

// cutThrough is the delay of the wire from an NVSwitch's endpoint to its own
// port, which a packet reaches with its first bit.
const cutThrough engine.Time = -1

// fault makes a wire lose packets. A loss is decided when the packet is sent,
// because the receiver's notice of a final ACK has to leave then too.
type fault struct {
	loss   float64
	failAt engine.Time
	random rand.PCG
}

// sendTime is route.SendTime for one frame, which cannot overflow. The fraction
// of a nanosecond is dropped, as in SimAI.
func sendTime(bytes, rate int64) engine.Time { return engine.Time(uint64(bytes) * 8e9 / uint64(rate)) }

// occupy books the free wire for a frame from start on, and returns the frame's
// header at the far end.
func (w *wire) occupy(start engine.Time, head header) header {
	took := sendTime(head.bytes(), w.rate)
	w.sentBytes += head.bytes()
	w.freeAt = start + took
	return head&contentMask | w.arrival | head&kindAck*classAck | header(took-1)>>63*classInstant
}

// extend adds an element for the caller to overwrite. Unlike append, it builds
// no copy on the stack, whose narrow stores and wide loads would stall.
func extend[T any](list *[]T) *T {
	n := len(*list)
	if n < cap(*list) {
		*list = (*list)[:n+1]
	} else {
		*list = append(*list, *new(T))
	}
	return &(*list)[n]
}

// box returns the parcels that are on their way to a site.
func (s *site) box(to int32) *[]arrival {
	if to == s.id {
		return &s.local
	}
	return s.c.Box(to)
}

// carry takes the frame that a wire was last booked for to the far end, with
// all that can happen on the way.
func (s *site) carry(w *wire, start engine.Time, p packet) {
	at := w.freeAt + w.delay
	switch {
	case w.delay == cutThrough: // the port counts the hop
		s.hops--
		p.head &^= classInstant // first bits arrive in the order sent
		s.ship(s.id, start, p)
		return
	case w.fault != nil && w.fault.loses(p, at):
		s.drop(p)
		return
	}
	if w.delay > 2*holdBack {
		*s.c.Post(w.site, at-holdBack) = p
	} else {
		s.ship(w.site, at, p)
	}
	if p.head.has(flagNotice) && w.peer == p.conn.sender() {
		// The receiver learns of the final ACK as it reaches the sender.
		f, receiver := s.fabric, p.conn.receiver()
		p.head = kindNotice | classOther | onPort(f.generalNIC[receiver])
		s.ship(f.siteOf[receiver], at, p)
	}
}

func (s *site) ship(to int32, at engine.Time, p packet) {
	a := extend(s.box(to))
	a.At, a.Event = at, p
}

func (f *fault) loses(p packet, arrival engine.Time) bool {
	return arrival >= f.failAt || f.loss > 0 && p.head.kind() != kindPFC && congestion.Uniform(&f.random) < f.loss
}

func (s *site) drop(p packet) {
	if p.head.kind() != kindPFC {
		s.tally.Drops++
		s.discard(p.flow)
	}
}

// discard ends the life of a data packet or an ACK.
func (s *site) discard(flow flowWord) {
	if s.annotator != nil {
		s.annotator.Release(flow.note())
	}
}
