package netmodel

import (
	"math"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// queuePair is the sender's state of one flow. What every packet needs comes first.
type queuePair struct {
	conn     connection // zero unless the flow is running
	bytes    int64
	acked    int64
	window   int64
	earliest engine.Time // for the next packet
	// fullPacketTime is the time from one whole packet to the next at this rate.
	fullPacketTime engine.Time
	// highest is the furthest that NextByte had been at the last rewind or end.
	highest  int64
	dataHead header      // what all its packets' headers have
	hubPort  *switchPort // by which they leave the NVSwitch, if it is trusted and only passes them on
	flow     flowWord    // of its packets, unless they are annotated
	position uint32      // in the port's turns
	// silent says that the last packet sent brings no ACK, so the window may not
	// close behind it.
	silent bool
	congestion.Flow

	nic        *nic
	lastBytes  int64 // on the wire, of the last packet that runPlain did not send
	from, to   int32
	lane       int32
	sourcePort uint16
	note       uint32
	tag        uint64
	started    engine.Time
	peer       *peer
	markedAcks int64
	serial     uint32 // of the flows in this slot, which tells stale timers
	retransmit retransmitTimer
}

func (q *queuePair) canSend() bool {
	return q.NextByte < q.bytes && (q.NextByte-q.acked < q.window || q.silent)
}

// peer is what a site remembers about an ordered pair of nodes.
type peer struct {
	to         int32
	nextPort   uint16
	fixedHints uint32     // those of every flow, if no hash has a say in them
	path       route.Path // zero until a flow has started
}

func (s *site) peer(from, to int32) *peer {
	h := s.host(from)
	if h.lastPeer == nil || h.lastPeer.to != to {
		key := connect(from, to, 0)
		if h.lastPeer = s.peers[key]; h.lastPeer == nil {
			h.lastPeer = &peer{to: to, nextPort: firstSourcePort}
			s.peers[key] = h.lastPeer
		}
	}
	return h.lastPeer
}

// Send implements Site.
func (s *site) Send(m Message) {
	if len(s.freeSlots) == 0 {
		s.freeSlots = append(s.freeSlots, uint32(len(s.pairs)))
		s.pairs = append(s.pairs, &queuePair{})
	}
	slot := s.freeSlots[len(s.freeSlots)-1]
	s.freeSlots = s.freeSlots[:len(s.freeSlots)-1]
	q := s.pairs[slot]
	q.Slot, q.from, q.to, q.bytes, q.tag, q.note, q.lane = slot, m.From, m.To, max(m.Bytes, 1), m.Tag, m.Note, m.Lane
	q.peer = s.peer(q.from, q.to)
	// All flows wait equally long, so source ports are in the order of starts too.
	q.sourcePort = q.peer.nextPort
	q.peer.nextPort++
	n := s.nicFor(q.connection().dataHeader(), q.lane, q.peer.path.Slowest > 0)
	if n == nil {
		s.c.Fail(s.fabric.cutOff(s.now, q.from, q.to))
		return
	}
	q.nic = n
	s.countFlow(q, 1)
	s.setTimer(q, kindStart, s.now+s.protocol.sendLatency)
}

func (q *queuePair) connection() connection { return connect(q.from, q.to, q.sourcePort) }

func (s *site) isLocal(q *queuePair) bool { return s.fabric.siteOf[q.to] == s.id }

func (s *site) countFlow(q *queuePair, change int32) {
	if s.isLocal(q) {
		s.localFlows += int(change)
		s.host(q.from).localFlows += change
		s.host(q.to).localFlows += change
	} else {
		s.remoteFlows += int(change)
	}
	if max(q.from, q.to) >= s.fabric.graph.GPUs {
		s.endpointFlows += int(change)
	}
}

// startFlow runs one send latency after Send.
func (s *site) startFlow(q *queuePair) {
	n := q.nic
	if !n.trusted && len(s.fabric.config.Failures) > 0 { // its link may have failed since
		if n = s.nicFor(q.connection().dataHeader(), q.lane, false); n == nil {
			s.c.Fail(s.fabric.cutOff(s.now, q.from, q.to))
			return
		}
	}
	if q.peer.path.Slowest == 0 {
		q.peer.path = s.fabric.routes.Path(q.from, q.to, s.protocol.payloadBytes)
	}
	q.conn, q.nic, q.started, q.earliest = q.connection(), n, s.now, s.now
	q.NextByte, q.acked, q.highest, q.markedAcks, q.retransmit = 0, 0, 0, 0, retransmitTimer{}
	q.Rate, q.LineRate, q.BDP, q.RTT = n.rate, n.rate, s.protocol.largest.BDP, s.protocol.largest.RTT
	if s.protocol.perPairWindow {
		q.BDP, q.RTT = max(q.peer.path.BDP(), 1), max(q.peer.path.RTT, 1)
	}
	s.protocol.applyRate(q)
	s.control.Start(&q.Flow)
	s.tally.FlowsStarted++
	switch q.dataHead, q.hubPort, q.flow = kindData, nil, flowWord(q.Slot); {
	case !n.trusted:
		q.flow = withNote(q.Slot, s.hints(q))
		s.announce(q)
	case max(q.from, q.to) >= s.fabric.graph.GPUs:
		q.dataHead |= flagEndpoint
	default:
		hub := s.ports[n.arrival.port()].owner
		q.hubPort = &hub.ports[hub.router.OnlyPort(q.to)]
		q.dataHead |= onPort(q.hubPort.index)
	}
	n.turns.add(q)
	// A free port takes its first flow before the others of this nanosecond start.
	if n.wake(s.now); n.serveAt == s.now {
		s.serveNIC(n)
	}
}

// announce makes the receiver's state ahead of the first packet, which keeps
// the tag out of every packet. The receiver's site acts on it when it sorts it
// in, which it does before it handles any packet shipped since.
func (s *site) announce(q *queuePair) {
	open := packet{kindOpen, q.conn, withNote(q.Slot, q.note), int64(q.tag)}
	if s.isLocal(q) {
		s.openInbound(open)
	} else {
		s.ship(s.fabric.siteOf[q.to], s.now+s.protocol.lookahead, open)
	}
}

// applyRate sets what follows from a queue pair's rate.
func (p *protocol) applyRate(q *queuePair) {
	q.fullPacketTime = p.pacedTime(q, p.fullHead.bytes())
	switch {
	case !p.hasWindow:
		q.window = math.MaxInt64
	case p.variableWindow && q.Rate != q.LineRate:
		q.window = max(1, route.Scale(q.BDP, q.Rate, q.LineRate))
	default:
		q.window = q.BDP
	}
}

func (p *protocol) pacedTime(q *queuePair, bytes int64) engine.Time {
	if p.pace {
		return sendTime(bytes, q.Rate)
	}
	return sendTime(bytes, q.LineRate)
}

// rewind makes a queue pair send again from a byte.
func (q *queuePair) rewind(to int64) {
	q.highest, q.NextByte, q.acked = max(q.highest, q.NextByte), to, to
}

// sendData sends a queue pair's next packet on its free port.
func (s *site) sendData(n *nic, q *queuePair) {
	now, protocol := s.now, s.protocol
	payload := min(protocol.payloadBytes, q.bytes-q.NextByte)
	q.lastBytes = payload + protocol.headerBytes
	p := packet{q.dataHead | sized(q.lastBytes), q.conn, q.flow, q.NextByte}
	if q.NextByte < q.highest {
		s.tally.Retransmits++
	}
	q.NextByte += payload
	if q.silent = false; q.canSend() {
		q.silent = q.NextByte < protocol.ackAfterBytes
	} else {
		n.turns.setReady(q.position, false)
		p.head |= flagWantAck
		if q.NextByte == q.bytes {
			p.head |= flagLast
		}
	}
	if s.annotator != nil {
		p.flow = withNote(q.Slot, s.annotator.NewNote(now))
	}
	s.transmit(n, p)
	q.earliest = now + protocol.pacedTime(q, q.lastBytes)
	if p.head.has(flagLast) && q.highest < q.bytes {
		s.callBackAt(n.freeAt, callback(kindSent, q.from, q.tag))
		q.highest = q.bytes
	}
	if protocol.retransmits && !n.reliable {
		s.armRetransmitTimer(q)
	}
}

// receiveAck handles an ACK or a NACK at the sender.
func (s *site) receiveAck(p *packet) {
	q := s.pairs[p.flow.slot()]
	if q.conn != p.conn { // a repeat, for a flow that has finished
		s.discard(p.flow)
		return
	}
	n := q.nic
	if p.head.has(flagLast) {
		s.finishFlow(n, q)
	} else {
		s.acknowledge(q, p)
		if p.head.has(flagMarked) || !s.protocol.marksOnly {
			s.runController(n, q, p)
		}
		n.turns.setReady(q.position, q.canSend())
	}
	s.discard(p.flow)
	n.wake(s.now)
}

func (s *site) acknowledge(q *queuePair, p *packet) {
	seq := p.seq
	// Rounding down the ACK of all that was sent could shut the window for good.
	if chunk := s.protocol.rewindChunkBytes; chunk > 0 && seq < q.NextByte {
		seq -= seq % chunk
	}
	if seq > q.acked {
		q.acked = seq
		q.NextByte = max(q.NextByte, seq) // an ACK can overtake a rewind
	}
	if p.head.has(flagNack) {
		q.rewind(seq)
	}
	if s.protocol.retransmits {
		q.retransmit.noteProgress(p.seq, s.now)
	}
}

func (s *site) runController(n *nic, q *queuePair, p *packet) {
	ack := congestion.Ack{Now: s.now, Seq: p.seq, Marked: p.head.has(flagMarked), Note: p.flow.note(), Random: &n.random}
	if ack.Marked {
		q.markedAcks++
	}
	old := q.Rate
	s.armControlTimer(q, s.control.Ack(&q.Flow, ack))
	if q.Rate == old {
		return
	}
	s.protocol.applyRate(q)
	if s.protocol.repace {
		q.earliest += sendTime(q.lastBytes, q.Rate) - sendTime(q.lastBytes, old)
		if at := max(q.earliest, ack.Now); n.timerAt != engine.Never && at < n.timerAt {
			s.armPacingTimer(n, at)
		}
	}
}

func (s *site) armControlTimer(q *queuePair, at engine.Time) {
	if at != engine.Never {
		s.setTimer(q, kindControlTimer, at)
	}
}

// fireControlTimer does not wake the port, as SimAI's timers do not.
func (s *site) fireControlTimer(q *queuePair) {
	s.tally.took[lazyTimers] = s.protocol.marksOnly
	s.armControlTimer(q, s.control.Timer(&q.Flow, s.now))
	s.protocol.applyRate(q)
	q.nic.turns.setReady(q.position, q.canSend())
}

func (s *site) finishFlow(n *nic, q *queuePair) {
	s.recordFlow(q)
	if n.trusted {
		s.callBackAt(s.now, delivery(q.conn, q.bytes, q.tag, q.note))
	}
	n.turns.remove(q)
	s.countFlow(q, -1)
	q.conn = 0
	q.serial++
	s.freeSlots = append(s.freeSlots, q.Slot)
}
