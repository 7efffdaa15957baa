package fabric

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/nic"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/replay"
	"github.com/weftsim/weft/netmodel/internal/switching"
)

// site is one LP of a fabric. It hands parcels to its hosts and switches, and
// runs them and its client in turn.
//
// A site does not keep its packets in one order. It applies the engine's idea
// once more: nothing that one station or switch port does can reach another
// sooner than a link delay, and nothing that a client does can reach either
// sooner than the send latency. So it cuts the window into subwindows of that
// length, and each of these units runs through a subwindow alone, over its own
// time-ordered queue. A packet then costs one insertion and one removal per hop,
// and the end of a transmission is a loop condition instead of an event.
type site struct {
	lp.Context
	// A subwindow is at most longest, and at most localDelay while packets may be
	// on the site's own links.
	longest, localDelay engine.Time
	reportedHops        int64
	onlyTrustedLinks    bool // within the site, and none without delay
	hasOtherLinks       bool // within the site, which may carry packets of no local flow
	cold                bool // in a fabric that is too large for the caches
	warmed              byte // only keeps the compiler from dropping the loads of warm
	rerouted            bool // a link has changed since the site last ran

	feeds   []feed // of the ToRs that may be divided
	sliceOf feed   // without a ToR unless the site is one of its slices

	switches switching.Switches
	hosts    nic.Hosts
	client   network.Client
	tallies  lp.Tallies
	replay   replay.Server
}

// Run implements engine.Process.
func (s *site) Run(c *engine.Context[packet.Packet]) {
	if s.Engine != c {
		s.Engine, s.Tally = c, s.tallies[c.Worker()]
	}
	if s.Now = c.Now(); c.WindowEnd()-s.Now > s.Lookahead {
		if s.hosts.Flows.Remote > 0 {
			s.Took(lp.Turns)
		} else if c.WindowEnd()-s.Now > 2*s.Lookahead {
			s.Took(lp.WideWindows)
		}
	}
	if s.cold && s.Now < c.WindowEnd() {
		s.warm(c.Parcels())
	}
	if s.rerouted { // the window begins with the change
		s.rerouted = false
		switching.Reroute(&s.switches)
		s.sortInLocal()
		nic.Reroute(&s.hosts)
	}
	for _, parcels := range c.Parcels() {
		s.sortIn(parcels)
	}
	for min(s.due(), c.Peek()) < c.WindowEnd() {
		end := s.runSubwindow()
		for c.Peek() < end {
			s.runEvent(*c.Next())
		}
	}
	hops := s.hosts.Hops + s.hosts.FastHops + s.switches.Hops + s.switches.BatchHops - s.reportedHops
	s.reportedHops += hops
	s.Tally.PacketHops += hops
	c.Report(hops, s.due())
	if s.feeds != nil || s.sliceOf.tor != nil {
		s.serveDivisions()
	}
	// Without a flow to another site, only a network switch can still have
	// something to send there: a stale packet, or a resume.
	c.SetBusy(s.hosts.Flows.Remote > 0 || (len(s.switches.Limited) > 0 || !s.onlyTrustedLinks) && min(s.due(), c.Peek()) != engine.Never)
}

func (s *site) due() engine.Time { return min(s.hosts.Stations.Due, s.switches.Units.Due) }

// runSubwindow runs the units through the next subwindow, and returns its end.
func (s *site) runSubwindow() engine.Time {
	flows, length := &s.hosts.Flows, s.longest
	if flows.Local > 0 && flows.Endpoint == 0 && s.onlyTrustedLinks {
		return s.runTwoLinks()
	}
	if flows.Local > 0 || s.hasOtherLinks {
		length = s.localDelay
	}
	start := min(s.due(), s.Engine.Peek())
	end := min(start+length, s.Engine.WindowEnd())
	if s.Now = start; end > start+1 {
		s.Took(lp.Subwindows)
	}
	if s.hosts.Stations.Due < end {
		s.hosts.Run(end, end)
		s.sortInLocal() // an NVSwitch's own packets reach its ports at once
	}
	if s.switches.Units.Due < end {
		s.switches.Run(end)
		s.sortInLocal()
	}
	return end
}

// runTwoLinks is runSubwindow while every local packet crosses two trusted links
// from one station to another. The NVSwitch can then run a link ahead, and the
// stations two. Those on the network wait for neither.
func (s *site) runTwoLinks() engine.Time {
	link, windowEnd := s.localDelay, s.Engine.WindowEnd()
	start := min(s.hosts.Stations.Due, s.Engine.Peek(), min(s.switches.Units.Due, windowEnd)+link)
	s.switches.Run(min(start+link, windowEnd))
	networkEnd := min(start+s.longest, windowEnd)
	end := min(start+2*link, networkEnd)
	s.hosts.Run(end, networkEnd)
	s.Took(lp.TwoLinkSubwindows)
	return end
}

// runEvent handles what the engine keeps in order.
func (s *site) runEvent(p packet.Packet) {
	switch s.Now = s.Engine.Now(); p.Head.Kind() {
	case packet.Sent:
		s.client.Sent(p.Conn.Sender(), uint64(p.Seq))
	case packet.Wake:
		s.client.Wake(p.Conn.Sender(), uint64(p.Seq))
	case packet.Delivered:
		s.client.Delivered(network.MessageOf(&p))
	case packet.Arrived:
		s.client.(network.ArrivalClient).Arrived(network.MessageOf(&p))
	case packet.Finished:
		s.client.(network.FinishClient).Finished(p.Conn.Sender(), uint64(p.Seq))
	case packet.Wrapped:
		s.CallBackAt(s.Now, p.Unwrap())
	case packet.Start, packet.ControlTimer, packet.RetransmitTimer:
		s.hosts.ResumeTimer(p, s.Now+s.HoldBack)
	case packet.Settle:
		s.replay.Settle()
	case packet.Nothing:
	default: // a parcel that was held back
		s.sortIn([]packet.Arrival{{At: s.Now + s.HoldBack, Event: p}})
	}
}

// warm reads what a site is about to need.
func (s *site) warm(parcels [][]packet.Arrival) {
	count := 0
	for _, batch := range parcels {
		count += len(batch)
	}
	if len(s.hosts.Ports) == 0 {
		s.warmed = s.switches.Warm(count)
	} else if s.hosts.Flows.Remote > 0 && (count > 0 || s.hosts.Stations.Due < s.Engine.WindowEnd()) {
		s.warmed = s.hosts.Warm(count)
	}
}
