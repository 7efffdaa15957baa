package transport

import (
	"iter"
	"math"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/snapshot"
)

// nackQuietTime is how long a receiver keeps from repeating a NACK.
const nackQuietTime = 500 * engine.Microsecond

// NoPort is the AckPort of a connection that has no way back.
const NoPort = math.MaxUint32

// Inbound is the receiver's end of a connection. A packet without one is stale.
type Inbound struct {
	ID       packet.ConnID
	slot     uint32
	AckPort  uint32 // belongs to the NIC, as do Multipath, IsStripe and HasArrived
	expected int64  // stale under Params.FastPath, where every packet is in order

	Multipath uint32 // its number there, or 0

	// The message that is coming in.
	IsStripe   bool
	HasArrived bool
	complete   bool
	nacked     bool // so it is in Receiver.nacks
	note       uint32
	Lasts      bool // beyond it
	tag        uint64
	firstByte  int64
}

// lastNack is the byte that a receiver last asked for, and when it may ask again.
type lastNack struct {
	expected  int64
	quietTill engine.Time
}

type inboundName struct {
	id   packet.ConnID
	slot uint32
}

// Receiver holds the connections that end in one site. A pointer to one of them
// is valid until the next is opened or closed.
type Receiver struct {
	inbound inboundTable
	nacks   map[inboundName]lastNack
	site    *lp.Context
	params  *Params
}

// NewReceiver returns the receiver of a site.
func NewReceiver(site *lp.Context, params *Params) Receiver {
	return Receiver{site: site, params: params, nacks: map[inboundName]lastNack{}}
}

// Open returns the connection of an announcement, and adds it if it is new.
func (r *Receiver) Open(p *packet.Packet) *Inbound { return r.inbound.add(p.Conn, p.Ref.Slot()) }

// Find returns the connection of a packet, or nil.
func (r *Receiver) Find(p *packet.Packet) *Inbound { return r.inbound.find(p.Conn, p.Ref.Slot()) }

// Close forgets a connection.
func (r *Receiver) Close(in *Inbound) {
	if in.nacked {
		delete(r.nacks, inboundName{in.ID, in.slot})
	}
	r.inbound.remove(in)
}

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

// Describe gives a snapshot what changes at the receiver of a connection
// while all comes in order, where it keeps track of that.
func (r *Receiver) Describe(c *Connection, state *snapshot.Snapshot) {
	in := r.inbound.find(c.ID, c.Slot)
	if state.Require(in != nil); in != nil {
		state.Sequence(&in.expected, c.NextByte)
	}
}

// Expect takes the announcement of the connection's next message.
func (in *Inbound) Expect(announcement *packet.Packet) {
	in.tag, in.note, in.complete, in.HasArrived = uint64(announcement.Seq), announcement.Ref.Value(), false, false
	in.Lasts = announcement.Head.Has(packet.FlagLasting)
}

// Arrival returns the callback for the whole message, given its final ACK.
func (in *Inbound) Arrival(ack *packet.Packet) packet.Packet {
	return packet.Delivery(in.ID, ack.Seq-in.firstByte, in.tag, in.note).AsArrived()
}

// Deliver takes the notice of a message's final ACK, and returns the callback
// unless the notice is a repeat.
func (in *Inbound) Deliver(notice *packet.Packet) (callback packet.Packet, isNew bool) {
	bytes := notice.Seq - in.firstByte
	in.firstByte = max(in.firstByte, notice.Seq)
	return packet.Delivery(in.ID, bytes, in.tag, in.note), bytes > 0
}

// Receive takes in a data packet, and returns its ACK or NACK if one is due.
func (r *Receiver) Receive(in *Inbound, data *packet.Packet) (ack packet.Packet, due bool) {
	if r.params.FastPath {
		r.site.Took(lp.UntrackedReceiver)
		in.expected = data.Seq
	}
	if data.Head.Has(packet.FlagTrimmed) { // a failure has moved its flow from NVLink to Ultra Ethernet
		r.site.ReportLoss(r.site.Now, *data)
		return ack, false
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
	p, now, name := r.params, r.site.Now, inboundName{in.ID, in.slot}
	last := r.nacks[name]
	head := p.AckHead | data.Head&packet.FlagMarked
	if data.Seq > in.expected {
		r.site.ReportLoss(now, *data)
	}
	switch {
	case data.Seq > in.expected && (in.expected != last.expected || now >= last.quietTill):
		if p.rewindChunkBytes > 0 {
			in.expected = max(in.expected-in.expected%p.rewindChunkBytes, in.firstByte)
		}
		in.nacked, r.nacks[name] = true, lastNack{in.expected, now + nackQuietTime}
		head |= packet.FlagNack
	case data.Seq > in.expected:
		return ack, false
	case in.complete: // the sender repeats itself because the final ACK was lost
		head |= packet.FlagLast | packet.FlagNotice
	}
	return packet.Packet{Head: head, Conn: data.Conn, Ref: data.Ref, Seq: in.expected}, true
}
