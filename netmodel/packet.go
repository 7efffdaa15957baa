package netmodel

import "github.com/weftsim/weft/netmodel/internal/route"

// packet is the fabric's one type of event and parcel. It is four words, the
// most that the compiler keeps in registers; a struct of narrow fields would be
// built in memory and stall every copy. Events that are not packets reuse the
// words, as their kinds say.
type packet struct {
	head header
	conn connection
	flow flowWord
	seq  int64 // data: its first byte; ACK: the next byte expected
}

// header holds, from the lowest bit: the kind (8 bits), flags (8), the size on
// the wire (16), the index in its site of the port that it concerns (30), and
// its class (2). Class and port order simultaneous arrivals.
type header uint64

// The kinds of frame.
const (
	kindData header = iota
	kindAck
	kindPFC
)

// The kinds of event that a station runs.
const (
	kindNotice       = kindPFC + 1 + iota // to the receiver; seq: bytes
	kindStart                             // flow: slot
	kindControlTimer                      // flow: slot and serial
	kindRetransmit                        // likewise
)

// The other kinds. Any kind above is an engine event too, if it was held back.
const (
	kindOpen      = kindRetransmit + 1 + iota // to the receiver; flow: slot and the message's note; seq: tag
	kindGap                                   // to the receiver, in place of a data packet that a switch dropped
	kindSent                                  // conn: sender; seq: tag
	kindWake                                  // likewise
	kindDelivered                             // head: bytes above the kind; flow: note; seq: tag
	kindToKeyed                               // a delivery or wake from outside the LP; flow: its kind, and note
	kindNoRoute                               // a packet is dropped
	kindSettle                                // a replay ends
	kindNothing                               // makes the site run
)

const (
	flagLast    header = 1 << (8 + iota) // the flow's last data packet, or its ACK
	flagMarked                           // by ECN
	flagWantAck                          // data: its sender is blocked until an ACK comes
	flagNack
	flagNotice   // ACK: the receiver is to be told when it arrives
	flagPause    // PFC: pause, not resume
	flagAtSwitch // the port is one of the site's switch ports, and not a NIC
	flagEndpoint // one end of the flow is an NVSwitch
)

// Of frames that arrive in one nanosecond, those that were sent earlier go
// first, as in SimAI. That also keeps each link in order.
const (
	classAck     header = 1 << 62
	classInstant header = 3 << 62 // a frame that took no time to send
	classOther   header = 2 << 62 // not a frame
)

const (
	kindMask    header = 0xff
	contentMask        = 0xffffffff &^ flagAtSwitch // what stays the same from hop to hop
	portMask    header = (1<<30 - 1) << 32
	pfcBytes           = 43
)

func sized(bytes int64) header     { return header(bytes) << 16 }
func onPort(index uint32) header   { return header(index) << 32 }
func (h header) bytes() int64      { return int64(uint16(h >> 16)) }
func (h header) port() uint32      { return uint32(h & portMask >> 32) }
func (h header) kind() header      { return h & kindMask }
func (h header) isData() bool      { return h&kindMask == kindData }
func (h header) has(f header) bool { return h&f != 0 }

// connection holds the data's sender (24 bits), its receiver (24) and the
// source port (16), also in an ACK. Zero is no connection.
type connection uint64

const (
	nodeBits        = 24
	nodeMask        = 1<<nodeBits - 1
	firstSourcePort = 10000
	// DestinationPort is the UDP port to which every flow goes.
	DestinationPort = 100
)

func connect(sender, receiver int32, sourcePort uint16) connection {
	return connection(sender) | connection(receiver)<<nodeBits | connection(sourcePort)<<(2*nodeBits)
}

func (c connection) sender() int32      { return int32(c & nodeMask) }
func (c connection) receiver() int32    { return int32(c >> nodeBits & nodeMask) }
func (c connection) sourcePort() uint16 { return uint16(c >> (2 * nodeBits)) }

func (c connection) dataHeader() route.Header {
	return route.Header{From: c.sender(), To: c.receiver(), FromPort: c.sourcePort(), ToPort: DestinationPort}
}

func (c connection) ackHeader() route.Header {
	return route.Header{From: c.receiver(), To: c.sender(), FromPort: DestinationPort, ToPort: c.sourcePort()}
}

// target returns the node to which a data packet or an ACK is going.
func (p packet) target() int32 { return int32(p.conn >> (nodeBits * (^p.head & kindAck)) & nodeMask) }

// routeHeader returns what chooses the path of a data packet or an ACK.
func (p *packet) routeHeader() route.Header {
	if p.head.isData() {
		return p.conn.dataHeader()
	}
	return p.conn.ackHeader()
}

// flowWord holds the slot of the sender's queue pair (32 bits) and a note (32),
// which in a packet belongs to the congestion controller, or else holds hints.
type flowWord uint64

func withNote(slot, note uint32) flowWord { return flowWord(slot) | flowWord(note)<<32 }
func (f flowWord) slot() uint32           { return uint32(f) }
func (f flowWord) note() uint32           { return uint32(f >> 32) }
