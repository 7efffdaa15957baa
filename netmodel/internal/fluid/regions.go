package fluid

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// regions joins and parts the regions, while no LP runs. No result depends on how they
// stand, as flows that share a link are always in one.
type regions struct {
	network *Fluid
	all     []region
	rootOf  []int32        // the region that has absorbed each, or itself
	changed map[int32]bool // those that have gained flows, and must be woken
}

func newRegions(n *Fluid) regions {
	rs := regions{n, make([]region, n.links.regions), make([]int32, n.links.regions), map[int32]bool{}}
	for id := range int32(len(rs.all)) {
		rs.all[id], rs.rootOf[id] = region{carrier: newCarrier(n.links, n.options.Reference), network: n, id: id}, id
		if n.options.Reference {
			rs.join(0, id)
		}
	}
	return rs
}

func (rs *regions) lpOf(id int32) int32 { return int32(len(rs.network.sites)) + rs.rootOf[id] }

// settleStrays gives each stray to a region that has all its links.
func (rs *regions) settleStrays() {
	n := rs.network
	for worker := range n.tallies {
		t := &n.tallies[worker]
		for _, r := range t.strayed {
			for i := range r.strays {
				m := &r.strays[i]
				r.chart(m)                                   // for its links
				if n.links.ownerOf[r.found[0]/2] == inSite { // they came back while it was in the mail
					placeInSite(n, m.start+n.shift, m, r.found)
				} else {
					rs.place(m.start+n.shift, m, r.found, false)
				}
			}
			r.strays = nil
		}
		t.strayed = t.strayed[:0]
	}
	rs.wake()
}

// place has a flow that is charted start at a time.
func (rs *regions) place(at engine.Time, m *message, links []int32, slowed bool) {
	// A sender's mail goes to its home, whichever link a flow then takes.
	root := rs.rootOf[rs.network.hosts[m.delivery.Conn.Sender()].region]
	for _, link := range links {
		root = rs.join(root, rs.rootOf[rs.network.links.ownerOf[link/2]])
	}
	r := &rs.all[root]
	r.start(at, m, links, slowed)
	r.joined++
	rs.changed[root] = true
}

// join returns the one of two regions that absorbs the other.
func (rs *regions) join(a, b int32) int32 {
	if a == b {
		return a
	}
	large, small := &rs.all[a], &rs.all[b]
	if len(large.members) < len(small.members) {
		large, small = small, large
	}
	large.solver.Absorb(&small.solver)
	for _, member := range append(small.members, small.id) {
		rs.rootOf[member], large.members = large.id, append(large.members, member)
	}
	large.joined += small.joined
	small.members, small.handled, small.joined = nil, 0, 0
	return large.id
}

func (rs *regions) wake() {
	n := rs.network
	for id := range rs.changed { // in any order
		if next := rs.all[rs.rootOf[id]].solver.Next(); next != engine.Never {
			n.engine.Inject(rs.lpOf(id), next-n.lead, event{Packet: packet.Packet{Head: packet.Nothing}})
		}
	}
	clear(rs.changed)
}

// flowsPerStray keeps the serial work of joining regions again to a small part of a run.
const flowsPerStray = 256

// part frees the members of idle regions, so that one wide collective does not leave
// the rest of a run to one worker.
func (rs *regions) part() {
	for id := range rs.all {
		if r := &rs.all[id]; len(r.members) > 0 && r.solver.IsIdle() && r.handled > flowsPerStray*r.joined && !rs.network.options.Reference {
			for _, member := range r.members {
				rs.rootOf[member] = member
			}
			r.members, r.handled, r.joined = nil, 0, 0
			rs.network.epoch++
		}
	}
}
