package netmodel

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
)

// site is one LP of a fabric: as a rule a server with its GPUs and NVSwitches,
// or a network switch. It owns all that its nodes change.
type site struct {
	c         *engine.Context[packet] // valid while the site runs
	tally     *tally                  // of the worker that runs it
	protocol  *protocol
	id        int32
	nics      []nic        // the ports of GPUs and NVSwitches
	ports     []switchPort // the ports of network switches
	pairs     []queuePair  // by slot
	annotator congestion.Annotator
	inbound   inboundTable

	fabric    *Fabric
	control   congestion.Controller
	client    Client
	freeSlots []uint32
	hosts     []host
	peers     map[connection]*peer // source port 0
	replays   []replay
	// lastTimer is the latest time for which a port's pacing timer was armed.
	lastTimer engine.Time
}

// Run implements engine.Process.
func (s *site) Run(c *engine.Context[packet]) {
	if s.c != c {
		s.c, s.tally = c, &s.fabric.tallies[c.Worker()]
	}
	for event := c.Next(); event != nil; event = c.Next() {
		switch p := *event; p.head & kindMask {
		case atGPU + typeData:
			s.receiveData(&s.nics[p.head.port()], p)
		case atGPU + typeAck:
			s.receiveAck(p)
		case atSwitch + typeData, atSwitch + typeAck:
			s.switchPacket(p)
		case leftForHub + typeData, leftForHub + typeAck:
			n := &s.nics[p.head.port()]
			s.foldIntoHub(n, p)
			s.serveNIC(n)
		case kindNICFree:
			s.serveNIC(&s.nics[p.head.port()])
		case kindPortFree:
			s.servePort(&s.ports[p.head.port()])
		default:
			s.runRare(p)
		}
	}
}

// runRare handles the events that most packets do not cause.
func (s *site) runRare(p packet) {
	switch p.head & kindMask {
	case atNVSwitch + typeData, atNVSwitch + typeAck:
		s.receiveAtHub(p)
	case atGPU + typePFC:
		s.pauseNIC(&s.nics[p.head.port()], p.head.has(flagPause))
	case atSwitch + typePFC:
		s.pausePort(&s.ports[p.head.port()], p.head.has(flagPause))
	case atNVSwitch + typePFC: // an NVSwitch knows no PFC
	case kindNICTimer:
		s.firePacingTimer(&s.nics[p.head.port()])
	case kindStart:
		s.startFlow(&s.pairs[p.flow.slot()])
	case kindOpen:
		s.openInbound(p)
	case kindNotice:
		s.closeInbound(p.conn, p.flow.slot(), p.seq)
	case kindControlTimer:
		s.fireControlTimer(p.flow)
	case kindRetransmit:
		s.fireRetransmitTimer(p.flow)
	case kindSent:
		s.client.Sent(p.conn.sender(), uint64(p.seq))
	case kindWake:
		s.client.Wake(p.conn.sender(), uint64(p.seq))
	case kindDelivered:
		s.client.Delivered(Message{
			From: p.conn.sender(), To: p.conn.receiver(), Bytes: int64(p.head >> 8), Tag: uint64(p.seq), Note: p.flow.note(),
		})
	case kindToKeyed:
		p.head = p.head&^kindMask | header(p.flow.slot())
		s.callBackAt(s.c.Now(), p)
	case kindNICDown:
		s.takeNICDown(&s.nics[p.head.port()])
	case kindPortDown:
		s.takePortDown(&s.ports[p.head.port()])
	case kindReroute:
		s.reroute()
	case kindSettle:
		s.settleReplays()
	}
}

// Now implements Site.
func (s *site) Now() engine.Time { return s.c.Now() }

// WakeAt implements Site.
func (s *site) WakeAt(at engine.Time, node int32, tag uint64) {
	s.callBackAt(at, callback(kindWake, node, tag))
}

// Signal implements Site.
func (s *site) Signal(at engine.Time, m Message) {
	*s.c.Post(s.fabric.siteOf[m.To], at) = fromOutside(delivery(connect(m.From, m.To, 0), m.Bytes, m.Tag, m.Note))
}

func callback(kind header, node int32, tag uint64) packet {
	return packet{head: kind, conn: connect(node, node, 0), seq: int64(tag)}
}

func delivery(conn connection, bytes int64, tag uint64, note uint32) packet {
	return packet{kindDelivered | header(bytes)<<8, conn, withNote(0, note), int64(tag)}
}

// fromOutside wraps a callback for an LP that is not running, which will give
// it its key.
func fromOutside(p packet) packet {
	p.flow = withNote(uint32(p.head&kindMask), p.flow.note())
	p.head = p.head&^kindMask | kindToKeyed
	return p
}

// callBackAt schedules a callback by node, tag, kind and sender. A replay skips
// events, so nothing that a client sees may depend on the order of scheduling.
func (s *site) callBackAt(at engine.Time, p packet) {
	tag := uint64(p.seq)
	*s.c.ScheduleKeyed(at, engine.Key{
		Major: uint64(p.conn.receiver())<<32 | tag>>32,
		Minor: tag<<32 | uint64(p.head&kindMask)<<nodeBits | uint64(p.conn.sender()),
	}) = p
}
