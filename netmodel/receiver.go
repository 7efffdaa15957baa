package netmodel

import (
	"math/bits"

	"github.com/weftsim/weft/engine"
)

// nackQuietTime is how long a receiver keeps from repeating a NACK.
const nackQuietTime = 500 * engine.Microsecond

// inbound is the receiver's state of one flow that is not trusted. It lives
// from the flow's announcement to its notice; packets without one are stale.
type inbound struct {
	conn     connection
	slot     uint32
	nic      uint32 // for ACKs; gone if there is no way back
	expected int64
	complete bool
	note     uint32
	tag      uint64

	nacked    int64
	quietTill engine.Time
}

func (s *site) openInbound(open packet) {
	in := s.inbound.add(open.conn, open.flow.slot())
	in.tag, in.note = uint64(open.seq), open.flow.note()
	s.routeAcks(in)
}

func (s *site) routeAcks(in *inbound) {
	in.nic = gone
	if n := s.nicFor(in.conn.ackHeader(), -1); n != nil {
		in.nic = n.index
	}
}

// closeInbound delivers a flow. A repeated notice finds nothing to close.
func (s *site) closeInbound(conn connection, slot uint32, bytes int64) {
	if in := s.inbound.find(conn, slot); in != nil {
		s.callBackAt(s.now, delivery(conn, bytes, in.tag, in.note))
		s.inbound.remove(conn, slot)
	}
}

// receiveData handles a data packet that has reached its receiver by port n.
func (s *site) receiveData(n *nic, p *packet) {
	protocol := s.protocol
	end := p.seq + p.head.bytes() - protocol.headerBytes
	head := protocol.ackHead | p.head&(flagLast|flagMarked)
	if !n.trusted {
		in := s.inbound.find(p.conn, p.flow.slot())
		if in == nil || in.nic == gone {
			s.discard(p.flow)
			return
		}
		if n = &s.nics[in.nic]; p.seq != in.expected {
			s.receiveOutOfOrder(n, in, p)
			return
		}
		if in.expected = end; p.head.has(flagLast) {
			in.complete, head = true, head|flagNotice
		}
	}
	if end >= protocol.ackAfterBytes || p.head.has(flagWantAck) || protocol.chunkBytes > 0 && end%protocol.chunkBytes == 0 {
		n.queueAck(packet{head, p.conn, p.flow, end}, s.now)
	} else {
		s.discard(p.flow)
	}
}

func (s *site) receiveOutOfOrder(n *nic, in *inbound, p *packet) {
	protocol, now := s.protocol, s.now
	head := protocol.ackHead | p.head&flagMarked
	switch {
	case p.seq > in.expected && (in.expected != in.nacked || now >= in.quietTill):
		if protocol.rewindChunkBytes > 0 {
			in.expected -= in.expected % protocol.rewindChunkBytes
		}
		in.nacked, in.quietTill = in.expected, now+nackQuietTime
		head |= flagNack
	case p.seq > in.expected || !protocol.retransmits:
		s.discard(p.flow)
		return
	case in.complete: // the sender repeats itself because the final ACK was lost
		head |= flagLast | flagNotice
	}
	n.queueAck(packet{head, p.conn, p.flow, in.expected}, now)
}

func (n *nic) queueAck(ack packet, now engine.Time) {
	n.acks.push().Event = ack
	n.wake(now)
}

// inboundTable finds a packet's inbound by open addressing, which unlike a map
// takes a few instructions and never allocates once it has grown.
type inboundTable struct {
	entries []inbound // a power of two, at most half full
	shift   uint32
	count   uint32
}

func (t *inboundTable) home(conn connection, slot uint32) int {
	const golden = 0x9E3779B97F4A7C15
	return int((uint64(conn) ^ uint64(slot)<<12) * golden >> (t.shift % 64))
}

// probe returns the index of a flow's entry, or of the free one that ends the search.
func (t *inboundTable) probe(conn connection, slot uint32) int {
	for i := t.home(conn, slot); ; i = (i + 1) & (len(t.entries) - 1) {
		if in := &t.entries[i]; in.conn == conn && in.slot == slot || in.conn == 0 {
			return i
		}
	}
}

// find may be called only after the first add.
func (t *inboundTable) find(conn connection, slot uint32) *inbound {
	if in := &t.entries[t.probe(conn, slot)]; in.conn != 0 {
		return in
	}
	return nil
}

func (t *inboundTable) add(conn connection, slot uint32) *inbound {
	if t.count++; int(t.count) > len(t.entries)/2 {
		old := t.entries
		t.entries = make([]inbound, max(8, 2*len(old)))
		t.shift = uint32(64 - bits.TrailingZeros(uint(len(t.entries))))
		for _, in := range old {
			if in.conn != 0 {
				t.entries[t.probe(in.conn, in.slot)] = in
			}
		}
	}
	in := &t.entries[t.probe(conn, slot)]
	*in = inbound{conn: conn, slot: slot}
	return in
}

// remove closes the gap with later entries that may stand in it.
func (t *inboundTable) remove(conn connection, slot uint32) {
	mask := len(t.entries) - 1
	gap := t.probe(conn, slot)
	for i := (gap + 1) & mask; t.entries[i].conn != 0; i = (i + 1) & mask {
		if in := &t.entries[i]; (i-t.home(in.conn, in.slot))&mask >= (i-gap)&mask {
			t.entries[gap], gap = *in, i
		}
	}
	t.entries[gap].conn = 0
	t.count--
}
