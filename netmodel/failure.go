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
	if pause == nil {
		pause = func(engine.Time) (engine.Time, bool) { return engine.Never, true }
	}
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

// applyFailure changes the routes, and leaves the rest to each site's next run.
// The wires have known the time all along, and lose what would arrive too late.
func (f *Fabric) applyFailure(failure Failure) error {
	for i := range f.graph.Ports[failure.A] {
		if port := &f.graph.Ports[failure.A][i]; int(port.Peer) == failure.B {
			port.Down, f.graph.Ports[port.Peer][port.PeerPort].Down = true, true
		}
	}
	routes, err := route.New(f.graph)
	if err != nil {
		return fmt.Errorf("after link %d-%d failed: %w", failure.A, failure.B, err)
	}
	f.useRoutes(routes)
	f.mayCutOff = f.mayCutOff || !f.leavesRoutes(failure)
	for id := range f.sites {
		f.sites[id].changed = true
		f.engine.Inject(int32(id), failure.At, packet{head: kindNothing})
	}
	return nil
}

// reroute runs first in the window that begins with a failure.
func (s *site) reroute() {
	s.changed, s.now = false, s.c.Now()
	for _, sw := range s.switches {
		s.recount(sw)
	}
	for i := range s.ports {
		s.reroutePort(&s.ports[i])
	}
	s.sortInLocal()
	for i := range s.inbound.entries {
		if in := &s.inbound.entries[i]; in.conn != 0 {
			s.routeAcks(in)
		}
	}
	// Flows go by the ports' lists, because their slots depend on what was replayed.
	for i := range s.nics {
		n := &s.nics[i]
		if s.isDown(&n.wire) {
			for _, ack := range n.acks[n.ackHead:] {
				s.drop(ack)
			}
			n.paused, n.acks, n.ackHead = false, n.acks[:0], 0
		}
		before := n.turns.finished
		for _, q := range slices.Clone(n.turns.pairs) {
			if q != nil {
				s.movePair(q)
			}
		}
		// A paced flow may be asleep until an ACK for one of those that left.
		if n.turns.finished != before {
			n.wake(s.now)
			n.station.wake(n.serveAt)
		}
	}
}

func (s *site) isDown(w *wire) bool { return w.fault != nil && w.fault.failAt <= s.now }

// reroutePort takes back the packets that have yet to arrive, for they were
// sorted in by the old routes. A port that is down loses the others.
func (s *site) reroutePort(out *switchPort) {
	q := &out.queue
	for _, a := range q.between(q.fixed, q.tail) {
		s.forget(out, a.Event.head)
		s.local = append(s.local, a)
	}
	if q.remove(q.tail); !s.isDown(&out.wire) {
		return
	}
	out.setPaused(false, s.now)
	for out.queueBytes = 0; !q.isEmpty(); {
		p := q.at(q.head).Event
		q.head += step
		s.forget(out, p.head)
		s.release(p.head)
		s.drop(p)
	}
}

func (s *site) movePair(q *queuePair) {
	n := s.nicFor(q.conn.dataHeader(), q.lane, false)
	if n == nil {
		s.c.Fail(s.fabric.cutOff(s.now, q.from, q.to))
		return
	}
	if n == q.nic {
		return
	}
	q.nic.turns.remove(q)
	q.nic, q.LineRate, q.Rate = n, n.rate, min(q.Rate, n.rate)
	s.protocol.applyRate(q)
	n.turns.add(q)
	n.wake(s.now)
	n.station.wake(n.serveAt)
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
