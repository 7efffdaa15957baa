package nic

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/link"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// Port is a port that can be the end of a flow: a GPU's, or the part of an
// NVSwitch's port that sends and receives for the switch itself.
type Port struct {
	link.Wire
	// serveAt is when the port next chooses a frame, and timerAt when its pacing
	// timer fires. Either may be engine.Never.
	serveAt, timerAt engine.Time
	station          *station
	acks             []packet.Packet // from ackHead on
	ackHead          uint
	paused           bool
	trusted          bool
	acksInARow       uint8 // since the last data packet, under transport.Params.AcksPerPacket
	index            uint32
	roundRobin       roundRobin
	fullData, ack    frameCost
	owner            *Hosts

	node   int32
	random rand.PCG
	log    *SendLog // or nil
}

// Trust is for wiring, before Hosts.Finish. The port's flows cannot lose or reorder
// a packet, and have one way back.
func (p *Port) Trust() { p.trusted = true }

// IsTrusted reports whether the port hands its frames straight to the NVSwitch's
// output port, and its receiver keeps no state.
func (p *Port) IsTrusted() bool { return p.trusted }

// Number returns the port's place among its node's, from 0.
func (p *Port) Number() int { return int(p.index - p.owner.site.Nodes[p.node].FirstNICPort) }

// Unit returns the unit that receives for the port.
func (p *Port) Unit() *lp.Unit { return &p.station.Unit }

// IsIdle holds once a port's last flow has finished, because the scan that the
// last ACK sets off collects all of its connections.
func (p *Port) IsIdle() bool { return p.due() == engine.Never && len(p.roundRobin.list) == 0 }

// LastServed points at the one piece of an idle port's state that affects its next flows.
func (p *Port) LastServed() *uint32 { return &p.roundRobin.last }

// Connections returns the port's list, in which those that have finished are nil.
func (p *Port) Connections() []*transport.Connection { return p.roundRobin.list }

func (p *Port) due() engine.Time { return min(p.serveAt, p.timerAt) }

// wake lets the port choose a frame, once it is free and all that arrives in
// this nanosecond is in.
func (p *Port) wake(now engine.Time) { p.serveAt = max(now, p.FreeAt) }

func (p *Port) add(c *transport.Connection) {
	c.Port = p.index
	p.roundRobin.add(c, p.canSend(c))
	p.wake(p.owner.site.Now)
}

// serve sends a free port's next frame: an ACK, or else the packet of the
// connection whose turn it is.
func (p *Port) serve() {
	if p.ackHead < uint(len(p.acks)) && (!p.paused || p.owner.params.AcksIgnorePause) {
		if p.owner.params.AcksPerPacket > 0 && p.facesNetwork() && p.serveDataInTurn() {
			return
		}
		p.transmit(p.acks[p.ackHead])
		p.popAck()
		return
	}
	p.serveAt = engine.Never
	if len(p.roundRobin.list) == 0 {
		return
	}
	now := p.owner.site.Now
	if c := p.roundRobin.next(now, p.paused); c != nil {
		p.sendData(c)
	} else if p.owner.params.Lasting {
		armForLimits(p)
	} else if p.timerAt == engine.Never {
		p.armPacingTimer(p.roundRobin.earliest(now))
	}
}

func (p *Port) popAck() {
	if p.ackHead++; p.ackHead == uint(len(p.acks)) {
		p.acks, p.ackHead = p.acks[:0], 0
	}
}

func (p *Port) sendData(c *transport.Connection) {
	if c.IsMultipath {
		p.sendMultipath(c)
		return
	}
	h := p.owner
	data, sent := h.Sender.NextPacket(c)
	if h.params.Lasting {
		h.Sender.Lasting.KeepPace(c, h.site.Now)
	}
	if p.log != nil && p.log.Of == c {
		p.log.add(h.site.Now)
	}
	if data.Head.Has(packet.FlagWantAck) {
		p.roundRobin.setReady(c.Position, false)
	}
	if p.transmit(data); sent {
		h.noteSent(c, p.FreeAt)
	}
}

// transmit puts a frame on a free port. On a trusted one, the header names the
// NVSwitch's port by which the frame will leave.
func (p *Port) transmit(frame packet.Packet) {
	h, out := p.owner, frame.Head.Port()
	frame.Head = p.Occupy(h.site.Now, frame.Head)
	if p.serveAt = p.FreeAt; !p.IsInternal() {
		h.Hops++
	}
	if p.trusted && !frame.Head.Has(packet.FlagEndpoint) {
		h.switchPorts[out].Add(&packet.Arrival{At: p.FreeAt + p.Delay, Event: frame})
	} else {
		p.Carry(h.site, h.site.Now, frame)
	}
}

func (p *Port) armPacingTimer(at engine.Time) {
	if p.timerAt = at; at != engine.Never {
		p.owner.LastPacingTimer = max(p.owner.LastPacingTimer, at)
	}
}

func (p *Port) queueAck(ack packet.Packet) {
	*packet.Extend(&p.acks) = ack
	p.wake(p.owner.site.Now)
}

// takeAck handles an ACK or a NACK for one of the port's connections.
func (p *Port) takeAck(c *transport.Connection, ack *packet.Packet) {
	h, now := p.owner, p.owner.site.Now
	if p.wake(now); c.IsFinal(ack) {
		h.finishFlow(p, c)
		return
	}
	if c.IsMultipath {
		p.station.setTimer(c, packet.ControlTimer, h.Multipath.Ack(c, ack, &p.random))
		p.roundRobin.setReady(c.Position, h.Multipath.CanSend(c))
		return
	}
	timerAt, repaced := h.Sender.Ack(c, ack, &p.random)
	p.station.setTimer(c, packet.ControlTimer, timerAt)
	if at := max(c.Earliest, now); repaced && p.timerAt != engine.Never && at < p.timerAt {
		p.armPacingTimer(at)
	}
	p.roundRobin.setReady(c.Position, c.CanSend())
}

func (p *Port) obeyPFC(pause bool) {
	site := p.owner.site
	site.RecordPause(p.node, uint32(p.Number()), pause)
	if p.paused = pause; !pause {
		p.wake(site.Now)
	}
}
