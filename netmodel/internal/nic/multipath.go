package nic

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/topology"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// This file is where a port asks a connection's own transport.

func (p *Port) facesNetwork() bool {
	return !p.IsInternal() && p.owner.site.Kinds[p.Peer] == topology.Switch
}

func (p *Port) canSend(c *transport.Connection) bool {
	if c.IsMultipath {
		return p.owner.Multipath.CanSend(c)
	}
	return c.CanSend()
}

func (p *Port) noteLoss(c *transport.Connection, upTo int64) (timeoutAt engine.Time) {
	if c.IsMultipath {
		return p.owner.Multipath.NoteLoss(c, upTo)
	}
	return c.NoteLoss(upTo, p.owner.site.Now)
}

func (p *Port) timeout(c *transport.Connection) (next engine.Time, resends bool) {
	if c.IsMultipath {
		return p.owner.Multipath.Timeout(c)
	}
	return p.owner.Sender.Timeout(c)
}

func (p *Port) sendMultipath(c *transport.Connection) {
	h := p.owner
	data, sent, timeoutAt := h.Multipath.NextPacket(c, &p.random)
	if p.acksInARow = 0; h.params.Lasting {
		h.Sender.Lasting.KeepPace(c, h.site.Now)
	}
	p.station.setTimer(c, packet.RetransmitTimer, timeoutAt)
	p.roundRobin.setReady(c.Position, h.Multipath.CanSend(c))
	if p.transmit(data); sent {
		h.noteSent(c, p.FreeAt)
	}
}

// serveDataInTurn sends a data packet ahead of the ACKs that wait, if enough of those
// have gone since the last, and reports whether it did.
func (p *Port) serveDataInTurn() bool {
	if p.acksInARow < p.owner.params.AcksPerPacket {
		p.acksInARow++
		return false
	}
	if len(p.roundRobin.list) == 0 {
		return false
	}
	c := p.roundRobin.next(p.owner.site.Now, p.paused)
	if c != nil {
		p.sendData(c)
	}
	return c != nil
}
