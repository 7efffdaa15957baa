// Package packet holds the fabric's one type of event, and the queue in which
// packets wait.
package packet

import "github.com/weftsim/weft/netmodel/internal/route"

// Packet is a frame on a link, or any other event of a fabric. It is four words,
// the most that the compiler keeps in registers; a struct of narrow fields would
// be built in memory and stall every copy. Events that are not frames reuse the
// words, as their kinds say.
type Packet struct {
	Head Header
	Conn ConnID
	Ref  Ref
	Seq  int64 // data: its first byte; ACK: the next byte expected
}

// Header holds, from the lowest bit: the kind (5 bits), flags (11), the size on
// the wire (16), an entropy value (6), the index in its site of the port that it
// concerns (24), and its class (2). Class and port order simultaneous arrivals.
type Header uint64

// The kinds of frame.
const (
	Data Header = iota
	Ack
	PFC
)

// The other kinds of event that a station runs.
const (
	Notice          = PFC + 1 + iota // to the receiver, of the final ACK; Seq: as in that ACK
	Lost                             // to the sender, of a packet that went missing; Seq: what the ACK would have said, at least
	Start                            // Ref: the connection's slot and serial
	ControlTimer                     // likewise
	RetransmitTimer                  // likewise
)

// The kinds that a site handles itself. Any kind above is an engine event too,
// while it is held back.
const (
	Open      = RetransmitTimer + 1 + iota // to the receiver; Ref: the slot and the message's note; Seq: its tag
	Sent                                   // Conn: the sender; Seq: the tag
	Wake                                   // likewise
	Finished                               // likewise
	Delivered                              // Head: the bytes, above the kind; Ref: the note; Seq: the tag
	Arrived                                // as Delivered, for the last byte
	Wrapped                                // a Delivered or a Wake from outside the site; Ref: its kind, and the note
	Settle                                 // a replay ends
	Nothing                                // makes the site run
)

// The flags.
const (
	FlagTrimmed     Header = 1 << (5 + iota) // data: cut to its header
	FlagTrimmedLast                          // by the last switch of its path; a NACK echoes it
	FlagResent                               // data under Ultra Ethernet; an ACK echoes it
	FlagLast                                 // a message's last data packet, or its ACK
	FlagMarked                               // by ECN
	FlagWantAck                              // data: its sender is blocked until an ACK comes
	FlagNack
	FlagNotice   // ACK: the receiver is to be told when it arrives
	FlagPause    // PFC: pause, not resume
	FlagAtSwitch // the port is one of the site's switch ports, and not a NIC's
	FlagEndpoint // on a trusted link: one end of the flow is an NVSwitch
)

// The flags of an Open.
const (
	FlagMultipath = FlagResent  // the packets may come in any order
	FlagLasting   = FlagWantAck // more messages may follow
)

// Of frames that arrive in one nanosecond, those that were sent earlier go
// first, as in SimAI. That also keeps each link in order.
const (
	ClassAck     Header = 1 << 62
	ClassInstant Header = 3 << 62 // a frame that took no time to send
	ClassOther   Header = 2 << 62 // not a frame
)

// The parts of a header.
const (
	KindMask    Header = 0x1f
	SizeMask    Header = 0xffff << 16
	EntropyMask Header = (EntropyValues - 1) << 32
	ContentMask        = (1<<portShift - 1) &^ FlagAtSwitch // what stays the same from hop to hop
	PortMask    Header = (1<<24 - 1) << portShift

	portShift = 38
)

// EntropyValues is the number of paths among which a sender can choose.
const EntropyValues = 64

// ControlBytes is the size of Ultra Ethernet's header, and so of its ACKs and trimmed packets.
const ControlBytes = 64

// WithEntropy returns the part of a header that chooses a path.
func WithEntropy(value uint8) Header { return Header(value) << 32 }

// Entropy returns that value, which is 0 unless the sender sprays.
func (h Header) Entropy() uint8 { return uint8(h & EntropyMask >> 32) }

// PFCBytes is the size of a PFC frame.
const PFCBytes = 43

// Sized returns the part of a header that gives a size.
func Sized(bytes int64) Header { return Header(bytes) << 16 }

// OnPort returns the part of a header that names a port.
func OnPort(index uint32) Header { return Header(index) << portShift }

// Bytes returns the size on the wire.
func (h Header) Bytes() int64 { return int64(uint16(h >> 16)) }

// Port returns the index of the port in its site.
func (h Header) Port() uint32 { return uint32(h & PortMask >> portShift) }

// Kind returns the kind alone.
func (h Header) Kind() Header { return h & KindMask }

// Has reports whether any of some flags is set.
func (h Header) Has(flags Header) bool { return h&flags != 0 }

// ConnID names a connection: the data's sender (24 bits), its receiver (24) and
// the source port (16), also in an ACK. Zero is no connection.
type ConnID uint64

const nodeBits = 24

const (
	// MaxNodes is the most nodes that a ConnID can tell apart.
	MaxNodes = 1<<nodeBits - 1
	// DestinationPort is the UDP port to which every flow goes.
	DestinationPort = 100
)

// Connect returns the name of a connection.
func Connect(sender, receiver int32, sourcePort uint16) ConnID {
	return ConnID(sender) | ConnID(receiver)<<nodeBits | ConnID(sourcePort)<<(2*nodeBits)
}

// Sender returns the node that sends the data.
func (c ConnID) Sender() int32 { return int32(c & MaxNodes) }

// Receiver returns the node that sends the ACKs.
func (c ConnID) Receiver() int32 { return int32(c >> nodeBits & MaxNodes) }

// SourcePort returns the sender's UDP port.
func (c ConnID) SourcePort() uint16 { return uint16(c >> (2 * nodeBits)) }

// DataRoute returns what chooses the path of the data.
func (c ConnID) DataRoute() route.Header {
	return route.Header{From: c.Sender(), To: c.Receiver(), FromPort: c.SourcePort(), ToPort: DestinationPort}
}

// AckRoute returns what chooses the path of the ACKs.
func (c ConnID) AckRoute() route.Header {
	return route.Header{From: c.Receiver(), To: c.Sender(), FromPort: DestinationPort, ToPort: c.SourcePort()}
}

// Target returns the node to which a data packet or an ACK is going.
func (p *Packet) Target() int32 { return int32(p.Conn >> (nodeBits * (^p.Head & Ack)) & MaxNodes) }

// Route returns what chooses the path of a data packet or an ACK.
func (p *Packet) Route() route.Header {
	conn := p.Conn + Connect(0, 0, uint16(p.Head.Entropy())) // the source port wraps round
	if p.Head.Kind() == Data {
		return conn.DataRoute()
	}
	return conn.AckRoute()
}

// Ref holds the slot of the sender's connection (32 bits) and a value (32). In a
// frame the value is the congestion controller's stamp, or else a source route.
type Ref uint64

// MakeRef joins a slot and a value.
func MakeRef(slot, value uint32) Ref { return Ref(slot) | Ref(value)<<32 }

// Slot returns the lower half.
func (r Ref) Slot() uint32 { return uint32(r) }

// Value returns the upper half.
func (r Ref) Value() uint32 { return uint32(r >> 32) }

// MakeSourceRoute joins the ports by which data and ACKs leave their first
// switches. Either may be route.None.
func MakeSourceRoute(dataPort, ackPort int) uint32 { return uint32(ackPort+1)<<16 | uint32(dataPort+1) }

// SourceRoute returns 1 more than the port by which a data packet or an ACK
// leaves its first switch, or 0.
func (p *Packet) SourceRoute() uint16 { return uint16(p.Ref >> (32 + 16*(p.Head&Ack))) }
