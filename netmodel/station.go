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
	acks             []packet // from ackHead on
	ackHead          uint
	paused           bool
	// trusted marks a port whose flows cannot lose or reorder a packet and
	// have one way back, so that their receiver needs no state.
	trusted             bool
	reliable            bool // could be trusted, in any mode
	index               uint32
	turns               turns
	plainAck, plainData plainFrame

	node   int32
	random rand.PCG
	_      [8]byte // to whole cache lines
}

// wake lets the port choose a frame, once it is free and all that arrives in
// this nanosecond is in.
func (n *nic) wake(now engine.Time) { n.serveAt = max(now, n.freeAt) }

func (n *nic) due() engine.Time { return min(n.serveAt, n.timerAt) }

// station is the ports of a host that affect each other, as a packet may come in
// by one and its ACK leave by another. A trusted port is a station by itself.
//
// In one nanosecond a station handles its arrivals, then fires its timers, then lets
// its ports send.
type station struct {
	unit
	first   *nic
	timerAt engine.Time // the first of timers
	plain   bool        // runPlain may be used
	others  []*nic
	timers  queue    // flow starts among them
	_       [40]byte // to whole cache lines
}

// runStations runs the stations up to end.
func (s *site) runStations(end engine.Time) {
	set, due := &s.stationSet, engine.Never
	for w, word := range set.active {
		for ; word != 0; word &= word - 1 {
			u := &s.stations[w*64+bits.TrailingZeros64(word)]
			if u.due < end {
				if s.runStation(u, end); u.due == engine.Never {
					set.active[w] &^= word & -word
				}
			}
			due = min(due, u.due)
		}
	}
	set.due = due
}

func (s *site) runStation(u *station, end engine.Time) {
	var box *[]arrival
	if u.plain && !u.first.trusted {
		box = s.box(u.first.site)
	}
	for {
		n := u.first
		if u.plain && !n.paused {
			timer := min(u.timerAt, n.timerAt)
			if s.runPlain(u, n, box, min(end, timer)) && timer >= end {
				s.tally.took[fastNIC] = true
				u.due = min(u.queue.next(), n.serveAt, timer)
				break
			}
		}
		for _, other := range u.others {
			if other.due() < n.due() {
				n = other
			}
		}
		arrives := u.queue.next()
		now := min(arrives, u.timerAt, n.due())
		if now >= end {
			u.due = now
			break
		}
		switch s.now = now; now {
		case arrives:
			s.receive(u, &u.queue.pop().Event)
		case u.timerAt:
			p := u.timers.pop().Event
			u.timerAt = u.timers.next()
			s.fireTimer(p)
		case n.serveAt:
			s.serveNIC(n)
		default:
			n.timerAt = engine.Never
			n.wake(now)
		}
	}
	if u.queue.head > 3*step {
		u.queue.rewind()
	}
}

func (s *site) receive(u *station, p *packet) {
	switch p.head.kind() {
	case kindData:
		s.receiveData(u.first, p)
	case kindAck:
		s.receiveAck(p)
	case kindNotice:
		s.closeInbound(p.conn, p.flow.slot(), p.seq)
	default:
		n := &s.nics[p.head.port()]
		s.recordPause(n.node, n.index-s.host(n.node).firstNIC, p.head.has(flagPause))
		if n.paused = p.head.has(flagPause); !n.paused {
			n.wake(s.now)
		}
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
	u := q.nic.station
	u.timers.insert(&timer)
	u.timerAt = min(u.timerAt, at)
	u.wake(at)
}

func (s *site) fireTimer(p packet) {
	q := s.pairs[p.flow.slot()]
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
	if n.ackHead < uint(len(n.acks)) && (!n.paused || s.protocol.acksIgnorePause) {
		s.transmit(n, n.acks[n.ackHead])
		n.popAck()
		return
	}
	n.serveAt = engine.Never
	if len(n.turns.pairs) == 0 {
		return
	}
	if q := n.turns.next(s.now, n.paused); q != nil {
		s.sendData(n, q)
	} else if n.timerAt == engine.Never {
		s.armPacingTimer(n, n.turns.earliest(s.now))
	}
}

func (n *nic) popAck() {
	if n.ackHead++; n.ackHead == uint(len(n.acks)) {
		n.acks, n.ackHead = n.acks[:0], 0
	}
}

// transmit puts a frame on a free port. On a trusted one, the header names the
// NVSwitch's port by which the frame will leave.
func (s *site) transmit(n *nic, p packet) {
	s.hops++
	out := p.head.port()
	p.head = n.occupy(s.now, p.head)
	n.serveAt = n.freeAt
	switch at := n.freeAt + n.delay; {
	case p.head.has(n.careful):
		s.carry(&n.wire, s.now, p)
	case n.trusted:
		s.ports[out].add(&arrival{At: at, Event: p})
	default:
		s.ship(n.site, at, p)
	}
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
	// uplink is the only way to any other site, if there is one and no link fails.
	uplink *nic
}

func (s *site) host(node int32) *host { return &s.hosts[s.fabric.indexInSite[node]] }

// nicFor returns the port by which a header leaves its node, or nil. A caller
// that knows there to be a route can spare most hosts the search.
func (s *site) nicFor(h route.Header, lane int32, hasRoute bool) *nic {
	if n := s.host(h.From).uplink; n != nil && hasRoute && s.fabric.siteOf[h.To] != s.id {
		return n
	}
	port := s.fabric.routes.HostPort(h, lane)
	if port == route.None {
		return nil
	}
	return &s.nics[int(s.host(h.From).firstNIC)+port]
}
