package fluid

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/fairshare"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/timeheap"
)

// event is a callback, or a message on its way to a region. Its kinds are those of
// package packet. A Delivered also has what the flow's record needs.
type event struct {
	packet.Packet
	start engine.Time
	ideal engine.Time // or, on the way to a region, the lane
}

// These are set in the slot of a Delivered's Ref.
const (
	isFlow  packet.Ref = 1 << iota // and no signal
	crossed                        // a region
	slowed
)

// carrier holds the flows of a site or of a region, from when they are sent until they end.
type carrier struct {
	charter
	solver  fairshare.Solver[message]
	waiting timeheap.Heap[engine.Time, *flow] // to start
	spare   []*flow
}

func newCarrier(l *links, reference bool) carrier {
	c := carrier{charter: charter{links: l}, solver: fairshare.New(l.all)}
	c.solver.Reference = reference
	return c
}

func (c *carrier) next() engine.Time { return min(c.solver.Next(), c.waiting.Least()) }

func (c *carrier) isIdle() bool { return c.solver.Flows+len(c.waiting) == 0 }

// newFlow returns a flow that is still to be charted.
func (c *carrier) newFlow(e *event) (f *flow) {
	if last := len(c.spare) - 1; last >= 0 {
		f, c.spare = c.spare[last], c.spare[:last]
	} else {
		f = new(flow)
		f.Hops = f.User.hops[:]
	}
	f.Slowed, f.User.delivery, f.User.start, f.User.lane = false, e.Packet, e.start, int32(e.ideal)
	return f
}

// start starts the flows of a time, and solves all that has changed.
func (c *carrier) start(now engine.Time) {
	for c.waiting.Least() <= now {
		c.solver.Add(c.waiting.Pop(), now)
	}
	c.solver.Solve(now)
}

// retire counts a flow that has ended. It may be read until the next is made.
func (c *carrier) retire(f *flow) {
	c.count(f, f.User.wireBytes)
	c.spare = append(c.spare, f)
}

func (c *carrier) count(f *flow, bytes int64) {
	cables := 2 * int32(len(c.Topology.Links))
	for _, hop := range f.Hops {
		if hop.Link < cables || !f.User.isPinned {
			c.all[hop.Link].Bytes += bytes
		}
	}
}

// toSender returns a Sent or a Finished.
func (m *message) toSender(kind packet.Header) event {
	return event{Packet: packet.Callback(kind, m.delivery.Conn.Sender(), uint64(m.delivery.Seq))}
}

func (m *message) arrived() event { return event{Packet: m.delivery.AsArrived()} }

func (m *message) delivered(flags packet.Ref) event {
	e := event{m.delivery, m.start, m.ideal}
	e.Ref |= isFlow | flags
	return e
}
