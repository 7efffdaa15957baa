package congestion

import "github.com/weftsim/weft/engine"

const (
	timelyLowRTT       = 50 * engine.Microsecond
	timelyHighRTT      = 500 * engine.Microsecond
	timelyGradientSpan = 20 * engine.Microsecond
	timelyGain         = 0.875
	timelyCut          = 0.8
	timelyGentleRounds = 5 // increases in a row before the larger step
)

// timely follows the round-trip time and its gradient. A packet's stamp is the
// time at which it was sent, modulo 2^32 ns.
type timely struct {
	*Params
	noTimer
	flows states[timelyFlow]
}

type timelyFlow struct {
	round     round
	lastRTT   engine.Time
	change    float64 // smoothed, in ns per round
	increases int
}

func setupTIMELY(p *Params) func() Controller { return func() Controller { return &timely{Params: p} } }

func (c *timely) Start(f *Flow)                            { *c.flows.at(f.Slot) = timelyFlow{} }
func (c *timely) renumber(f *Flow)                         { c.flows[f.Slot].round = round{} }
func (c *timely) NewStamp(now engine.Time) uint32          { return uint32(now) }
func (c *timely) Forward(stamp uint32, _ Departure) uint32 { return stamp }
func (c *timely) Release(uint32)                           {}

func (c *timely) Ack(f *Flow, ack Ack) engine.Time {
	s := &c.flows[f.Slot]
	ended, first := s.round.ends(f, ack)
	if !ended {
		return engine.Never
	}
	rtt := engine.Time(uint32(ack.Now) - ack.Stamp)
	if !first {
		s.change = blend(s.change, float64(rtt-s.lastRTT), timelyGain)
		c.adjust(f, s, rtt)
	}
	s.lastRTT = rtt
	return engine.Never
}

func (c *timely) adjust(f *Flow, s *timelyFlow, rtt engine.Time) {
	excess := s.change / float64(timelyGradientSpan)
	if rtt > timelyHighRTT {
		excess = 1 - float64(timelyHighRTT)/float64(rtt)
	}
	if rtt >= timelyLowRTT && excess > 0 {
		f.Rate = c.bound(f, float64(f.Rate)*max(0, 1-float64(timelyCut*excess)))
		s.increases = 0
		return
	}
	step := c.Increase
	if s.increases >= timelyGentleRounds {
		step = c.HyperIncrease
	}
	f.Rate = min(f.Rate+step, f.LineRate)
	s.increases++
}
