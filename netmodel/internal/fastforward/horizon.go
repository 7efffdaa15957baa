package fastforward

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/switching"
)

// leastGain is the nearest common horizon that is worth a search.
const leastGain = 4 * engine.Microsecond

// commonHorizon returns a time before which no flow anywhere ends, begins or loses
// a packet. No mail may be under way.
func (s *survey) commonHorizon(now engine.Time) engine.Time {
	f, horizon := s.fabric, engine.Never
	for _, site := range f.Sites { // a flow is opened only in a callback
		horizon = min(horizon, f.NextEvent(site.ID))
	}
	for _, flow := range s.flows {
		if !flow.isLong {
			return now
		}
		alone := route.Scale(flow.PacketsBeforeLast(f.Params), int64(flow.port.PacketTime()), 1)
		horizon = min(horizon, now+min(engine.Time(alone), longestLeap))
	}
	if f.Params.MayLose && horizon-now >= leastGain {
		return min(horizon, s.intactUntil(now))
	}
	return horizon
}

// intactUntil returns the time before which a fabric that may lose packets surely
// loses none. It is now if anything is being repaired, or is not on its flow's way.
func (s *survey) intactUntil(now engine.Time) engine.Time {
	for i := range s.fabric.Tallies {
		if s.fabric.Tallies[i].LastLossReport >= now {
			return now
		}
	}
	until, byName := engine.Never, make(flowsByName, len(s.flows))
	for i := range s.flows {
		flow := &s.flows[i]
		if byName[flowName{flow.ID, flow.Slot}] = flow; flow.IsRepairing() || slices.ContainsFunc(flow.stops, s.isUnfit) {
			return now
		}
		for _, at := range flow.stops {
			if at.by != nil {
				until = min(until, at.by.IntactUntil())
			}
		}
	}
	if slices.ContainsFunc(s.fabric.Sites, byName.hasStray) {
		return now
	}
	return until
}

type flowName struct {
	id   packet.ConnID
	slot uint32
}

type flowsByName map[flowName]*flow

func (flows flowsByName) hasStray(site Site) bool {
	for i := range site.Hosts.Ports {
		port := &site.Hosts.Ports[i]
		if flows.holdsStray(port.Unit()) || slices.ContainsFunc(port.HeldAcks(), func(ack packet.Packet) bool { return flows.isStray(&ack, port.Unit()) }) {
			return true
		}
	}
	for i := range site.Switches.Ports {
		if flows.holdsStray(&site.Switches.Ports[i].Unit) {
			return true
		}
	}
	return switching.IsTroubled(site.Switches)
}

func (flows flowsByName) holdsStray(u *lp.Unit) bool {
	isStray := func(a packet.Arrival) bool { return flows.isStray(&a.Event, u) }
	return slices.ContainsFunc(u.Queue.Admitted(), isStray) || slices.ContainsFunc(u.Queue.Coming(), isStray)
}

// isStray reports whether a packet is anything but data or an ACK of a running flow,
// at one of that flow's stops.
func (flows flowsByName) isStray(p *packet.Packet, u *lp.Unit) bool {
	if p.Head.Kind() > packet.Ack || p.Head.Has(packet.FlagNack) {
		return true
	}
	flow := flows[flowName{p.Conn, p.Ref.Slot()}]
	return flow == nil || !slices.ContainsFunc(flow.stops, func(at stop) bool { return at.unit() == u && at.kind == p.Head.Kind() })
}
