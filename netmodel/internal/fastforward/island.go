package fastforward

import (
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/nic"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/snapshot"
	"github.com/weftsim/weft/netmodel/internal/switching"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// island is flows that share their stations and switch ports with no others.
type island struct {
	fabric *Fabric
	flows  []member
	stops  []stop // one for each unit
	local  bool   // to one site, so that no packet of it is ever in the mail
	state  snapshot.Snapshot
}

// member is a flow of an island.
type member struct {
	*transport.Connection
	port      *nic.Port
	serial    uint32 // the connection's, while the flow lasts
	links     int64  // that a packet and its ACK cross
	takenByte int64  // NextByte in the snapshot
}

// claim makes an island of some flows, and marks its units with their owner.
func (i *island) claim(f *Fabric, flows []*flow, owner *search) {
	i.fabric, i.flows, i.stops, i.local = f, i.flows[:0], i.stops[:0], true
	for _, flow := range flows {
		i.flows = append(i.flows, member{Connection: flow.Connection, port: flow.port, serial: flow.Serial, links: flow.links})
		for _, at := range flow.stops {
			if at.claim.owner == nil {
				at.claim.owner, i.stops = owner, append(i.stops, at)
				i.local = i.local && at.site == i.stops[0].site
			}
		}
	}
}

func (i *island) release() {
	for _, at := range i.stops {
		at.claim.owner = nil
	}
}

// isEnding reports whether a flow has ended, or is too near that for any gain.
func (i *island) isEnding() bool {
	return slices.ContainsFunc(i.flows, func(m member) bool {
		return m.Serial != m.serial || m.PacketsBeforeLast(i.fabric.Params) < fewestPackets/2
	})
}

func (i *island) describe(state *snapshot.Snapshot) {
	f := i.fabric
	for _, m := range i.flows {
		f.site(m.ID.Sender()).Hosts.Sender.Lasting.Describe(m.Connection, state)
		if m.Describe(state); f.Params.MayLose && !m.port.IsTrusted() {
			nic.DescribeInbound(f.site(m.ID.Receiver()).Hosts, m.Connection, state)
		}
	}
	for n := 0; n < len(i.stops) && !state.Differs(); n++ {
		if at := &i.stops[n]; at.out != nil {
			switching.DescribePort(at.out, state)
		} else {
			nic.DescribeStation(at.station, state)
		}
	}
}

func (i *island) nextByteOf(p *packet.Packet) int64 {
	return i.fabric.site(p.Conn.Sender()).Hosts.Sender.At(p.Ref).NextByte
}

func (i *island) take(now engine.Time) bool {
	for n := range i.flows {
		i.flows[n].takenByte = i.flows[n].NextByte
	}
	return i.state.Take(now, i.nextByteOf, i.describe)
}

func (i *island) repeats(now engine.Time) bool { return i.state.Repeats(now, i.describe) }

// reach returns for how many periods an island that has just repeated will go on
// doing so, within a span, and the hops of each.
func (i *island) reach(now, period, horizon engine.Time) (periods, hops int64) {
	for _, at := range i.stops {
		if at.station != nil {
			horizon = min(horizon, at.station.NextTimer())
		}
	}
	periods = math.MaxInt64
	for _, m := range i.flows {
		if packets := (m.NextByte - m.takenByte) / i.fabric.Params.PayloadBytes; packets > 0 {
			periods, hops = min(periods, m.PacketsBeforeLast(i.fabric.Params)/packets), hops+packets*m.links
		}
	}
	if hops == 0 {
		return 0, 0
	}
	return min(periods, int64((horizon-now)/period)), hops
}

// move adds periods to an island that has repeated, or takes some of those back.
func (i *island) move(periods int64) { i.state.Advance(periods, i.describe) }

// wake makes the island's sites run at a time to which it has been moved back.
func (i *island) wake(at engine.Time) {
	last := int32(-1)
	for _, stop := range i.stops {
		site := stop.site
		if stop.out != nil { // which may be in a slice of its switch
			site = switching.SiteOf(stop.out)
		}
		if site != last {
			i.fabric.Wake(site, at)
		}
		last = site
	}
}
