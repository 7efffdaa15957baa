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
	id      int32
	members []int32 // the regions that it has absorbed
	strays  []*flow // that need links of another region
	// handled and joined count its flows, and those that were strays, since it was last by itself.
	handled, joined int64
}

// Run implements engine.Process.
func (r *region) Run(c *engine.Context[event]) {
	n, solved := r.network, r.solver.Solved
	for _, parcels := range c.Parcels() {
		for i := range parcels {
			r.admit(r.newFlow(&parcels[i].Event), c)
		}
	}
	for c.Peek() < c.WindowEnd() {
		c.Next() // which only woke it
	}
	next := r.next()
	for ; next-n.lead < c.WindowEnd(); next = r.next() {
		for _, f := range r.solver.End(next) {
			r.tell(c, f, next)
			r.retire(f)
		}
		r.start(next)
	}
	for _, f := range r.strays {
		next = min(next, f.User.start+n.shift)
	}
	if next != engine.Never {
		next -= n.lead
	}
	c.Report(r.solver.Solved-solved, next)
}

func (r *region) admit(f *flow, c *engine.Context[event]) {
	if r.handled++; !r.chart(f) {
		r.network.tallies[c.Worker()].Fatal.KeepFirst(r.network.noRoute(f, f.User.start+r.network.shift))
		c.RequestPause()
		return
	}
	if r.owns(f) {
		r.waiting.Push(f.User.start+r.network.shift, f)
		return
	}
	if len(r.strays) == 0 {
		t := &r.network.tallies[c.Worker()]
		t.strayed = append(t.strayed, r)
		c.AskInterlude()
	}
	r.strays = append(r.strays, f)
}

func (r *region) owns(f *flow) bool {
	for _, hop := range f.Hops {
		if r.network.regions.rootOf[r.ownerOf[hop.Link/2]] != r.id {
			return false
		}
	}
	return true
}

// tell ships the callbacks of a flow that has ended.
func (r *region) tell(c *engine.Context[event], f *flow, now engine.Time) {
	n, m, flags := r.network, &f.User, crossed
	if f.Slowed {
		flags |= slowed
	}
	sender := c.Box(r.Sites.Of[m.delivery.Conn.Sender()])
	*sender = append(*sender, engine.Parcel[event]{At: now, Event: m.toSender(packet.Sent)})
	finish := now + max(0, m.toFinish-n.shift)
	if n.tellsFinishes {
		*sender = append(*sender, engine.Parcel[event]{At: finish, Event: m.toSender(packet.Finished)})
	}
	receiver := c.Box(r.Sites.Of[m.delivery.Conn.Receiver()])
	if n.tellsArrivals {
		*receiver = append(*receiver, engine.Parcel[event]{At: now + max(0, m.toArrive-n.shift), Event: m.arrived()})
	}
	*receiver = append(*receiver, engine.Parcel[event]{At: finish, Event: m.delivered(flags)})
}
