package fluid

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/blueprint"
	"github.com/weftsim/weft/netmodel/internal/config"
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

type movedFlow struct {
	*flow
	at engine.Time
}

func (r *rerouting) run() {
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
	for _, f := range r.flows {
		r.restart(f.flow, f.at)
	}
	r.regions.wake()
}

func (r *rerouting) drain(c *carrier, now engine.Time) {
	for _, f := range c.solver.Drain(now, nil) {
		m := &f.User
		done := m.wireBytes
		if f.Work > 0 {
			done = int64(float64(m.wireBytes) * (1 - f.Work/m.packets))
		}
		c.count(f, done)
		m.wireBytes -= done
		r.flows = append(r.flows, movedFlow{f, now})
	}
	for _, item := range c.waiting {
		r.flows = append(r.flows, movedFlow{item.Value, item.Key})
	}
	c.waiting = nil
}

func (r *rerouting) restart(f *flow, at engine.Time) {
	m := &f.User
	work, wireBytes := f.Work, m.wireBytes
	if !r.charter.chart(f) {
		r.tallies[0].Fatal.KeepFirst(r.noRoute(f, at))
		return
	}
	f.Work, m.packets, m.wireBytes = work, work, wireBytes
	switch {
	case r.site == inSite:
		r.regions.place(f, at)
	case r.links.ownerOf[f.Hops[0].Link/2] == inSite:
		r.sites[r.site].local.waiting.Push(at, f)
	default:
		r.sites[r.site].countLocal(m.delivery.Conn, -1)
		r.regions.place(f, max(at+r.shift, r.now+r.lead))
	}
}

// noRoute returns the error of a flow at a time.
func (n *Fluid) noRoute(f *flow, at engine.Time) lp.Fatal {
	conn := f.User.delivery.Conn
	return lp.Fatal{Err: n.links.Routes.NoRoute(at, conn.Sender(), conn.Receiver()), At: at, Conn: conn}
}

func (n *Fluid) firstFatal() (first lp.Fatal) {
	for i := range n.tallies {
		first.KeepFirst(n.tallies[i].Fatal)
	}
	return first
}
