package netmodel

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// nic is a port that can be the end of a flow: a GPU's, or an NVSwitch's.
type nic struct {
	wire
	// busy is set while an event is due to serve the port. A port with nothing
	// more to send needs no such event, and only freeAt shows its last frame.
	busy   bool
	paused bool
	// folded marks a GPU's port whose NVSwitch forwards a packet in the event
	// in which it leaves this port. See foldIntoHub.
	folded bool
	// trusted marks a port whose flows cannot lose or reorder a packet and
	// have one way back, so that their receiver needs no state.
	trusted bool
	node    int32

	hub     *hub // to which the port belongs, or leads if it is folded
	acks    packetQueue
	turns   turns
	timerAt engine.Time // of the pending pacing timer
	random  rand.PCG
}

// wakeNIC lets a port choose a frame, now or once it is free.
func (s *site) wakeNIC(n *nic) {
	switch {
	case n.busy:
	case s.c.Now() < n.freeAt:
		s.serveNICWhenFree(n)
	default:
		s.serveNIC(n)
	}
}

func (s *site) serveNICWhenFree(n *nic) {
	n.busy = true
	s.c.Schedule(n.freeAt).head = kindNICFree | onPort(n.index)
}

// serveNIC sends a free port's next frame: an ACK, or else a queue pair's turn.
func (s *site) serveNIC(n *nic) {
	n.busy = false
	for n.acks.size > 0 && s.maySendAck(n) {
		if s.transmit(n, n.acks.pop()) {
			return
		}
	}
	if len(n.turns.slots) == 0 {
		return
	}
	if q := n.turns.next(s.pairs, s.c.Now(), n.paused); q != nil {
		s.sendData(n, q)
	} else if n.timerAt == engine.Never {
		s.armPacingTimer(n, n.turns.earliest(s.pairs, s.c.Now()))
	}
}

func (s *site) maySendAck(n *nic) bool { return !n.paused || s.protocol.acksIgnorePause }

// sendAck queues an ACK or a NACK.
func (s *site) sendAck(n *nic, ack packet) {
	n.acks.push(ack)
	s.wakeNIC(n)
}

// transmit puts a frame on a free port, and reports whether that ends the
// port's choosing: an ACK on a fast link takes no time at all.
func (s *site) transmit(n *nic, p packet) bool {
	now := s.c.Now()
	s.tally.PacketHops++
	occupied := n.occupy(now, p.head.bytes()) > now || p.head.isData()
	switch {
	case !n.folded:
		s.carry(&n.wire, p)
		if occupied && (len(n.turns.slots) > 0 || n.acks.size > 0) {
			s.serveNICWhenFree(n)
		}
	case occupied:
		n.busy = true
		p.head = p.head&contentMask | leftForHub | onPort(n.index)
		*s.c.Schedule(n.freeAt) = p
	default:
		s.foldIntoHub(n, p)
	}
	return occupied
}

func (s *site) armPacingTimer(n *nic, at engine.Time) {
	if at != engine.Never {
		n.timerAt, s.lastTimer = at, max(s.lastTimer, at)
		s.c.Schedule(at).head = kindNICTimer | onPort(n.index)
	}
}

func (s *site) firePacingTimer(n *nic) {
	if n.timerAt == s.c.Now() { // otherwise it was pulled forward
		n.timerAt = engine.Never
		s.wakeNIC(n)
	}
}

func (s *site) pauseNIC(n *nic, pause bool) {
	s.recordPause(n.node, n.index-s.host(n.node).firstNIC, pause)
	if n.paused = pause; !pause {
		s.wakeNIC(n)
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
