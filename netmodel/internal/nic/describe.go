package nic

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/snapshot"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// This file shows hosts to fast-forward, between windows. A snapshot needs an island's
// mail delivered first.

// DescribeStation gives a snapshot the station of a port: all its ports, and the
// packets that they hold or expect. The connections are described by themselves.
func DescribeStation(p *Port, state *snapshot.Snapshot) {
	s := p.station
	state.Same(int64(s.timerAt)) // timers stay where they are, so none may fire
	state.Queue(&s.Queue)
	s.first.describe(state)
	for _, other := range s.others {
		other.describe(state)
	}
	if state.IsAdvancing() {
		s.Due = engine.Never
		s.Wake(min(s.Queue.First().At, s.timerAt, s.first.due()))
		for _, other := range s.others {
			s.Wake(other.due())
		}
	}
}

func (p *Port) describe(state *snapshot.Snapshot) {
	state.Require(!p.paused)
	p.Describe(state)
	state.Time(&p.serveAt)
	state.Time(&p.timerAt)
	// Which connections are ready follows from their windows.
	state.Same(int64(p.roundRobin.last))
	state.Same(int64(len(p.roundRobin.list)))
	state.Packets(p.HeldAcks())
}

// DescribeInbound gives a snapshot the receiver's end of a connection.
func DescribeInbound(h *Hosts, c *transport.Connection, state *snapshot.Snapshot) {
	h.receiver.Describe(c, state)
}

// HeldAcks returns the ACKs that wait to leave a port.
func (p *Port) HeldAcks() []packet.Packet { return p.acks[p.ackHead:] }

// NextTimer returns when the first timer of the port's station fires, or engine.Never.
func (p *Port) NextTimer() engine.Time { return p.station.timerAt }

// PortOf returns the port by which a flow leaves, or nil if it has no route, and
// whether it has started.
func PortOf(h *Hosts, c *transport.Connection) (_ *Port, started bool) {
	if p := &h.Ports[c.Port]; int(c.Position) < len(p.roundRobin.list) && p.roundRobin.list[c.Position] == c {
		return p, true
	}
	return h.portFor(c.ID.DataRoute(), c.Lane, false), false
}

// PacketTime returns how long a whole packet occupies the port.
func (p *Port) PacketTime() engine.Time { return p.fullData.took }

// AckPort returns the port by which a connection's ACKs leave, given the one by
// which its data comes in. It is nil if there is no way back.
func (p *Port) AckPort(id packet.ConnID) *Port {
	if p.trusted {
		return p
	}
	return p.owner.portFor(id.AckRoute(), -1, false)
}

// longestLog bounds a SendLog, which then forgets its older half.
const longestLog = 8192

// SendLog lists when a connection's last packets have started.
type SendLog struct {
	Of    *transport.Connection
	Times []engine.Time
}

func (l *SendLog) add(at engine.Time) {
	if len(l.Times) == longestLog {
		l.Times = append(l.Times[:0], l.Times[longestLog/2:]...)
	}
	l.Times = append(l.Times, at)
}

// Log makes a port fill a log, which takes its station off the fast path. Nil ends that.
func (p *Port) Log(log *SendLog) {
	s := p.station
	p.log, s.fast = log, log == nil && len(s.others) == 0 && p.mayRunFast()
}
