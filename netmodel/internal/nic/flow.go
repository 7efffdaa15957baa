package nic

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// This file is the life of a flow as SimAI has it: a connection of its own is
// opened for each message, starts one send latency later, and is closed at both
// ends by the final ACK. One that lasts rests instead.

// Send opens a flow.
func (h *Hosts) Send(m network.Message) {
	if !h.host(m.From).hasNVSwitches || !h.stripes.send(h, m) {
		h.open(m)
	}
}

func (h *Hosts) open(m network.Message) *transport.Connection {
	// All flows wait equally long, so source ports are in the order of starts too.
	c := h.Sender.Open(m.From, m.To)
	c.Lane, c.Message = m.Lane, transport.Message{Bytes: max(m.Bytes, 1), Tag: m.Tag, Note: m.Note}
	if lasting := h.Sender.Lasting; lasting != nil {
		lasting.Open(c, &m, !h.isLocal(c.ID)) // NVLink has no paths to keep, and replay no state
	}
	p := h.route(c, h.Sender.Peer(c).HadRoute())
	if p == nil {
		p = waitingPort(h, c)
	}
	if p != nil {
		c.Port = p.index
		h.countFlow(c.ID, 1)
		p.station.setTimer(c, packet.Start, h.site.Now+h.params.SendLatency)
		h.site.NoteNewcomer(c.Slot, h.site.Now+h.params.SendLatency)
	}
	return c
}

// route returns the port by which a connection's data leaves. Without one it fails the
// run, unless the connection can wait.
func (h *Hosts) route(c *transport.Connection, hasRoute bool) *Port {
	p := h.portFor(c.ID.DataRoute(), c.Lane, hasRoute)
	if p == nil && waitingPort(h, c) == nil {
		h.site.Fail(c.ID, h.site.Routes.NoRoute(h.site.Now, c.ID.Sender(), c.ID.Receiver()))
	}
	return p
}

func (h *Hosts) isLocal(id packet.ConnID) bool { return h.site.SiteOf[id.Receiver()] == h.site.ID }

func (h *Hosts) hasEndpoint(id packet.ConnID) bool {
	return max(id.Sender(), id.Receiver()) >= h.site.Graph.GPUs
}

func (h *Hosts) countFlow(id packet.ConnID, change int32) {
	if !h.isLocal(id) {
		h.Flows.Remote += int(change)
		return
	}
	h.Flows.Local += int(change)
	h.host(id.Sender()).localFlows += change
	h.host(id.Receiver()).localFlows += change
	if h.hasEndpoint(id) {
		h.Flows.Endpoint += int(change)
	}
}

func (h *Hosts) startFlow(c *transport.Connection) {
	p, due := &h.Ports[c.Port], h.site.Now
	if h.site.RoutesChange { // its link may have failed since
		if p, due = routeOrWait(h, c); p == nil {
			return
		}
	}
	c, resumed := startOrResume(p, c)
	c.IsMultipath = h.Multipath != nil && p.facesNetwork()
	if c.IsMultipath {
		h.Multipath.Start(c, resumed, h.Sender.Lasting.Gap(c))
	}
	if h.Sender.Begin(c, due); c.Message.Whole == 0 || c.Lane == 0 {
		h.site.Tally.FlowsStarted++
	}
	if c.Message.Bytes > h.site.LongFlowBytes {
		h.site.Engine.AskInterlude()
	}
	switch site := h.site; {
	case p.trusted && h.hasEndpoint(c.ID):
		c.Head |= packet.FlagEndpoint
	case p.trusted:
		site.Took(lp.TrustedLink)
		c.Head |= packet.OnPort(site.Nodes[p.Peer].FirstSwitchPort + uint32(site.Routes.Router(p.Peer).OnlyPort(c.ID.Receiver())))
	case h.isLocal(c.ID):
		h.OpenInbound(h.Sender.Announcement(c)).IsStripe = c.Message.Whole != 0
	default:
		if h.params.SourceRoutes {
			site.Took(lp.SourceRoutes)
			c.Ref = packet.MakeRef(c.Slot, sourceRoute(site.Directory, c, h.Sender.Peer(c)))
		}
		// The receiver's site acts on this when it sorts it in, which it does
		// before it handles any packet shipped since. Its time only has to lie beyond
		// the window.
		site.Ship(site.SiteOf[c.ID.Receiver()], site.Now+2*site.Lookahead, h.Sender.Announcement(c))
	}
	// A free port takes its first flow before the others of this nanosecond start.
	if p.add(c); p.serveAt == h.site.Now {
		p.serve()
	}
}

