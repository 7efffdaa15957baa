package congestion

import "github.com/weftsim/weft/engine"

// dcqcnRate holds what DCQCN's timers change, besides the rate itself.
type dcqcnRate struct {
	alpha  float64
	target int64
	stage  int
}

// blendMark applies one alpha tick.
func (s *dcqcnRate) blendMark(p *Params, marked bool) {
	mark := 0.0
	if marked {
		mark = 1
	}
	s.alpha = blend(s.alpha, mark, p.Gain)
}

// decay applies alpha ticks without a mark.
func (s *dcqcnRate) decay(p *Params, ticks engine.Time) {
	for factor := 1 - p.Gain; ticks > 0; ticks, factor = ticks/2, factor*factor {
		if ticks%2 == 1 {
			s.alpha *= factor
		}
	}
}

// cut applies a cut tick that follows a mark, and returns the next recovery tick.
func (s *dcqcnRate) cut(p *Params, f *Flow, now engine.Time) engine.Time {
	if s.stage > 0 || p.ClampTarget {
		s.target = f.Rate
	}
	f.Rate, s.stage = p.bound(f, float64(f.Rate)*(1-float64(s.alpha/2))), 0
	return now + p.RecoveryInterval
}

// recover applies a recovery tick, and returns the next.
func (s *dcqcnRate) recover(p *Params, f *Flow, now engine.Time) engine.Time {
	rate, target := f.Rate, s.target
	switch {
	case s.stage == p.FastRecoveries:
		s.target += p.Increase
	case s.stage > p.FastRecoveries:
		s.target += p.HyperIncrease
	}
	s.target = min(s.target, f.LineRate)
	f.Rate = p.bound(f, float64(f.Rate/2+s.target/2))
	if s.stage++; s.stage > p.FastRecoveries+1 && f.Rate == rate && s.target == target {
		return engine.Never // later ticks would change nothing, and would keep a stalled run alive
	}
	return now + p.RecoveryInterval
}

// dcqcn cuts the rate on ECN marks and recovers it on a timer.
//
// Its three periodic timers are lazy: only ticks that change the rate are
// events. Alpha catches up when it is next needed, and a cut tick is armed only
// when a mark has come.
type dcqcn struct {
	*Params
	flows states[*dcqcnFlow] // nil until a flow in the slot is marked
}

type dcqcnFlow struct {
	dcqcnRate
	firstMark engine.Time
	alphaTick engine.Time // the next
	cutAt     engine.Time
	recoverAt engine.Time
	// armedFor is when the one pending recovery event fires. A cut moves
	// recoverAt past it, and the event then arms itself again.
	armedFor    engine.Time
	started     bool
	alphaMarked bool
}

func setupDCQCN(p *Params) func() Controller { return func() Controller { return &dcqcn{Params: p} } }

func (c *dcqcn) Start(f *Flow) {
	if int(f.Slot) < len(c.flows) && c.flows[f.Slot] != nil {
		c.flows[f.Slot].started = false
	}
}

func (c *dcqcn) Ack(f *Flow, ack Ack) engine.Time {
	if slot := c.flows.at(f.Slot); *slot == nil {
		*slot = &dcqcnFlow{}
	}
	s := c.flows[f.Slot]
	if s.started {
		c.catchUp(s, ack.Now)
		s.alphaMarked = true
	} else {
		*s = dcqcnFlow{
			dcqcnRate: dcqcnRate{alpha: 1, target: f.Rate}, started: true, firstMark: ack.Now, alphaTick: ack.Now + c.AlphaInterval,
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
	quiet := (now - s.alphaTick) / c.AlphaInterval
	s.blendMark(c.Params, s.alphaMarked)
	s.decay(c.Params, quiet)
	s.alphaMarked, s.alphaTick = false, s.alphaTick+(quiet+1)*c.AlphaInterval
}

func (c *dcqcn) Timer(f *Flow, now engine.Time) engine.Time {
	s := c.flows[f.Slot]
	if now == s.armedFor {
		if now == s.recoverAt {
			s.recoverAt = s.recover(c.Params, f, now)
		}
		s.armedFor = s.recoverAt
		return s.armedFor
	}
	c.catchUp(s, now)
	s.cutAt, s.recoverAt = engine.Never, s.cut(c.Params, f, now)
	if s.armedFor != engine.Never {
		return engine.Never
	}
	s.armedFor = s.recoverAt
	return s.armedFor
}
