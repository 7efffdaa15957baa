package nic

import "slices"

// Reroute moves ACKs and connections to the ports that new routes give them. A
// port that is down loses its ACKs.
func Reroute(h *Hosts) {
	for in := range h.receiver.All() {
		h.routeAcks(in)
	}
	// Connections go by the ports' lists, because their slots depend on what was replayed.
	for i := range h.Ports {
		reroutePort(&h.Ports[i])
	}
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
			h.Sender.SetLineRate(c, next.Rate)
			next.add(c)
			next.station.Wake(next.serveAt)
			// A paced connection may be asleep until an ACK for the one that left.
			p.wake(now)
			p.station.Wake(p.serveAt)
		}
	}
}
