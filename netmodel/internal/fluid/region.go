package fluid

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// region is the LP of some links of the network, and of all flows on them. At the
// engine's time t, its flows are one lead beyond t.
type region struct {
	carrier
	network *Fluid
	engine  *engine.Context[event] // valid while the region runs
	now     engine.Time
	id      int32
	warmed  uint32    // only keeps the compiler from dropping the loads
	members []int32   // the regions that it has absorbed
	strays  []message // that need links of another region
	// handled and joined count its flows, and those that were strays, since it was last by itself.
	handled, joined int64
}

// Run implements engine.Process.
func (r *region) Run(c *engine.Context[event]) {
	n, solved := r.network, r.solver.Solved
	r.engine = c
	for _, parcels := range c.Parcels() {
		r.handled += int64(len(parcels))
		r.warm(parcels)
		for i := range parcels {
			r.admit(&parcels[i].Event)
		}
	}
	for c.Peek() < c.WindowEnd() {
		c.Next() // which only woke it
	}
	for r.now = r.solver.Next(); r.now-n.lead < c.WindowEnd(); r.now = r.solver.Next() {
		r.solver.End(r.now, r.endFlow)
		r.solver.Solve(r.now)
	}
	next := r.now
	for i := range r.strays {
		next = min(next, r.strays[i].start+n.shift)
	}
	if next != engine.Never {
		next -= n.lead
	}
	c.Report(r.solver.Solved-solved, next)
}

// warm reads the mail and its memos. The loads of so short a loop overlap.
func (r *region) warm(parcels []engine.Parcel[event]) {
	var sum uint32
	for i := range parcels {
		sum += r.network.memos[parcels[i].Event.ideal].epoch
	}
	r.warmed = sum
}

func (r *region) admit(e *event) {
	var m message
	n := r.network
	m.delivery, m.start = e.Packet, e.start
	// Mail can come to a region that has been absorbed or parted since. Then the memo is another's.
	last, isHome := &n.memos[e.ideal], n.regions.rootOf[n.links.ownerOf[e.ideal]] == r.id
	if isHome {
		links := last.recall(&m, n.epoch)
		if links == nil && n.lasting {
			*last, n.olderMemos[e.ideal] = n.olderMemos[e.ideal], *last
			links = last.recall(&m, n.epoch)
		}
		if links != nil {
			r.start(m.start+n.shift, &m, links, false)
			return
		}
	}
	t := &n.tallies[r.engine.Worker()]
	switch m.course = r.chart(&m); {
	case m.course == nil:
		if n.waitOrFail(t, movedFlow{message: m, at: m.start + n.shift}, m.start) {
			r.engine.RequestPause()
		}
	case isHome && r.owns(r.found):
		if r.start(m.start+n.shift, &m, r.found, false); !n.options.Reference {
			last.keep(&m, &r.charter, n.epoch)
		}
	default:
		if len(r.strays) == 0 {
			t.strayed = append(t.strayed, r)
			r.engine.AskInterlude()
		}
		r.strays = append(r.strays, m)
	}
}

func (r *region) owns(links []int32) bool {
	for _, link := range links {
		if owner := r.ownerOf[link/2]; owner == inSite || r.network.regions.rootOf[owner] != r.id {
			return false
		}
	}
	return true
}

func (r *region) endFlow(m *message, links []int32, wasSlowed bool) {
	n, flags := r.network, crossed
	if wasSlowed {
		flags |= slowed
	}
	from, to, finish := m.delivery.Conn.Sender(), m.delivery.Conn.Receiver(), r.now+max(0, m.toFinish-n.shift)
	if m.isTold() {
		r.tell(from, r.now).set(m.toSender(packet.Sent), 0, 0)
	}
	if n.tellsFinishes {
		r.tell(from, finish).set(m.toSender(packet.Finished), 0, 0)
	}
	if r.tell(to, finish).set(m.delivered(flags), m.start, m.ideal); n.tellsArrivals {
		r.tell(to, r.now+max(0, m.toArrive-n.shift)).set(m.delivery.AsArrived(), 0, 0)
	}
	r.count(m.course, links, m.wireBytes)
}

func (r *region) tell(node int32, at engine.Time) *event { return ship(r.engine, r.Sites.Of[node], at) }
