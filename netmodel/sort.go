package netmodel

import "github.com/weftsim/weft/netmodel/internal/route"

// sortIn puts parcels in the queues of the units that will handle them. A packet
// for a switch goes straight to the port by which it will leave.
func (s *site) sortIn(parcels []arrival) {
	for len(parcels) > 0 {
		switch {
		case s.protocol.reference:
		case len(s.switches) == 0:
			s.tally.took[fastSortAtHosts] = true
			parcels = parcels[s.sortPlainForHosts(parcels):]
		case len(s.switches) == 1 && len(s.nics) == 0:
			s.tally.took[fastSortAtSwitch] = true
			parcels = parcels[s.switches[0].sortPlainForSwitch(parcels):]
		}
		if len(parcels) > 0 {
			s.sortOne(&parcels[0])
			parcels = parcels[1:]
		}
	}
}

func (s *site) sortOne(a *arrival) {
	switch head := a.Event.head; {
	case head&(flagAtSwitch|kindMask) <= kindNotice:
		s.unitOfNIC[head.port()].add(a)
	case head.kind() <= kindAck:
		s.sortIntoSwitch(a)
	case head.kind() == kindPFC:
		s.sortInPFC(a)
	case head.kind() == kindGap:
		s.noteGap(a.Event)
	default:
		s.openInbound(a.Event)
	}
}

func (s *site) sortIntoSwitch(a *arrival) {
	head := a.Event.head
	in := &s.entrances[head.port()]
	sw := in.owner
	if a.Event.target() == sw.node { // an NVSwitch, whose NICs mirror its ports
		own, index := *a, sw.firstNIC+head.port()-sw.ports[0].index
		own.Event.head = head&(contentMask|classInstant) | onPort(index)
		s.unitOfNIC[index].add(&own)
		return
	}
	port := sw.portFor(&a.Event)
	if port == route.None {
		*s.c.Schedule(a.At) = packet{head: kindNoRoute, flow: a.Event.flow}
		return
	}
	out := &sw.ports[port]
	in.heldBytes += head.bytes()
	out.heldBytes += head.bytes()
	sw.heldBytes += head.bytes()
	out.add(a)
}
