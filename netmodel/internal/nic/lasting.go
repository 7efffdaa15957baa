package nic

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// This file is what a port does differently under config.Config.Lasting.

// startOrResume returns the connection that carries a message, which is a resting one if
// there is any for it.
func startOrResume(p *Port, opened *transport.Connection) (c *transport.Connection, resumed bool) {
	sender := &p.owner.Sender
	var timers []engine.Time
	if sender.Lasting.Lasts(opened) {
		c, timers = sender.Lasting.Resume(opened, p.LineRate())
	}
	if resumed = c != nil; !resumed {
		c = opened
		sender.Start(c, p.LineRate())
	}
	for _, at := range timers {
		p.station.setTimer(c, packet.ControlTimer, at)
	}
	if sender.Lasting != nil {
		sender.Lasting.BeginPace(c, p.owner.site.Now)
	}
	return c, resumed
}

// armForLimits sets the pacing timer after a scan without a winner. SimAI's can
// oversleep, which would make a message miss its limit by far.
func armForLimits(p *Port) {
	at := p.timerAt
	for position, c := range p.roundRobin.list {
		if !p.paused && *p.roundRobin.word(uint32(position))>>(position%64)&1 != 0 {
			at = min(at, c.Earliest)
		}
	}
	p.armPacingTimer(at)
}
