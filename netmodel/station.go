package netmodel

import (
	"math/bits"
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// nic is a port that can be the end of a flow: a GPU's, or the part of an
// NVSwitch's port that sends and receives for the switch itself.
type nic struct {
	wire
	// serveAt is when the port next chooses a frame, and timerAt when its pacing
	// timer fires. Either may be engine.Never.
	serveAt, timerAt engine.Time
	station          *station
	turns            turns
	acks             queue // their times mean nothing
	index            uint32
	node             int32
	paused           bool
	// trusted marks a port whose flows cannot lose or reorder a packet and
	// have one way back, so that their receiver needs no state.
	trusted bool
	random  rand.PCG
}

// wake lets the port choose a frame, once it is free and all that arrives in
// this nanosecond is in.
func (n *nic) wake(now engine.Time) { n.serveAt = max(now, n.freeAt) }

func (n *nic) due() engine.Time { return min(n.serveAt, n.timerAt) }

// station is the ports of a host that affect each other, as a packet may come in
// by one and its ACK leave by another. A trusted port is a station by itself.
//
// In one nanosecond a station handles its arrivals, then its timers, then lets
// its ports send.
type station struct {
	unit
	first  *nic
	timers queue // flow starts among them
	others []*nic
}

// runStations runs the stations up to end, and returns when the first is due next.
func (s *site) runStations(end engine.Time) engine.Time {
	due := engine.Never
	for w, word := range s.activeStations {
		for ; word != 0; word &= word - 1 {
			u := &s.stations[w*64+bits.TrailingZeros64(word)]
			if u.due < end {
				if s.runStation(u, end); u.due == engine.Never {
					s.activeStations[w] &^= word & -word
				}
			}
			due = min(due, u.due)
		}
	}
	return due
}

func (s *site) runStation(u *station, end engine.Time) {
	for {
		n := u.first
		for _, other := range u.others {
			if other.due() < n.due() {
				n = other
			}
		}
		arrives, fires := u.queue.next(), u.timers.next()
		now := min(arrives, fires, n.due())
		if now >= end {
			u.due = now
			return
		}
		switch s.now = now; now {
		case arrives:
			s.receive(&u.queue.pop().Event)
		case fires:
			s.fireTimer(u.timers.pop().Event)
		case n.serveAt:
			s.serveNIC(n)
		default:
			n.timerAt = engine.Never
			n.wake(now)
		}
	}
}

func (s *site) receive(p *packet) {
	switch p.head.kind() {
	case kindData:
		s.receiveData(&s.nics[p.head.port()], p)
	case kindAck:
		s.receiveAck(p)
	case kindPFC:
		n := &s.nics[p.head.port()]
		s.recordPause(n.node, n.index-s.host(n.node).firstNIC, p.head.has(flagPause))
		if n.paused = p.head.has(flagPause); !n.paused {
			n.wake(s.now)
		}
	default:
		s.closeInbound(p.conn, p.flow.slot(), p.seq)
	}
}

// setTimer asks for fireTimer to be called for a queue pair.
func (s *site) setTimer(q *queuePair, kind header, at engine.Time) {
	// Starts keep their order; the other timers of a nanosecond commute.
	timer := arrival{At: at, Event: packet{head: kind | onPort(uint32(kind)), flow: withNote(q.Slot, q.serial)}}
	if at-s.now > holdBack {
		*s.c.Schedule(at - holdBack) = timer.Event
		return
	}
	u := s.nics[q.nic].station
	u.timers.insert(&timer)
	s.wakeStation(u, at)
}

func (s *site) fireTimer(p packet) {
	q := &s.pairs[p.flow.slot()]
	if q.serial != p.flow.note() { // the flow has finished
		return
	}
	switch p.head.kind() {
	case kindStart:
		s.startFlow(q)
	case kindControlTimer:
		s.fireControlTimer(q)
	default:
		s.fireRetransmitTimer(q)
	}
}

// serveNIC sends a free port's next frame: an ACK, or else a queue pair's turn.
func (s *site) serveNIC(n *nic) {
	for !n.acks.isEmpty() && (!n.paused || s.protocol.acksIgnorePause) {
		if s.transmit(n, n.acks.pop().Event); n.freeAt > s.now {
			return
		}
	}
	n.serveAt = engine.Never
	if len(n.turns.slots) == 0 {
		return
	}
	if q := n.turns.next(s.pairs, s.now, n.paused); q != nil {
		s.sendData(n, q)
	} else if n.timerAt == engine.Never {
		s.armPacingTimer(n, n.turns.earliest(s.pairs, s.now))
	}
}

// transmit puts a frame on a free port.
func (s *site) transmit(n *nic, p packet) {
	s.hops++
	p.head = n.occupy(s.now, p.head)
	n.serveAt = n.freeAt
	if p.head.has(n.careful) {
		s.carry(&n.wire, s.now, p)
		return
	}
	box := s.box(n.site)
	*box = append(*box, arrival{At: n.freeAt + n.delay, Event: p})
}

func (s *site) armPacingTimer(n *nic, at engine.Time) {
	if n.timerAt = at; at != engine.Never {
		s.lastTimer = max(s.lastTimer, at)
	}
}

// host is a node that can be the end of a flow.
type host struct {
	firstNIC uint32
	// localFlows counts the unfinished flows between this node and others of
	// its site, from Send on.
	localFlows int32
	lastPeer   *peer
}

func (s *site) host(node int32) *host { return &s.hosts[s.fabric.indexInSite[node]] }

// nicFor returns the port by which a header leaves its node, or nil.
func (s *site) nicFor(h route.Header, lane int32) *nic {
	port := s.fabric.routes.HostPort(h, lane)
	if port == route.None {
		return nil
	}
	return &s.nics[int(s.host(h.From).firstNIC)+port]
}
