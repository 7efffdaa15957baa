package netmodel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// withFailures wraps a pause so that it also applies the link failures, each
// when all events before it have run.
func (f *Fabric) withFailures(pause engine.Pause) engine.Pause {
	return func(next engine.Time) (engine.Time, bool) {
		if len(f.failures) == 0 {
			return pause(next)
		}
		due := f.failures[0].At
		if next == engine.Never {
			until, proceed := pause(next)
			return min(until, due), proceed
		}
		until, proceed := pause(min(next, due))
		if proceed && due <= next && due < until {
			f.err = f.applyFailure(f.failures[0])
			f.failures = f.failures[1:]
			return due, f.err == nil // pause again at once, for the next failure
		}
		return min(until, due), proceed
	}
}

// applyFailure changes the routes, and leaves the rest to events in each site.
// The wires have known the time all along, and lose what would arrive too late.
func (f *Fabric) applyFailure(failure Failure) error {
	for i, port := range f.graph.Ports[failure.A] {
		if int(port.Peer) == failure.B && !port.Down {
			f.takeDown(int32(failure.A), int32(i), failure.At)
			f.takeDown(port.Peer, port.PeerPort, failure.At)
		}
	}
	routes, err := route.New(f.graph)
	if err != nil {
		return fmt.Errorf("after link %d-%d failed: %w", failure.A, failure.B, err)
	}
	f.useRoutes(routes)
	for id := range f.sites {
		if len(f.sites[id].hosts) > 0 {
			f.engine.Inject(int32(id), failure.At, packet{head: kindReroute})
		}
	}
	return nil
}

func (f *Fabric) takeDown(node, port int32, at engine.Time) {
	f.graph.Ports[node][port].Down = true
	kind := kindNICDown
	if f.kinds[node] == Switch {
		kind = kindPortDown
	}
	f.engine.Inject(f.siteOf[node], at, packet{head: kind | onPort(f.firstPort[node]+uint32(port))})
}

func (s *site) takeNICDown(n *nic) {
	n.paused = false
	for n.acks.size > 0 {
		s.drop(n.acks.pop())
	}
}

func (s *site) takePortDown(out *switchPort) {
	out.paused, out.queueBytes = false, 0
	lost := out.queue
	out.queue = packetQueue{}
	for lost.size > 0 {
		p := lost.pop()
		s.release(p)
		s.drop(p)
	}
}

// reroute hashes the site's live flows again. It goes by the ports' lists,
// because the numbers of slots depend on what was replayed.
func (s *site) reroute() {
	for i := range s.inbound.entries {
		if in := &s.inbound.entries[i]; in.conn != 0 {
			s.routeAcks(in)
		}
	}
	for i := range s.nics {
		for _, slot := range slices.Clone(s.nics[i].turns.slots) {
			if slot != gone {
				s.movePair(&s.pairs[slot])
			}
		}
	}
}

func (s *site) movePair(q *queuePair) {
	n := s.nicFor(q.conn.dataHeader(), q.lane)
	if n == nil {
		s.c.Fail(s.fabric.cutOff(s.c.Now(), q.from, q.to))
		return
	}
	if n.index == q.nic {
		return
	}
	s.nics[q.nic].turns.remove(q)
	q.nic, q.LineRate, q.Rate = n.index, n.rate, min(q.Rate, n.rate)
	q.window = s.protocol.window(q)
	n.turns.add(q)
	s.wakeNIC(n)
}

// cutOffError says that a flow has no route. It words its message only when
// asked, as a cut fails many flows at once and only the first is reported.
type cutOffError struct {
	routes   *route.Table
	ranks    int32
	at       engine.Time
	from, to int32
}

func (f *Fabric) cutOff(at engine.Time, from, to int32) error {
	return cutOffError{f.routes, f.graph.GPUs, at, from, to}
}

// Error names the smaller side: the ranks that one end or the other has lost.
func (e cutOffError) Error() string {
	message := fmt.Sprintf("at %d ns node %d has no route to node %d", e.at, e.from, e.to)
	if max(e.from, e.to) >= e.ranks {
		return message
	}
	viewer, lost := e.from, e.unreachable(e.from)
	if other := e.unreachable(e.to); len(other) < len(lost) {
		viewer, lost = e.to, other
	}
	return fmt.Sprintf("%s: the fabric is cut; ranks cut off from rank %d: %s", message, viewer, runs(lost))
}

func (e cutOffError) unreachable(from int32) []int32 {
	var lost []int32
	for to := range e.ranks {
		if to != from && !e.routes.Reaches(from, to) {
			lost = append(lost, to)
		}
	}
	return lost
}

// runs writes ascending numbers as "0-7, 12".
func runs(numbers []int32) string {
	var parts []string
	for first := 0; first < len(numbers); {
		last := first
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		if last == first {
			parts = append(parts, fmt.Sprint(numbers[first]))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", numbers[first], numbers[last]))
		}
		first = last + 1
	}
	return strings.Join(parts, ", ")
}
