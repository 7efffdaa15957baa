package nic

import (
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// sourceRoute works out the choice of the first switch once for a connection,
// for its data and for its ACKs. In a two-tier fabric that is the only switch
// that hashes. Routes must never change, and the packets need no stamp.
func sourceRoute(d *lp.Directory, c *transport.Connection, peer *transport.Peer) uint32 {
	if peer.SourceRoute != 0 {
		return peer.SourceRoute
	}
	data, dataIsFixed := firstSwitchPort(d, c.ID.DataRoute(), c.Lane)
	ack, ackIsFixed := firstSwitchPort(d, c.ID.AckRoute(), -1)
	ports := packet.MakeSourceRoute(data, ack)
	if dataIsFixed && ackIsFixed {
		peer.SourceRoute = ports
	}
	return ports
}

// firstSwitchPort returns route.None if the first hop is not a switch, and
// whether the port is the same for every header. The ends are GPUs with a route.
func firstSwitchPort(d *lp.Directory, h route.Header, nvSwitch int32) (port int, fixed bool) {
	first := d.Graph.Ports[h.From][d.Routes.HostPort(h, nvSwitch)].Peer
	if first < d.Graph.GPUs {
		return route.None, false
	}
	router := d.Routes.Router(first)
	if port := router.OnlyPort(h.To); port != route.None {
		return port, d.Routes.HasOneFirstHop(h.From, h.To)
	}
	return router.Port(h), false
}
