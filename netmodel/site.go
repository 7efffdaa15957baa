package netmodel

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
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
	unitOfNIC   []*unit       // its station's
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
	if c.WindowEnd()-c.Now() > s.protocol.lookahead {
		s.tally.took[wideWindows] = true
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
		s.tally.took[twoLinkSubwindows] = true
		link := s.shortFrame
		start = min(s.stationSet.due, s.c.Peek(), min(s.portSet.due, windowEnd)+link)
		s.runPorts(min(start+link, windowEnd))
		end := min(start+min(2*link, length), windowEnd)
		s.runStations(end)
		return end
	}
	end := min(start+length, windowEnd)
	if end > start+1 {
		s.tally.took[subwindows] = true
	}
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
			if s.protocol.reference || !sw.isCalm() {
				s.runCrowded(sw, end)
			} else {
				s.tally.took[independentPorts] = true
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
