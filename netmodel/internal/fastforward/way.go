package fastforward

import (
	"github.com/weftsim/weft/netmodel/internal/link"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/nic"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/switching"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// stop is a station or a switch port on a flow's way.
type stop struct {
	station    *nic.Port       // one of its ports, or nil
	out        *switching.Port // or nil
	by         *link.Wire      // by which the packet comes, or nil
	claim      *claim
	kind       packet.Header
	site, node int32
}

func (s stop) unit() *lp.Unit {
	if s.out != nil {
		return &s.out.Unit
	}
	return s.station.Unit()
}

// claim is what the forwarder knows of a unit.
type claim struct {
	owner *search // of its island, or nil
	// The rest holds for one survey.
	survey    uint32
	firstFlow int32
	sentBytes int64 // as loads bounds them
}

const noFlow = -1

// ways follows flows through a fabric.
type ways struct {
	*Fabric
	claims [][]claim // by site: the switch ports, then the stations
	survey uint32
}

func newWays(f *Fabric) ways { return ways{Fabric: f, claims: make([][]claim, len(f.Sites))} }

// forget begins a new survey.
func (w *ways) forget() { w.survey++ }

func (w *ways) claim(site int32, index int) *claim {
	if w.claims[site] == nil {
		w.claims[site] = make([]claim, len(w.Sites[site].Switches.Ports)+len(w.Sites[site].Hosts.Ports))
	}
	c := &w.claims[site][index]
	if c.survey != w.survey {
		*c = claim{owner: c.owner, survey: w.survey, firstFlow: noFlow}
	}
	return c
}

func (w *ways) stationClaim(site int32, port *nic.Port) *claim {
	return w.claim(site, len(w.Sites[site].Switches.Ports)+int(port.Unit().Index))
}

// follow appends the stops of a flow that leaves by a port, which may be nil, and
// returns the links that a packet and its ACK cross, or 0 if it has no route.
func (w *ways) follow(c *transport.Connection, port *nic.Port, stops []stop) (_ []stop, links int64) {
	first := len(stops)
	if port != nil {
		stops, port = w.followFrom(port, c.ID.DataRoute(), packet.Data, stops)
	}
	if port != nil {
		port = port.AckPort(c.ID)
	}
	if port != nil {
		stops, port = w.followFrom(port, c.ID.AckRoute(), packet.Ack, stops)
	}
	if port == nil {
		return stops, 0
	}
	for _, at := range stops[first:] {
		if at.by != nil && !at.by.IsInternal() {
			links++
		}
	}
	return stops, links
}

// followFrom appends the stops of a packet that leaves a port, and returns the port
// at which it arrives, or nil.
func (w *ways) followFrom(port *nic.Port, header route.Header, kind packet.Header, stops []stop) ([]stop, *nic.Port) {
	node, number, wire := header.From, port.Number(), &port.Wire
	site := w.SiteOf[node]
	stops = append(stops, stop{station: port, claim: w.stationClaim(site, port), kind: kind, site: site, node: node})
	for {
		if !wire.IsInternal() { // which leads to the same port of the same node
			far := &w.Graph.Ports[node][number]
			if node, site = far.Peer, wire.Site; node == header.To {
				port = &w.Sites[site].Hosts.PortsOf(node)[far.PeerPort]
				return append(stops, stop{station: port, by: wire, claim: w.stationClaim(site, port), kind: kind, site: site, node: node}), port
			}
			if number = w.Routes.Router(node).Port(header); number == route.None {
				return stops, nil
			}
		}
		out := &w.Sites[site].Switches.PortsOf(node)[number]
		stops = append(stops, stop{out: out, by: wire, claim: w.claim(site, int(out.Index)), kind: kind, site: site, node: node})
		wire = &out.Wire
	}
}