// OpenInbound acts on a flow's announcement.
func (h *Hosts) OpenInbound(announcement packet.Packet) *transport.Inbound {
	in := h.receiver.Open(&announcement)
	if in.Expect(&announcement); announcement.Head.Has(packet.FlagMultipath) {
		in.Multipath = h.Multipath.Open()
	}
	h.routeAcks(in)
	return in
}

func (h *Hosts) routeAcks(in *transport.Inbound) {
	in.AckPort = transport.NoPort
	if p := h.portFor(in.ID.AckRoute(), -1, true); p != nil {
		in.AckPort = p.index
	}
}

// receive gives a data packet to its connection's transport.
func (h *Hosts) receive(in *transport.Inbound, data *packet.Packet) (ack packet.Packet, due bool) {
	if in.Multipath != 0 {
		ack, due = h.Multipath.Receive(in.Multipath, data)
	} else {
		ack, due = h.receiver.Receive(in, data)
	}
	if h.site.TellsArrivals && ack.Head.Has(packet.FlagNotice) && !in.HasArrived {
		if in.HasArrived = true; in.IsStripe {
			h.noteLocalArrival(h.Sender.At(data.Ref))
		} else {
			h.site.CallBackAt(h.site.Now, in.Arrival(&ack))
		}
	}
	return ack, due
}

// noteLocalArrival hears when the last byte of a connection within the site arrives.
func (h *Hosts) noteLocalArrival(c *transport.Connection) {
	m := &c.Message
	bytes, isWhole := m.Bytes, m.Whole == 0
	if !isWhole {
		bytes, isWhole = h.stripes.arrive(m)
	}
	if isWhole {
		h.site.CallBackAt(h.site.Now, packet.Delivery(c.ID, bytes, m.Tag, m.Note).AsArrived())
	}
}

// noteSent hears when a connection's last byte leaves for the first time.
func (h *Hosts) noteSent(c *transport.Connection, at engine.Time) {
	isWhole := c.Message.Whole == 0
	if !isWhole {
		at, isWhole = h.stripes.sent(&c.Message, at)
	}
	if isWhole {
		h.site.CallBackAt(at, packet.Callback(packet.Sent, c.ID.Sender(), c.Message.Tag))
	}
}

// noteFinished hears when a message's last ACK has come.
func (h *Hosts) noteFinished(c *transport.Connection) {
	if h.site.TellsFinishes {
		h.site.CallBackAt(h.site.Now, packet.Callback(packet.Finished, c.ID.Sender(), c.Message.Tag))
	}
}

// finishFlow ends a flow at its sender.
func (h *Hosts) finishFlow(p *Port, c *transport.Connection) {
	m := &c.Message
	if m.Whole == 0 {
		h.Sender.Complete(c)
		h.noteFinished(c)
	} else {
		h.stripes.finish(h, c)
	}
	if p.trusted { // no notice comes, and the receiver is in this site
		h.site.CallBackAt(h.site.Now, packet.Delivery(c.ID, m.Bytes, m.Tag, m.Note))
	}
	p.roundRobin.remove(c)
	if h.countFlow(c.ID, -1); h.Sender.Lasting.Lasts(c) {
		h.Sender.Lasting.Rest(c)
	} else {
		h.Sender.Close(c)
	}
}

// deliverFlow ends a flow at its receiver. A repeated notice finds nothing to end.
func (h *Hosts) deliverFlow(notice *packet.Packet) {
	if in := h.receiver.Find(notice); in != nil {
		if callback, isNew := in.Deliver(notice); isNew && !in.IsStripe {
			h.site.CallBackAt(h.site.Now, callback)
		}
		if in.Multipath != 0 {
			h.Multipath.Close(in.Multipath)
		}
		if !in.Lasts {
			h.receiver.Close(in)
		}
	}
}

// ResumeTimer takes back a timer that the engine has held until shortly before its time.
func (h *Hosts) ResumeTimer(timer packet.Packet, at engine.Time) {
	if c := h.Sender.At(timer.Ref); c.Serial == timer.Ref.Value() {
		h.Ports[c.Port].station.setTimer(c, timer.Head.Kind(), at)
		h.site.NoteNewcomer(c.Slot, at)
	}
}
