package fluid

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/blueprint"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/fairshare"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// failuresOf has the flows take their new routes at once, and lose nothing. A link of the
// regions fails when their clock gets there.
func failuresOf(n *Fluid) blueprint.Failures {
	l := n.links
	isInSite := func(failure config.Failure) bool {
		port := slices.IndexFunc(l.Graph.Ports[failure.A], func(p route.Port) bool { return int(p.Peer) == failure.B })
		return l.ownerOf[l.at(end{int32(failure.A), int32(port)}).link/2] == inSite
	}
	pauseAt := func(failure config.Failure) engine.Time {
		if isInSite(failure) {
			return failure.At
		}
		return max(0, failure.At+n.shift-n.lead)
	}
	return blueprint.NewFailures(l.Blueprint, pauseAt, func(failure config.Failure) {
		r := rerouting{Fluid: n, charter: charter{links: l}, now: pauseAt(failure), site: inSite}
		if isInSite(failure) {
			r.site = l.Sites.Of[failure.A]
		}
		r.run()
	})
}

// rerouting takes out all flows of the site whose link has failed, or else of the regions,
// and starts them again with what they have left.
type rerouting struct {
	*Fluid
	charter charter
	now     engine.Time // the engine's
	site    int32       // or inSite
	flows   []movedFlow
}

// movedFlow has a course of its own, with the work and the bytes that it has left.
type movedFlow struct {
	message
	at     engine.Time
	slowed bool
}

func (r *rerouting) run() {
	r.epoch++
	if r.site == inSite {
		for id := range r.regions.all {
			r.drain(&r.regions.all[id].carrier, r.now+r.lead)
		}
	} else if local := r.sites[r.site].local; local != nil {
		r.drain(local, r.now)
		r.engine.Inject(r.site, r.now, event{Packet: packet.Packet{Head: packet.Nothing}})
	}
	for i := range r.links.pools {
		p := &r.links.pools[i]
		if isInSite := r.links.ownerOf[p.up/2] == inSite; !isInSite && r.site == inSite || isInSite && r.links.Sites.Of[p.cables[0].node] == r.site {
			p.measure(r.links)
		}
	}
	for i := range r.flows {
		r.restart(&r.flows[i])
	}
	r.regions.wake()
}

func (r *rerouting) drain(c *carrier, now engine.Time) {
	c.solver.Drain(now, func(at engine.Time, f fairshare.Flow, m *message) {
		left := course{packets: f.Work, wireBytes: m.wireBytes}
		if f.Work < m.packets {
			left.wireBytes = int64(float64(m.wireBytes) * f.Work / m.packets)
		}
		r.links.count(m.course, f.Links, m.wireBytes-left.wireBytes)
		r.flows = append(r.flows, movedFlow{message{m.delivery, m.start, &left}, at, f.Slowed})
	})
}

func (r *rerouting) restart(f *movedFlow) {
	m, charted := &f.message, r.charter.chart(&f.message)
	if charted == nil {
		if r.site == inSite {
			f.at -= r.shift
		}
		r.tallies[0].Fatal.KeepFirst(r.noRoute(m, f.at))
		return
	}
	packets, wireBytes, links := m.packets, m.wireBytes, r.charter.found
	*m.course = *charted
	m.packets, m.wireBytes = packets, wireBytes
	switch {
	case r.site == inSite:
		r.regions.place(f.at, m, links, f.slowed)
	case r.links.ownerOf[links[0]/2] == inSite:
		r.sites[r.site].local.start(f.at, m, links, false)
	default:
		r.sites[r.site].countLocal(m.delivery.Conn, -1)
		r.regions.place(max(f.at+r.shift, r.now+r.lead), m, links, false)
	}
}

// noRoute returns the error of a flow at a time without the shift.
func (n *Fluid) noRoute(m *message, at engine.Time) lp.Fatal {
	conn := m.delivery.Conn
	return lp.Fatal{Err: n.links.Routes.NoRoute(at, conn.Sender(), conn.Receiver()), At: at, Conn: conn}
}

func (n *Fluid) firstFatal() (first lp.Fatal) {
	for i := range n.tallies {
		first.KeepFirst(n.tallies[i].Fatal)
	}
	return first
}
