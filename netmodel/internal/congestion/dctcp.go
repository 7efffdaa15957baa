package congestion

import "github.com/weftsim/weft/engine"

// dctcp cuts the rate once a round trip, by the share of packets marked.
type dctcp struct {
	*Params
	noTimer
	flows states[dctcpFlow]
}

type dctcpFlow struct {
	round     round
	alpha     float64
	marked    int64 // in this round
	batch     int64 // packets in this round
	holdUntil int64 // no cut and no increase until this byte is passed
	holding   bool
}

func setupDCTCP(p *Params) func() Controller { return func() Controller { return &dctcp{Params: p} } }

func (c *dctcp) Start(f *Flow) { *c.flows.at(f.Slot) = dctcpFlow{alpha: 1} }

func (c *dctcp) renumber(f *Flow) { c.flows[f.Slot] = dctcpFlow{alpha: c.flows[f.Slot].alpha} }

func (c *dctcp) Ack(f *Flow, ack Ack) engine.Time {
	s := &c.flows[f.Slot]
	if ack.Marked {
		s.marked++
	}
	ended, first := s.round.ends(f, ack)
	switch {
	case first:
		s.batch = f.NextByte/c.PayloadBytes + 1
	case ended:
		s.alpha = blend(s.alpha, min(1, float64(s.marked)/float64(s.batch)), c.Gain)
		s.marked, s.batch = 0, (f.NextByte-ack.Seq)/c.PayloadBytes+1
	}
	s.holding = s.holding && ack.Seq <= s.holdUntil
	if ack.Marked && !s.holding {
		f.Rate = c.bound(f, float64(f.Rate)*(1-float64(s.alpha/2)))
		s.holding, s.holdUntil = true, f.NextByte
	}
	if ended && !s.holding {
		f.Rate = min(f.Rate+c.DCTCPIncrease, f.LineRate)
	}
	return engine.Never
}
