package netmodel

import (
	"math"

	"github.com/weftsim/weft/engine"
)

// nackQuietTime is how long a receiver keeps from repeating a NACK.
const nackQuietTime = 500 * engine.Microsecond

// inbound is the receiver's state of one flow that is not trusted. It lives
// from the flow's announcement to its notice; packets without one are stale.
type inbound struct {
	conn     connection
	slot     uint32
	note     uint32
	tag      uint64
	nic      *nic // for ACKs; nil if there is no way back
	expected int64
	// Under protocol.plain, expected is kept only once tracked. See reportGap.
	tracked, complete bool
	firstLost         int64

	nacked    int64
	quietTill engine.Time
}

func (s *site) openInbound(open packet) {
	in := s.inbound.add(open.conn, open.flow.slot())
	in.tag, in.note, in.tracked, in.firstLost = uint64(open.seq), open.flow.note(), !s.protocol.plain, math.MaxInt64
	s.routeAcks(in)
}

func (s *site) routeAcks(in *inbound) {
	in.nic = s.nicFor(in.conn.ackHeader(), -1, true)
}

// reportGap tells a receiver of a packet that a switch has refused, sooner than
// any later packet can reach it. That changes nothing that the receiver does. But
// where links lose nothing, it may then take every packet to be in order until it
// hears otherwise, without looking up its flow.
func (s *site) reportGap(p packet) {
	if to := s.fabric.siteOf[p.conn.receiver()]; s.protocol.plain && p.head.isData() {
		p.head = kindGap
		s.ship(to, s.now+min(s.protocol.lookahead, holdBack), p)
	}
}

func (s *site) noteGap(p packet) {
	s.sawGap = true
	if in := s.inbound.find(p.conn, p.flow.slot()); in != nil {
		in.firstLost = min(in.firstLost, p.seq)
	}
}

// closeInbound delivers a flow. A repeated notice finds nothing to close.
func (s *site) closeInbound(conn connection, slot uint32, bytes int64) {
	if in := s.inbound.find(conn, slot); in != nil {
		s.callBackAt(s.now, delivery(conn, bytes, in.tag, in.note))
		s.inbound.remove(in)
	}
}

// receiveData handles a data packet that has reached its receiver. n is a port of
// the station; if it is trusted, the ACK goes back by the ports that the data came by.
func (s *site) receiveData(n *nic, p *packet) {
	protocol := s.protocol
	end := p.seq + p.head.bytes() - protocol.headerBytes
	head := protocol.ackHead | p.head&(flagLast|flagMarked|flagEndpoint|portMask)
	if !n.trusted {
		in := s.inbound.find(p.conn, p.flow.slot())
		if in == nil || in.nic == nil {
			s.discard(p.flow)
			return
		}
		if !in.tracked {
			s.tally.took[untrackedReceiver] = true
			in.expected, in.tracked = min(p.seq, in.firstLost), in.firstLost != math.MaxInt64
		}
		// After a rewind to a chunk's start, a packet may begin before the expected byte.
		if n = in.nic; p.seq > in.expected || end <= in.expected {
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
	*extend(&n.acks) = ack
	n.wake(now)
}
