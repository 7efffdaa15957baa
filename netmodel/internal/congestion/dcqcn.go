package congestion

import "github.com/weftsim/weft/engine"

// dcqcn cuts the rate on ECN marks and recovers it on a timer.
//
// Of its three periodic timers, only ticks that change the rate are events.
// Alpha catches up when it is next needed, and a cut tick is armed only when a
// mark has come.
type dcqcn struct {
	*Params
	flows states[dcqcnFlow]
}

type dcqcnFlow struct {
	alpha     float64
	target    int64
	firstMark engine.Time
	alphaTick engine.Time // the next
	cutAt     engine.Time
	recoverAt engine.Time
	// armedFor is when the one pending recovery event fires. A cut moves
	// recoverAt past it, and the event then arms itself again.
	armedFor    engine.Time
	stage       int
	started     bool
	alphaMarked bool
}

func setupDCQCN(p *Params) func() Controller { return func() Controller { return &dcqcn{Params: p} } }

func (c *dcqcn) Start(f *Flow) { c.flows.at(f.Slot).started = false }

func (c *dcqcn) Ack(f *Flow, ack Ack) engine.Time {
	s := &c.flows[f.Slot]
	if s.started {
		c.catchUp(s, ack.Now)
		s.alphaMarked = true
	} else {
		*s = dcqcnFlow{
			started: true, alpha: 1, target: f.Rate, firstMark: ack.Now, alphaTick: ack.Now + c.AlphaInterval,
			cutAt: engine.Never, recoverAt: engine.Never, armedFor: engine.Never,
		}
	}
	if s.cutAt != engine.Never {
		return engine.Never
	}
	// Cut ticks run 1 ns behind, so that each follows the alpha tick of its time.
	ticks := max(0, ack.Now-s.firstMark-1)/c.CutInterval + 1
	s.cutAt = s.firstMark + ticks*c.CutInterval + 1
	return s.cutAt
}

// catchUp applies the alpha ticks up to now.
func (c *dcqcn) catchUp(s *dcqcnFlow, now engine.Time) {
	if now < s.alphaTick {
		return
	}
	mark := 0.0
	if s.alphaMarked {
		mark = 1
	}
	s.alpha, s.alphaMarked = blend(s.alpha, mark, c.Gain), false
	quiet := (now - s.alphaTick) / c.AlphaInterval
	s.alphaTick += (quiet + 1) * c.AlphaInterval
	for decay := 1 - c.Gain; quiet > 0; quiet, decay = quiet/2, decay*decay {
		if quiet%2 == 1 {
			s.alpha *= decay
		}
	}
}

func (c *dcqcn) Timer(f *Flow, now engine.Time) engine.Time {
	s := &c.flows[f.Slot]
	if now == s.armedFor {
		if now == s.recoverAt {
			c.recover(f, s, now)
		}
		s.armedFor = s.recoverAt
		return s.armedFor
	}
	c.cut(f, s, now)
	if s.armedFor != engine.Never {
		return engine.Never
	}
	s.armedFor = s.recoverAt
	return s.armedFor
}

func (c *dcqcn) cut(f *Flow, s *dcqcnFlow, now engine.Time) {
	c.catchUp(s, now)
	if s.stage > 0 || c.ClampTarget {
		s.target = f.Rate
	}
	f.Rate = c.bound(f, float64(f.Rate)*(1-s.alpha/2))
	s.stage, s.cutAt, s.recoverAt = 0, engine.Never, now+c.RecoveryInterval
}

func (c *dcqcn) recover(f *Flow, s *dcqcnFlow, now engine.Time) {
	rate, target := f.Rate, s.target
	switch {
	case s.stage == c.FastRecoveries:
		s.target += c.Increase
	case s.stage > c.FastRecoveries:
		s.target += c.HyperIncrease
	}
	s.target = min(s.target, f.LineRate)
	f.Rate = c.bound(f, float64(f.Rate/2+s.target/2))
	s.stage++
	s.recoverAt = now + c.RecoveryInterval
	if s.stage > c.FastRecoveries+1 && f.Rate == rate && s.target == target {
		s.recoverAt = engine.Never // later ticks would change nothing, and would keep a stalled run alive
	}
}
