package fabric

import (
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// sortIn puts parcels in the queues of the units that will handle them. A packet
// for a switch goes straight to the port by which it will leave, while it is
// still on its link.
func (s *site) sortIn(parcels []packet.Arrival) {
	for len(parcels) > 0 {
		taken := 0
		switch {
		case s.Reference:
		case parcels[0].Event.Head.Has(packet.FlagAtSwitch):
			if taken = s.switches.Route(parcels); taken > 0 {
				s.Took(lp.EarlyRouting)
			}
		default:
			if taken = s.hosts.QueueFast(parcels); taken > 0 {
				s.Took(lp.FastSort)
			}
		}
		if taken == 0 {
			s.sortOne(parcels[:1])
			taken = 1
		}
		parcels = parcels[taken:]
	}
}

func (s *site) sortOne(one []packet.Arrival) {
	a := &one[0]
	switch kind := a.Event.Head.Kind(); {
	case kind == packet.Open:
		s.hosts.OpenInbound(a.Event)
	case !a.Event.Head.Has(packet.FlagAtSwitch):
		s.hosts.Queue(a)
	case s.Reference && a.At > s.Now+s.HoldBack: // a switch learns of a frame as it arrives
		*s.Engine.Schedule(a.At - s.HoldBack) = a.Event
	case kind == packet.PFC:
		s.switches.QueuePFC(a)
	case !s.Reference || s.switches.Route(one) == 0: // which sortIn has tried otherwise
		s.hosts.Queue(new(s.switches.ToEndpoint(*a)))
	}
}

func (s *site) sortInLocal() {
	if len(s.Local) > 0 {
		s.sortIn(s.Local)
		s.Local = s.Local[:0]
	}
}
