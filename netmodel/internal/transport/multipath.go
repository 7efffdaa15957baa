package transport

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// Multipath is a transport whose packets may overtake each other. Each site has one.
// It stands in for Sender and Receiver on the connections that leave by a network
// switch, between Sender.Begin and Sender.Complete, and carries one message at a time.
//
// A time that it returns is for Timeout, or from Ack for Sender.ControlTimer, and may
// be engine.Never. The random streams are those of the sending port.
type Multipath interface {
	// Start keeps the congestion state of a connection that is resumed. The message's
	// limit holds its packets a gap apart, which is 0 without one.
	Start(c *Connection, resumed bool, gap engine.Time)
	CanSend(c *Connection) bool
	// NextPacket also reports whether the last byte is leaving for the first time.
	NextPacket(c *Connection, random *rand.PCG) (data packet.Packet, sent bool, timeoutAt engine.Time)
	// Ack takes any ACK or NACK but the final one.
	Ack(c *Connection, ack *packet.Packet, random *rand.PCG) (controlAt engine.Time)
	// NoteLoss is Connection.NoteLoss.
	NoteLoss(c *Connection, upTo int64) (timeoutAt engine.Time)
	// Timeout also reports whether there is something to send again.
	Timeout(c *Connection) (next engine.Time, resends bool)

	// Open returns a number that is not 0, by which Receive knows the connection until Close.
	Open() uint32
	// Receive returns an ACK or a NACK if one is due. Once it has the whole message,
	// every ACK is a final one.
	Receive(inbound uint32, data *packet.Packet) (ack packet.Packet, due bool)
	Close(inbound uint32)
}

// Table keeps a Multipath's states under numbers from 1, and their storage for the next.
type Table[T any] struct {
	states []*T
	free   []uint32
}

// Open returns an unused number. Its state is what its last user left.
func (t *Table[T]) Open() uint32 {
	if last := len(t.free) - 1; last >= 0 {
		number := t.free[last]
		t.free = t.free[:last]
		return number
	}
	t.states = append(t.states, new(T))
	return uint32(len(t.states))
}

// At returns a state.
func (t *Table[T]) At(number uint32) *T { return t.states[number-1] }

// OfSlot is for a table that goes by the slots of connections, in place of Open and Close.
func (t *Table[T]) OfSlot(c *Connection) *T {
	for int(c.Slot) >= len(t.states) {
		t.states = append(t.states, new(T))
	}
	return t.states[c.Slot]
}

// Close frees a number.
func (t *Table[T]) Close(number uint32) { t.free = append(t.free, number) }
