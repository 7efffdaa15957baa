package fluid

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/blueprint"
	"github.com/weftsim/weft/netmodel/internal/fairshare"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// faults is the blueprint.Network of flows. They lose nothing: one whose way is broken
// stands still until a change mends it.
type faults struct{ *Fluid }

// siteOf returns the site that owns a pair's links, or inRegions.
func (n faults) siteOf(pair blueprint.Pair) int32 {
	if l := n.links; l.ownerOf[l.at(end{pair.A, l.PortsOf(pair)[0]}).link/2] == inSite {
		return l.Sites.Of[pair.A]
	}
	return inRegions
}

const inRegions = -1

// PauseAt has a link of the regions change when their clock gets there.
func (n faults) PauseAt(change blueprint.Change) engine.Time {
	if n.siteOf(change.Pair) != inRegions {
		return change.At
	}
	return max(0, change.At+n.shift-n.lead)
}

func (n faults) Wake(at engine.Time) { n.wakeSite(0, at) }

func (n faults) Waits() bool {
	return slices.ContainsFunc(n.tallies, func(t tally) bool { return len(t.waiting) > 0 })
}

// Apply takes out all flows of the regions, and of the sites whose links change, and
// starts them again with what they have left. A flow between two GPUs of a server can
// then move from its NVLinks to the network, or back.
func (n faults) Apply(now engine.Time, changes []blueprint.Change) {
	l := n.links
	r := rerouting{Fluid: n.Fluid, charter: charter{links: l}, now: now}
	for i := range n.tallies {
		r.flows, n.tallies[i].waiting = append(r.flows, n.tallies[i].waiting...), nil
	}
	for id := range n.regions.all {
		r.drain(&n.regions.all[id].carrier, inRegions)
	}
	isDrained := map[int32]bool{inRegions: true}
	for _, change := range changes {
		if site := n.siteOf(change.Pair); !isDrained[site] && n.sites[site].local != nil {
			r.drain(n.sites[site].local, site)
			n.wakeSite(site, now)
		}
		isDrained[n.siteOf(change.Pair)] = true
	}
	n.epoch++
	l.ailing = n.failures.Ailing
	for _, change := range changes {
		for _, number := range l.PortsOf(change.Pair) {
			l.measure(end{change.A, number})
		}
	}
	for i := range l.pools {
		if p := &l.pools[i]; l.ownerOf[p.up/2] != inSite || isDrained[l.Sites.Of[p.cables[0].node]] {
			p.measure(l)
		}
	}
	for i := range r.flows {
		r.restart(&r.flows[i])
	}
	n.regions.wake()
}

// rerouting holds the flows that a change has taken out.
type rerouting struct {
	*Fluid
	charter charter
	now     engine.Time // the engine's
	flows   []movedFlow
}

// movedFlow is in no solver. If it ever was, it has a course of its own, with the work and
// the bytes that it has left.
type movedFlow struct {
	message
	at      engine.Time // from which it may run
	isLocal bool        // so that time is without the shift
	slowed  bool
}

func (r *rerouting) drain(c *carrier, site int32) {
	now := r.now
	if site == inRegions {
		now += r.lead
	}
	c.solver.Drain(now, func(at engine.Time, f fairshare.Flow, m *message) {
		left := course{packets: f.Work, wireBytes: m.wireBytes}
		if f.Work < m.packets {
			left.wireBytes = int64(float64(m.wireBytes) * f.Work / m.packets)
		}
		if r.links.count(m.course, f.Links, m.wireBytes-left.wireBytes); site != inRegions {
			r.sites[site].countLocal(m.delivery.Conn, -1)
		}
		r.flows = append(r.flows, movedFlow{message{m.delivery, m.start, &left}, at, site != inRegions, f.Slowed})
	})
}

func (r *rerouting) restart(f *movedFlow) {
	m, charted := &f.message, r.charter.chart(&f.message)
	remoteAt := f.at
	if f.isLocal {
		remoteAt += r.shift
	}
	remoteAt = max(remoteAt, r.now+r.lead)
	if charted == nil {
		failAt := remoteAt - r.shift
		if f.isLocal {
			failAt = max(f.at, r.now)
		}
		r.waitOrFail(&r.tallies[0], *f, failAt)
		return
	}
	if left := m.course; left != nil {
		packets, wireBytes := left.packets, left.wireBytes
		*left = *charted
		left.packets, left.wireBytes = packets, wireBytes
	} else {
		m.course = charted
	}
	if links := r.charter.found; r.links.ownerOf[links[0]/2] == inSite {
		placeInSite(r.Fluid, max(f.at, r.now), m, links)
	} else {
		r.regions.place(remoteAt, m, links, f.slowed)
	}
}

// placeInSite has a flow that is charted start at a time, while no LP runs.
func placeInSite(n *Fluid, at engine.Time, m *message, links []int32) {
	s := &n.sites[n.links.Sites.Of[m.delivery.Conn.Sender()]]
	s.countLocal(m.delivery.Conn, 1)
	s.carrier().start(at, m, links, false)
	n.wakeSite(s.id, at)
}

func (n *Fluid) wakeSite(site int32, at engine.Time) {
	n.engine.Inject(site, at, event{Packet: packet.Packet{Head: packet.Nothing}})
}

// waitOrFail takes a flow that has no way, at a time without the shift. It reports whether
// the run has failed.
func (n *Fluid) waitOrFail(t *tally, f movedFlow, at engine.Time) (failed bool) {
	if n.failures.MendAt != engine.Never {
		t.waiting = append(t.waiting, f)
		return false
	}
	conn := f.delivery.Conn
	t.Fatal.KeepFirst(lp.Fatal{Err: n.links.Routes.NoRoute(at, conn.Sender(), conn.Receiver()), At: at, Conn: conn})
	return true
}
