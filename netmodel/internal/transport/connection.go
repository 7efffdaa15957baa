package transport

import (
	"math"
	"unsafe"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/link"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/snapshot"
)

// Message is what a connection carries for its user.
type Message struct {
	Bytes   int64
	Tag     uint64
	started engine.Time
	Note    uint32
	Whole   uint32 // belongs to the NIC: not 0 for a stripe of a larger message
}

// Connection is the sender's end of a queue pair: its path, sequence numbers
// and rate. What every packet needs comes first.
type Connection struct {
	ID       packet.ConnID // zero once closed
	end      int64         // the sequence number after the last message begun
	acked    int64
	window   int64
	Earliest engine.Time // for the next packet
	// fullPacketTime is the time from one whole packet to the next at this rate.
	fullPacketTime engine.Time
	// Head and Ref are what all its data packets have, stamps apart. They hold
	// the part of the path that the NIC has worked out ahead.
	Head packet.Header
	Ref  packet.Ref
	// Position and Port belong to the NIC: its place in the round robin of a port.
	Position uint32
	// silent says that the last packet sent brings no ACK, so the window may not
	// close behind it.
	silent bool
	// IsMultipath belongs to the NIC: a Multipath runs the connection.
	IsMultipath bool
	lastBytes   uint16 // on the wire, of the last packet; the fast path finds it full and leaves it so
	congestion.Flow

	Port    uint32
	Lane    int32  // as in network.Message
	Serial  uint32 // of the connections in this slot, which tells stale timers
	peer    uint32 // in Peers
	trouble *trouble

	Message Message // the one that it carries now
}

// trouble is what a connection needs only after a mark, or where packets may be
// lost. Until then the connections of a slot have none.
type trouble struct {
	markedAcks int64
	// highest is the furthest that NextByte had been at the last rewind or end.
	highest int64
	timeout timeout
}

// MarkedAcks counts the ACKs that had a congestion mark.
func (c *Connection) MarkedAcks() int64 {
	if c.trouble == nil {
		return 0
	}
	return c.trouble.markedAcks
}

// CanSend reports whether there are bytes to send and room in the window.
func (c *Connection) CanSend() bool {
	return c.NextByte < c.end && (c.NextByte-c.acked < c.window || c.silent)
}

// applyRate sets what follows from the rate.
func (c *Connection) applyRate(p *Params) {
	c.fullPacketTime = c.pacedTime(p, p.FullHead.Bytes())
	switch {
	case !p.hasWindow:
		c.window = math.MaxInt64
	case p.variableWindow && c.Rate != c.LineRate:
		c.window = max(1, route.Scale(c.BDP, c.Rate, c.LineRate))
	default:
		c.window = c.BDP
	}
}

func (c *Connection) pacedTime(p *Params, bytes int64) engine.Time {
	if p.pace {
		return link.SendTime(bytes, c.Rate)
	}
	return link.SendTime(bytes, c.LineRate)
}

// acknowledge takes in an ACK or a NACK that does not end the message.
func (c *Connection) acknowledge(p *Params, ack *packet.Packet) {
	seq := ack.Seq
	// Rounding down the ACK of all that was sent could shut the window for good.
	if chunk := p.rewindChunkBytes; chunk > 0 && seq < c.NextByte {
		seq = max(seq-seq%chunk, c.end-c.Message.Bytes)
	}
	if seq > c.acked {
		c.acked = seq
		c.NextByte = max(c.NextByte, seq) // an ACK can overtake a rewind
	}
	if ack.Head.Has(packet.FlagNack) {
		c.rewind(max(seq, c.end-c.Message.Bytes)) // it may be left from the message before
	}
}

// rewind makes the connection send again from a byte.
func (c *Connection) rewind(to int64) {
	t := c.trouble
	t.highest, t.timeout.lostUpTo = max(t.highest, c.NextByte), 0
	c.NextByte, c.acked = to, to
}

// HasBeenAnswered reports whether any of the message has been acknowledged.
func (c *Connection) HasBeenAnswered() bool { return c.acked > c.end-c.Message.Bytes }

// PacketsBeforeLast counts the packets still to be sent ahead of the message's last.
func (c *Connection) PacketsBeforeLast(p *Params) int64 {
	return (c.end - c.NextByte - 1) / p.PayloadBytes
}

// Describe gives a snapshot the connection's state under Params.Repeats. The
// controller's changes only with a mark or a timer.
func (c *Connection) Describe(state *snapshot.Snapshot) {
	state.Count(&c.NextByte)
	state.Sequence(&c.acked, c.NextByte)
	state.Time(&c.Earliest)
	state.Same(c.Rate)
	if state.Same(c.MarkedAcks()); c.trouble != nil && c.trouble.timeout.received > 0 {
		state.Sequence(&c.trouble.timeout.received, c.NextByte)
		state.Time(&c.trouble.timeout.since)
	}
}

// Touch brings what every packet needs into the processor's cache.
func (c *Connection) Touch() byte { return lp.Touch(unsafe.Pointer(c), unsafe.Offsetof(c.Port)) }
