package netmodel

import "github.com/weftsim/weft/netmodel/internal/route"

// packet is the fabric's one type of event. It is four words, the most that
// the compiler keeps in registers; a struct of narrow fields would be built in
// memory and stall every copy. Events that are not packets reuse the words, as
// their kinds say.
type packet struct {
	head header
	conn connection
	flow flowWord
	seq  int64 // data: its first byte; ACK: the next byte expected
}

// header holds, from the lowest bit: the kind (8 bits), flags (8), the size on
// the wire (16), and the index in its site of the port that it concerns (32).
type header uint64

// A frame's kind is its type plus the kind of port at which it arrives.
const (
	typeData header = iota
	typeAck
	typePFC
)

const (
	atGPU header = iota * 4
	atNVSwitch
	atSwitch
	firstOtherKind
)

const (
	// leftForHub plus a type: a packet's last bit has left a folded port.
	leftForHub       = firstOtherKind
	kindNICFree      = leftForHub + iota + 1
	kindPortFree     // of a network switch
	kindNICTimer     // pacing
	kindStart        // flow: slot
	kindOpen         // to the receiver; flow: slot and the message's note; seq: tag
	kindNotice       // to the receiver; seq: bytes
	kindControlTimer // flow: slot and serial
	kindRetransmit   // likewise
	kindSent         // conn: sender; seq: tag
	kindWake         // likewise
	kindDelivered    // head: bytes above the kind; flow: note; seq: tag
	kindToKeyed      // a delivery or wake from outside the LP; flow: its kind, and note
	kindNICDown
	kindPortDown
	kindReroute
	kindSettle // a replay ends
)

const (
	flagLast    header = 1 << (8 + iota) // the flow's last data packet, or its ACK
	flagMarked                           // by ECN
	flagWantAck                          // data: its sender is blocked until an ACK comes
	flagNack
	flagPause // PFC: pause, not resume
)

const (
	typeMask    header = 3
	kindMask    header = 0xff
	contentMask        = typeMask | 0xffffff00 // what stays the same from hop to hop
	pfcBytes           = 43
)

func sized(bytes int64) header     { return header(bytes) << 16 }
func onPort(index uint32) header   { return header(index) << 32 }
func (h header) bytes() int64      { return int64(uint16(h >> 16)) }
func (h header) port() uint32      { return uint32(h >> 32) }
func (h header) isData() bool      { return h&typeMask == typeData }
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
func (p packet) target() int32 { return int32(p.conn >> (nodeBits * (^p.head & typeAck)) & nodeMask) }

// nextPort returns the port by which a packet leaves a switch, or route.None.
func (p packet) nextPort(router *route.Router) int {
	if port := router.Neighbour(p.target()); port != route.None {
		return port
	}
	if p.head.isData() {
		return router.Port(p.conn.dataHeader())
	}
	return router.Port(p.conn.ackHeader())
}

// flowWord holds the slot of the sender's queue pair (32 bits) and a note (32),
// which in a packet belongs to the congestion controller.
type flowWord uint64

func withNote(slot, note uint32) flowWord { return flowWord(slot) | flowWord(note)<<32 }
func (f flowWord) slot() uint32           { return uint32(f) }
func (f flowWord) note() uint32           { return uint32(f >> 32) }

// packetQueue is a FIFO ring. It starts again at the front whenever it empties,
// so a queue that is mostly short stays in one or two cache lines.
type packetQueue struct {
	ring        []packet // its length is a power of two
	first, size uint32
}

func (q *packetQueue) push(p packet) {
	if int(q.size) == len(q.ring) {
		q.grow()
	}
	q.ring[(q.first+q.size)&uint32(len(q.ring)-1)] = p
	q.size++
}

func (q *packetQueue) pop() packet {
	p := q.ring[q.first]
	q.first = (q.first + 1) & uint32(len(q.ring)-1)
	if q.size--; q.size == 0 {
		q.first = 0
	}
	return p
}

func (q *packetQueue) grow() {
	larger := make([]packet, max(4, 2*len(q.ring)))
	copy(larger[copy(larger, q.ring[q.first:]):], q.ring[:q.first])
	q.ring, q.first = larger, 0
}
