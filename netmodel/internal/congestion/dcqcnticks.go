package congestion

import "github.com/weftsim/weft/engine"

// tickingDCQCN is the reference for dcqcn: it runs every tick of the three
// timers. In one nanosecond the alpha tick comes first, then an ACK, the
// recovery tick and the cut tick.
type tickingDCQCN struct {
	*Params
	flows states[tickingFlow]
}

type tickingFlow struct {
	dcqcnRate
	alphaTick, cutTick, recoveryTick engine.Time
	started                          bool
	alphaMarked, cutMarked           bool // since the timer's last tick
	awake                            bool // an event is pending
	// Ticks without a mark are counted, and multiplied into alpha together when
	// it is next used, so that it is rounded as in dcqcn.
	quietTicks engine.Time
	used       bool // since the last alpha tick
}

func setupTickingDCQCN(p *Params) func() Controller {
	return func() Controller { return &tickingDCQCN{Params: p} }
}

func (c *tickingDCQCN) Start(f *Flow) { c.flows.at(f.Slot).started = false }

func (c *tickingDCQCN) Ack(f *Flow, ack Ack) engine.Time {
	s := &c.flows[f.Slot]
	switch {
	case !ack.Marked:
		return engine.Never
	case s.started:
		c.tickAlpha(s, ack.Now)
		s.useAlpha(c.Params)
		s.alphaMarked = true
		for !s.cutMarked && s.cutTick <= ack.Now { // such a tick is too early for this mark
			s.cutTick += c.CutInterval
		}
	default:
		*s = tickingFlow{
			dcqcnRate: dcqcnRate{alpha: 1, target: f.Rate}, started: true, used: true,
			alphaTick: ack.Now + c.AlphaInterval, cutTick: ack.Now + c.CutInterval + 1, recoveryTick: engine.Never,
		}
	}
	if s.cutMarked = true; s.awake {
		return engine.Never
	}
	return s.nextTick()
}

func (c *tickingDCQCN) Timer(f *Flow, now engine.Time) engine.Time {
	s := &c.flows[f.Slot]
	c.tickAlpha(s, now)
	if now == s.recoveryTick {
		s.recoveryTick = s.recover(c.Params, f, now)
	}
	if now == s.cutTick {
		if s.cutTick += c.CutInterval; s.cutMarked {
			s.useAlpha(c.Params)
			s.cutMarked, s.recoveryTick = false, s.cut(c.Params, f, now)
		}
	}
	return s.nextTick()
}

// nextTick lets the timers sleep once they cannot change the rate, or a stalled
// run would never end. The next mark runs the ticks that were missed.
func (s *tickingFlow) nextTick() engine.Time {
	if s.awake = s.cutMarked || s.recoveryTick != engine.Never; !s.awake {
		return engine.Never
	}
	return min(s.alphaTick, s.cutTick, s.recoveryTick)
}

func (c *tickingDCQCN) tickAlpha(s *tickingFlow, now engine.Time) {
	for ; s.alphaTick <= now; s.alphaTick += c.AlphaInterval {
		if s.used {
			s.blendMark(c.Params, s.alphaMarked)
			s.used, s.alphaMarked = false, false
		} else {
			s.quietTicks++
		}
	}
}

func (s *tickingFlow) useAlpha(p *Params) {
	s.decay(p, s.quietTicks)
	s.quietTicks, s.used = 0, true
}
