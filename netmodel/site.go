package netmodel

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// site is one LP of a fabric: as a rule a server with its GPUs and NVSwitches,
// or a network switch. It owns all that its nodes change.
//
// A site does not keep its packets in one order. It applies the engine's idea
// once more: nothing that one station or switch port does can reach another
// sooner than a link delay, and nothing that a client does can reach either
// sooner than the send latency. So it cuts the window into frames of that
// length, and each of these units runs through a frame alone, over its own
// time-ordered queue. A packet then costs one insertion and one removal per hop,
// and the end of a transmission is a loop condition instead of an event.
type site struct {
	c         *engine.Context[packet] // valid while the site runs
	tally     *tally                  // of the worker that runs it
	protocol  *protocol
	annotator congestion.Annotator
	id        int32
	now       engine.Time // of the unit that is running
	hops      int64       // in this window
	// A frame is at most longFrame long, and shortFrame while packets may be on
	// the site's own links, which is when localFlows is above 0.
	longFrame, shortFrame engine.Time
	localFlows            int
	remoteFlows           int
	endpointFlows         int  // local flows that begin or end at an NVSwitch
	onlyTrustedLinks      bool // within the site, and none without delay
	cold                  bool // in a fabric that is too large for the caches
	warmed                byte // only keeps the compiler from dropping the loads of warm
	sawGap                bool // a switch has dropped a data packet for one of the hosts
	changed               bool // a link has failed since the site last ran

	local       []arrival // sent to this same site, and not yet sorted in
	stations    []station
	stationSet  unitSet
	nics        []nic
	networkNICs []*nic        // those that are not trusted
	downlinks   []*switchPort // the ports that lead to GPUs
	ports       []switchPort
	portSet     unitSet
	entrances   []entrance       // by switch port
	switches    []*networkSwitch // those with a limited buffer
	pairs       []*queuePair     // by slot
	inbound     inboundTable

	fabric    *Fabric
	control   congestion.Controller
	client    Client
	freeSlots []uint32
	hosts     []host
	peers     map[connection]*peer // source port 0
	replays   []replay
	ready     []*switchPort // scratch
	// lastTimer is the latest time for which a NIC's pacing timer was armed.
	lastTimer engine.Time
}

// Run implements engine.Process.
func (s *site) Run(c *engine.Context[packet]) {
	if s.c != c {
		s.c, s.tally = c, &s.fabric.tallies[c.Worker()]
	}
	if s.cold {
		s.warm(c.Parcels())
	}
	if s.changed {
		s.reroute()
	}
	for _, parcels := range c.Parcels() {
		s.sortIn(parcels)
	}
	for min(s.due(), c.Peek()) < c.WindowEnd() {
		end := s.runFrame()
		for c.Peek() < end {
			s.runEvent(*c.Next())
		}
	}
	s.tally.PacketHops += s.hops
	c.Report(s.hops, s.due())
	// Without a flow to another site, only a network switch can still have
	// something to send there: a stale packet, or a resume.
	c.SetBusy(s.remoteFlows > 0 || (len(s.switches) > 0 || !s.onlyTrustedLinks) && min(s.due(), c.Peek()) != engine.Never)
	s.hops = 0
}

// runFrame runs the units through the next frame, and returns its end.
func (s *site) runFrame() engine.Time {
	start, length, windowEnd := min(s.due(), s.c.Peek()), s.longFrame, s.c.WindowEnd()
	switch {
	case s.localFlows == 0:
	case s.endpointFlows > 0 || !s.onlyTrustedLinks:
		length = s.shortFrame
	default:
		// From one station to another a packet crosses two links. So the
		// NVSwitch can run a link ahead, and then the stations two.
		link := s.shortFrame
		start = min(s.stationSet.due, s.c.Peek(), min(s.portSet.due, windowEnd)+link)
		s.runPorts(min(start+link, windowEnd))
		end := min(start+min(2*link, length), windowEnd)
		s.runStations(end)
		return end
	}
	end := min(start+length, windowEnd)
	s.runUnits(end)
	return end
}

// runUnits runs the stations and then the switch ports up to end.
func (s *site) runUnits(end engine.Time) {
	if s.stationSet.due < end {
		s.runStations(end)
		s.sortInLocal() // an NVSwitch's own packets reach its ports at once
	}
	if s.portSet.due < end {
		for _, sw := range s.switches {
			if !sw.isCalm() {
				s.runCrowded(sw, end)
			}
		}
		s.runPorts(end)
		s.sortInLocal()
	}
}

func (s *site) due() engine.Time { return min(s.stationSet.due, s.portSet.due) }

func (s *site) sortInLocal() {
	if len(s.local) > 0 {
		s.sortIn(s.local)
		s.local = s.local[:0]
	}
}

// sortIn puts parcels in the queues of the units that will handle them. A packet
// for a switch goes straight to the port by which it will leave.
func (s *site) sortIn(parcels []arrival) {
	for i := range parcels {
		a := &parcels[i]
		var u *unit
		switch head := a.Event.head; {
		case head&(flagAtSwitch|kindMask) <= kindNotice:
			u = &s.nics[head.port()].station.unit
		case head.kind() <= kindAck:
			in := &s.entrances[head.port()]
			sw := in.owner
			port := sw.router.OnlyPort(a.Event.target())
			if port == route.None {
				if port = s.routeFar(sw, a); port == route.None {
					continue
				}
			}
			out := &sw.ports[port]
			in.heldBytes += head.bytes()
			out.heldBytes += head.bytes()
			sw.heldBytes += head.bytes()
			u = &out.unit
		case head.kind() == kindPFC:
			s.sortInPFC(a)
			continue
		case head.kind() == kindGap:
			s.noteGap(a.Event)
			continue
		default:
			s.openInbound(a.Event)
			continue
		}
		if u.queue.isFull() {
			u.queue.makeRoom()
		}
		*u.queue.place(u.queue.push(), a.At, a.Event.head) = *a
		u.wake(a.At)
	}
}

// routeFar returns the port for a packet that has no one way to go,
// or takes the packet and returns route.None.
func (s *site) routeFar(sw *networkSwitch, a *arrival) int {
	if a.Event.target() == sw.node { // an NVSwitch, whose NICs mirror its ports
		own := *a
		index := sw.firstNIC + own.Event.head.port() - sw.ports[0].index
		own.Event.head = own.Event.head&(contentMask|classInstant) | onPort(index)
		s.nics[index].station.queue.insert(&own)
		s.nics[index].station.wake(own.At)
		return route.None
	}
	port := sw.hashedPort(&a.Event)
	if port == route.None {
		*s.c.Schedule(a.At) = packet{head: kindNoRoute, flow: a.Event.flow}
	}
	return port
}

// runEvent handles what the engine keeps in order.
func (s *site) runEvent(p packet) {
	s.now = s.c.Now()
	switch p.head.kind() {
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
		s.callBackAt(s.now, p)
	case kindStart, kindControlTimer, kindRetransmit:
		if q := s.pairs[p.flow.slot()]; q.serial == p.flow.note() {
			s.setTimer(q, p.head.kind(), s.now+holdBack)
		}
	case kindNoRoute:
		s.drop(p)
	case kindSettle:
		s.settleReplays()
	case kindNothing:
	default: // a parcel that was held back
		s.sortIn([]arrival{{At: s.now + holdBack, Event: p}})
	}
}
