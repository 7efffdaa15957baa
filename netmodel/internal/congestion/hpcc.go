package congestion

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/attachment"
)

// The units in which a switch reports, before Params.TelemetryScale.
const (
	hpccSentUnitBytes  = 128
	hpccQueueUnitBytes = 80
)

// hpcc sets the rate from the load that each switch on the path reports. A
// packet's stamp is the handle of its stack of reports.
type hpcc struct {
	*Params
	noTimer
	attachment.Pool[[]hopReport]
	flows states[hpccFlow]
}

// hopReport is what one switch port tells HPCC about itself.
type hopReport struct {
	at         engine.Time
	sentBytes  int64
	queueBytes int64
	rate       int64
}

type hpccFlow struct {
	round round
	last  []hopReport
	// loops has one entry, or with Params.RatePerHop one for each hop.
	loops []hpccLoop
}

// hpccLoop steers one rate towards the target utilisation.
type hpccLoop struct {
	utilisation float64
	reference   int64 // the rate at the last round's end
	stage       int
}

// step returns the rate for the loop's utilisation, and at a round's end makes
// it the reference.
func (l *hpccLoop) step(p *Params, f *Flow, roundEnded bool) int64 {
	rate, stage := float64(l.reference), l.stage+1
	if excess := l.utilisation / p.TargetUtilisation; excess >= 1 || l.stage >= p.AdditiveStages {
		rate, stage = rate/excess, 0
	}
	bounded := p.bound(f, rate+float64(p.Increase))
	if roundEnded {
		l.reference, l.stage = bounded, stage
	}
	return bounded
}

func setupHPCC(p *Params) func() Controller {
	store := &attachment.Store[[]hopReport]{}
	return func() Controller { return &hpcc{Params: p, Pool: attachment.Pool[[]hopReport]{Store: store}} }
}

func (c *hpcc) Start(f *Flow) {
	s := c.flows.at(f.Slot)
	*s = hpccFlow{last: s.last[:0], loops: s.loops[:0]}
}

func (c *hpcc) NewStamp(engine.Time) uint32 {
	stamp := c.Take()
	stack := c.At(stamp)
	*stack = (*stack)[:0]
	return stamp
}

func (c *hpcc) Forward(stamp uint32, at Departure) uint32 {
	stack := c.At(stamp)
	*stack = append(*stack, hopReport{at.Now, c.roundDown(at.SentBytes, hpccSentUnitBytes), c.roundDown(at.QueueBytes, hpccQueueUnitBytes), at.Rate})
	return stamp
}

func (c *hpcc) roundDown(bytes, unitBytes int64) int64 {
	if c.TelemetryScale == 1 { // the compiler turns this division by a constant into a product
		return bytes / unitBytes * unitBytes
	}
	return bytes - bytes%(unitBytes*c.TelemetryScale)
}

func (c *hpcc) Ack(f *Flow, ack Ack) engine.Time {
	s, stack := &c.flows[f.Slot], *c.At(ack.Stamp)
	ended, first := s.round.ends(f, ack)
	if first || len(stack) != len(s.last) { // nothing to compare with
		s.last = append(s.last[:0], stack...)
		for len(s.loops) < len(stack) {
			s.loops = append(s.loops, hpccLoop{utilisation: 1, reference: f.LineRate})
		}
		return engine.Never
	}
	if ended || c.FastReact {
		if c.RatePerHop {
			c.reactPerHop(f, s, stack, ended)
		} else {
			c.reactToBusiest(f, s, stack, ended)
		}
	}
	return engine.Never
}

// measure replaces a hop's stored report, and returns its load since then and
// the weight that the load has in the smoothed utilisation.
func (c *hpcc) measure(f *Flow, last *hopReport, now hopReport, roundEnded bool) (load, weight float64, used bool) {
	if c.SkipEmptyHops && !roundEnded && now.queueBytes == 0 {
		return 0, 0, false
	}
	old := *last
	*last = now
	span, sent := now.at-old.at, now.sentBytes-old.sentBytes
	if span <= 0 || sent < 0 { // the same instant, or another switch after a reroute
		return 0, 0, false
	}
	load = 8e9*float64(sent)/(float64(span)*float64(now.rate)) +
		float64(min(old.queueBytes, now.queueBytes))*float64(f.LineRate)/(float64(now.rate)*float64(f.BDP))
	return load, min(1, float64(span)/float64(f.RTT)), true
}

func (c *hpcc) reactToBusiest(f *Flow, s *hpccFlow, stack []hopReport, roundEnded bool) {
	busiest, busiestWeight := -1.0, 0.0
	for i, report := range stack {
		if load, weight, used := c.measure(f, &s.last[i], report, roundEnded); used && load > busiest {
			busiest, busiestWeight = load, weight
		}
	}
	if busiest >= 0 {
		loop := &s.loops[0]
		loop.utilisation = blend(loop.utilisation, busiest, busiestWeight)
		f.Rate = loop.step(c.Params, f, roundEnded)
	}
}

func (c *hpcc) reactPerHop(f *Flow, s *hpccFlow, stack []hopReport, roundEnded bool) {
	lowest, anyUsed := f.LineRate, false
	for i, report := range stack {
		loop := &s.loops[i]
		rate := loop.reference
		if load, weight, used := c.measure(f, &s.last[i], report, roundEnded); used {
			loop.utilisation = blend(loop.utilisation, load, weight)
			rate, anyUsed = loop.step(c.Params, f, roundEnded), true
		}
		lowest = min(lowest, rate)
	}
	if anyUsed {
		f.Rate = lowest
	}
}
