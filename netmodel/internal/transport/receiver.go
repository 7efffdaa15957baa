package transport

import (
	"iter"
	"math"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// nackQuietTime is how long a receiver keeps from repeating a NACK.
const nackQuietTime = 500 * engine.Microsecond

// NoPort is the AckPort of a connection that has no way back.
const NoPort = math.MaxUint32

// Inbound is the receiver's end of a connection. A packet without one is stale.
type Inbound struct {
	ID       packet.ConnID
	slot     uint32
	AckPort  uint32 // belongs to the NIC
	expected int64
	// Under Params.FastPath, expected is kept only once tracked. See NoteGap.
	tracked   bool
	firstLost int64
	nacked    int64
	quietTill engine.Time

	// The message that is coming in.
	complete  bool
	note      uint32
	tag       uint64
	firstByte int64
}

// Receiver holds the connections that end in one site. A pointer to one of them
// is valid until the next is opened or closed.
type Receiver struct {
	SawGap  bool // a switch has refused a data packet for this site
	inbound inboundTable
	site    *lp.Context
	params  *Params
}

// NewReceiver returns the receiver of a site.
func NewReceiver(site *lp.Context, params *Params) Receiver {
	return Receiver{site: site, params: params}
}

// Open adds the connection of a packet.
func (r *Receiver) Open(p *packet.Packet) *Inbound {
	in := r.inbound.add(p.Conn, p.Ref.Slot())
	in.tracked, in.firstLost = !r.params.FastPath, math.MaxInt64
	return in
}

// Find returns the connection of a packet, or nil.
func (r *Receiver) Find(p *packet.Packet) *Inbound { return r.inbound.find(p.Conn, p.Ref.Slot()) }

// Close forgets a connection.
func (r *Receiver) Close(in *Inbound) { r.inbound.remove(in) }

// All yields the open connections, in no order that a result may depend on.
func (r *Receiver) All() iter.Seq[*Inbound] {
	return func(yield func(*Inbound) bool) {
		for i := range r.inbound.entries {
			if in := &r.inbound.entries[i]; in.ID != 0 && !yield(in) {
				return
			}
		}
	}
}

// Expect takes the announcement of the connection's next message.
func (in *Inbound) Expect(announcement *packet.Packet) {
	in.tag, in.note, in.complete = uint64(announcement.Seq), announcement.Ref.Value(), false
}

// Deliver takes the notice of a message's final ACK, and returns the callback.
func (in *Inbound) Deliver(notice *packet.Packet) packet.Packet {
	bytes := notice.Seq - in.firstByte
	in.firstByte = notice.Seq
	return packet.Delivery(in.ID, bytes, in.tag, in.note)
}

// NoteGap hears of a packet that a switch has refused, sooner than any later
// packet can arrive. That changes nothing that the receiver does. But where links
// lose nothing, it may then take every packet to be in order until it hears
// otherwise, without looking up its connection.
func (r *Receiver) NoteGap(gap *packet.Packet) {
	r.SawGap = true
	if in := r.Find(gap); in != nil {
		in.firstLost = min(in.firstLost, gap.Seq)
	}
}

// Receive takes in a data packet, and returns its ACK or NACK if one is due.
func (r *Receiver) Receive(in *Inbound, data *packet.Packet) (ack packet.Packet, due bool) {
	if !in.tracked {
		r.site.Took(lp.UntrackedReceiver)
		in.expected, in.tracked = min(data.Seq, in.firstLost), in.firstLost != math.MaxInt64
	}
	// After a rewind to a chunk's start, a packet may begin before the expected byte.
	if ack, due = r.params.AckInOrder(data); data.Seq > in.expected || ack.Seq <= in.expected {
		return r.receiveOutOfOrder(in, data)
	}
	if in.expected = ack.Seq; data.Head.Has(packet.FlagLast) {
		in.complete = true
		ack.Head |= packet.FlagNotice
	}
	return ack, due
}

// AckInOrder returns the ACK of a data packet that is in order, and whether it
// is due. It names the same port as the data.
func (p *Params) AckInOrder(data *packet.Packet) (ack packet.Packet, due bool) {
	const echoed = packet.FlagLast | packet.FlagMarked | packet.FlagEndpoint | packet.PortMask
	end := data.Seq + data.Head.Bytes() - p.headerBytes
	return packet.Packet{Head: p.AckHead | data.Head&echoed, Conn: data.Conn, Ref: data.Ref, Seq: end},
		end >= p.ackAfterBytes || data.Head.Has(packet.FlagWantAck) || p.chunkBytes > 0 && end%p.chunkBytes == 0
}

func (r *Receiver) receiveOutOfOrder(in *Inbound, data *packet.Packet) (ack packet.Packet, due bool) {
	p, now := r.params, r.site.Now
	head := p.AckHead | data.Head&packet.FlagMarked
	switch {
	case data.Seq > in.expected && (in.expected != in.nacked || now >= in.quietTill):
		if p.rewindChunkBytes > 0 {
			in.expected = max(in.expected-in.expected%p.rewindChunkBytes, in.firstByte)
		}
		in.nacked, in.quietTill = in.expected, now+nackQuietTime
		head |= packet.FlagNack
	case data.Seq > in.expected || !p.Retransmits:
		return ack, false
	case in.complete: // the sender repeats itself because the final ACK was lost
		head |= packet.FlagLast | packet.FlagNotice
	}
	return packet.Packet{Head: head, Conn: data.Conn, Ref: data.Ref, Seq: in.expected}, true
}
