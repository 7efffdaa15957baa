package netmodel

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// hub is an NVSwitch. Its buffer has no limit, and it knows no PFC or ECN, so a
// packet's departure is settled as it arrives and needs no queue and no event.
// The flows that the NVSwitch itself sends book the same wires, a packet at a
// time, so neither side can starve the other.
type hub struct {
	router *route.Router
	nics   []nic // a part of the site's
	node   int32
}

func (s *site) receiveAtHub(p packet) {
	n := &s.nics[p.head.port()]
	switch {
	case p.target() != n.node:
		s.forwardAtHub(n.hub, p, s.c.Now())
	case p.head.isData():
		s.receiveData(n, p)
	default:
		s.receiveAck(p)
	}
}

// foldIntoHub forwards a packet as its last bit leaves a GPU. When all links
// into an NVSwitch have the same delay, packets arrive there in the order in
// which they leave, and the arrival needs no event of its own.
func (s *site) foldIntoHub(n *nic, p packet) {
	if p.target() == n.hub.node {
		s.carry(&n.wire, p)
	} else {
		s.forwardAtHub(n.hub, p, s.c.Now()+n.delay)
	}
}

func (s *site) forwardAtHub(h *hub, p packet, arrival engine.Time) {
	port := p.nextPort(h.router)
	if port == route.None {
		s.drop(p)
		return
	}
	out := &h.nics[port].wire
	s.tally.PacketHops++
	out.occupy(arrival, p.head.bytes())
	s.carry(out, p)
}
