// Package link carries frames from port to port: their time on the wire, its
// delay, and their loss.
package link

import (
	"math"
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/snapshot"
)

// Wire is one direction of a link. The sending port owns it.
type Wire struct {
	FreeAt    engine.Time
	Delay     engine.Time
	perByte   byteTime
	SentBytes int64
	// A frame keeps some bits of its header, and gets the rest from Far, which
	// names the port at the far end.
	keep, Far packet.Header
	Rate      int64
	Site      int32 // of the far end
	Peer      int32
	fault     *Fault // nil if nothing is ever lost
	// owed is the time that frames in a row have taken beyond FreeAt, times the rate.
	// It is less than 0 on a wire that drops the fraction of a nanosecond.
	owed int64
}

// Fault makes a wire lose frames. A loss is decided when the frame is sent,
// because the receiver's notice of a final ACK has to leave then too.
type Fault struct {
	Loss   float64
	FailAt engine.Time // of the outage that has begun, or else of the next
	// LineRate is the wire's rate while nothing slows it.
	LineRate int64
	Random   rand.PCG
}

// cutThrough is the delay of the wire from an NVSwitch's endpoint to its own
// port, which a packet reaches with its first bit.
const cutThrough engine.Time = -1

// New returns the wire that leaves by a port. The fault may be nil.
func New(port route.Port, farSite int32, far packet.Header, fault *Fault) Wire {
	return Wire{Delay: port.Delay, perByte: newByteTime(port.Rate), Rate: port.Rate, keep: packet.ContentMask, Far: far, Site: farSite, Peer: port.Peer, fault: fault, owed: -1}
}

// CarryFractions makes the wire keep to its rate exactly.
func (w *Wire) CarryFractions() { w.owed = 0 }

// IsExact reports whether it does.
func (w *Wire) IsExact() bool { return w.owed >= 0 }

// NewInternal returns the wire from an NVSwitch's endpoint to its own port. The
// endpoint is one more input of the port, so the two take turns fairly.
func NewInternal(rate int64, site int32, port packet.Header) Wire {
	return Wire{Delay: cutThrough, perByte: newByteTime(rate), Rate: rate, keep: packet.ContentMask, Far: port, Site: site, owed: -1}
}

// KeepPort makes frames arrive naming the port that they named when sent.
func (w *Wire) KeepPort() { w.keep, w.Far = packet.ContentMask|packet.PortMask, 0 }

// IsInternal reports whether the wire is no link, so that it counts as no hop.
func (w *Wire) IsInternal() bool { return w.Delay == cutThrough }

// Alter gives a wire with a fault its rate and its next outage, during a pause. A frame
// that has begun keeps its time.
func (w *Wire) Alter(rate int64, failAt engine.Time) {
	if w.fault.FailAt = failAt; rate != w.Rate {
		w.Rate, w.perByte, w.owed = rate, newByteTime(rate), min(w.owed, 0)
	}
}

// LineRate returns the rate for which the wire's ends are set up, whatever slows it now.
func (w *Wire) LineRate() int64 {
	if w.fault != nil {
		return w.fault.LineRate
	}
	return w.Rate
}

// IsDown reports whether the wire is down at the time of a pause, or after it.
func (w *Wire) IsDown(now engine.Time) bool { return w.fault != nil && w.fault.FailAt <= now }

// LastArrival returns when the last frame so far arrives, or 0.
func (w *Wire) LastArrival() engine.Time {
	if w.SentBytes == 0 {
		return 0
	}
	return w.FreeAt + w.Delay
}

// IsOrdinary reports whether every frame just arrives one delay after it has
// left, so that a port may ship it without Carry.
func (w *Wire) IsOrdinary() bool { return w.fault == nil && !w.IsInternal() && !w.IsLong() }

// IsLong reports whether the engine holds the wire's frames back.
func (w *Wire) IsLong() bool { return w.Delay > 2*lp.LongestHoldBack }

// IntactUntil returns a time before which no frame that starts is lost or costs a
// random draw.
func (w *Wire) IntactUntil() engine.Time {
	switch {
	case w.fault == nil:
		return engine.Never
	case w.fault.Loss > 0:
		return 0
	default:
		return max(0, w.fault.FailAt-w.Delay-w.perByte.times(math.MaxUint16)-1)
	}
}

// Describe gives a snapshot what changes in an intact wire.
func (w *Wire) Describe(state *snapshot.Snapshot) {
	state.Time(&w.FreeAt)
	state.Count(&w.SentBytes)
	state.Same(w.owed)
}

// Occupy books the free wire for a frame from start on, and returns the frame's
// header at the far end.
func (w *Wire) Occupy(start engine.Time, head packet.Header) packet.Header {
	return w.Book(start, w.Carried(start, head, w.TimeOf(head)), head)
}

// TimeOf is the first step of Occupy, before Carried and Book. Each is small enough to be inlined.
func (w *Wire) TimeOf(head packet.Header) engine.Time { return w.perByte.times(head.Bytes()) }

// Carried adds a nanosecond to a frame's time once the fractions come to one. On a
// wire that has been idle, they have passed.
func (w *Wire) Carried(start engine.Time, head packet.Header, took engine.Time) engine.Time {
	if w.owed >= 0 {
		if start > w.FreeAt {
			w.owed = 0
		}
		if w.owed += head.Bytes()*bitNanoseconds - int64(took)*w.Rate; w.owed >= w.Rate {
			w.owed -= w.Rate
			took++
		}
	}
	return took
}

// Book takes the wire for that time.
func (w *Wire) Book(start, took engine.Time, head packet.Header) packet.Header {
	w.SentBytes += head.Bytes()
	w.FreeAt = start + took
	return head&w.keep | w.Far | head&packet.Ack*packet.ClassAck | packet.Header(took-1)>>63*packet.ClassInstant
}

// Carry takes the frame that the wire was last booked for to the far end, with
// all that can happen on the way.
func (w *Wire) Carry(c *lp.Context, start engine.Time, p packet.Packet) {
	at := w.FreeAt + w.Delay
	switch {
	case w.IsInternal():
		at, p.Head = start, p.Head&^packet.ClassInstant // first bits arrive in the order sent
		c.Ship(w.Site, at, p)
		return
	case w.fault != nil && w.fault.loses(p, at):
		c.Drop(start, p)
		return
	case w.IsLong():
		*c.Engine.Post(w.Site, at-c.HoldBack) = p
	default:
		c.Ship(w.Site, at, p)
	}
	if p.Head.Has(packet.FlagNotice) {
		w.Notify(c, at, p)
	}
}

// Notify tells the receiver of a final ACK as that reaches the sender, if this
// is its last link.
func (w *Wire) Notify(c *lp.Context, at engine.Time, ack packet.Packet) {
	if receiver := ack.Conn.Receiver(); w.Peer == ack.Conn.Sender() {
		ack.Head = packet.Notice | packet.ClassOther | packet.OnPort(c.Nodes[receiver].NoticePort)
		c.Ship(c.SiteOf[receiver], at, ack)
	}
}

func (f *Fault) loses(p packet.Packet, arrival engine.Time) bool {
	return arrival >= f.FailAt || f.Loss > 0 && p.Head.Kind() != packet.PFC && congestion.Uniform(&f.Random) < f.Loss
}
