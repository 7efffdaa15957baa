package nic

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// waiting holds the flows that had no route when they were due to start. One that loses
// its route later stays on its port, and waits with its timer.
type waiting struct {
	flows []*transport.Connection
	due   map[*transport.Connection]engine.Time // until it starts
}

// HasWaiting reports whether some flow waits for a route before it can start.
func HasWaiting(h *Hosts) bool { return len(h.waiting.flows) > 0 }

// waitingPort returns the port at which a connection without a route waits, or nil if
// none will come. One that does come is not trusted, so that is in the same station.
func waitingPort(h *Hosts, c *transport.Connection) *Port {
	ports := h.PortsOf(c.ID.Sender())
	if h.site.MendAt == engine.Never || len(ports) == 0 {
		return nil
	}
	for i := range ports {
		if !ports[i].trusted {
			return &ports[i]
		}
	}
	return &ports[0]
}

// routeOrWait returns the port of a flow that is to start, or nil, and when it was first due.
func routeOrWait(h *Hosts, c *transport.Connection) (p *Port, due engine.Time) {
	w := &h.waiting
	due, hasWaited := w.due[c]
	if !hasWaited {
		due = h.site.Now
	}
	if p = h.route(c, false); p != nil {
		delete(w.due, c)
		return p, due
	}
	if w.due == nil {
		w.due = map[*transport.Connection]engine.Time{}
	}
	w.flows, w.due[c] = append(w.flows, c), due
	return nil, due
}

// Reroute moves ACKs and connections to the ports that new routes give them. A
// port that is down loses its ACKs, and the flows that wait try again.
func Reroute(h *Hosts) {
	for in := range h.receiver.All() {
		h.routeAcks(in)
	}
	// Connections go by the ports' lists, because their slots depend on what was replayed.
	for i := range h.Ports {
		reroutePort(&h.Ports[i])
	}
	for _, c := range h.waiting.flows {
		h.Ports[c.Port].station.setTimer(c, packet.Start, h.site.Now)
	}
	h.waiting.flows = h.waiting.flows[:0]
}

func reroutePort(p *Port) {
	h, now := p.owner, p.owner.site.Now
	if p.IsDown(now) {
		for _, ack := range p.acks[p.ackHead:] {
			h.site.Drop(now, ack)
		}
		p.paused, p.acks, p.ackHead = false, p.acks[:0], 0
	}
	for _, c := range slices.Clone(p.roundRobin.list) {
		if c == nil {
			continue
		}
		if next := h.route(c, false); next != nil && next != p {
			p.roundRobin.remove(c)
			h.Sender.SetLineRate(c, next.LineRate())
			next.add(c)
			next.station.Wake(next.serveAt)
			// A paced connection may be asleep until an ACK for the one that left.
			p.wake(now)
			p.station.Wake(p.serveAt)
		}
	}
}
