package congestion

import (
	"math"

	"github.com/weftsim/weft/engine"
)

const (
	pintSteps          = 512 // of utilisation, before the logarithm
	pintQueueUnitBytes = 256
)

// pint is HPCC with the smoothing done by the switches. A packet's stamp is the
// logarithm of the highest utilisation on its path, or 0 if it met no switch.
type pint struct {
	*Params
	noTimer
	flows states[pintFlow]
	ports states[pintPort]
}

type pintFlow struct {
	round round
	loop  hpccLoop
}

type pintPort struct {
	utilisation float64
	lastAt      engine.Time
	lastBytes   int64
}

func setupPINT(p *Params) func() Controller { return func() Controller { return &pint{Params: p} } }

func (c *pint) Start(f *Flow) { *c.flows.at(f.Slot) = pintFlow{loop: hpccLoop{reference: f.LineRate}} }

func (c *pint) NewStamp(engine.Time) uint32 { return 0 }
func (c *pint) Release(uint32)              {}

func (c *pint) Forward(stamp uint32, at Departure) uint32 {
	port := c.ports.at(at.Port)
	rtt := float64(c.FabricRTT)
	bdp := float64(at.Rate) / 8e9 * rtt
	queue := float64(at.QueueBytes / pintQueueUnitBytes * pintQueueUnitBytes)
	weight := min(1, float64(at.Now-port.lastAt)/rtt)
	port.utilisation = blend(port.utilisation, queue/bdp, weight) + float64(port.lastBytes)/bdp
	port.lastAt, port.lastBytes = at.Now, at.PacketBytes
	return max(stamp, 1+c.encode(port.utilisation, Uniform(at.Random)))
}

// encode rounds the logarithm up or down at random, so that the decoded value
// is right on average.
func (c *pint) encode(utilisation, draw float64) uint32 {
	steps := max(1, math.Ceil(pintSteps*utilisation))
	code := math.Floor(math.Log(steps) / math.Log(c.PINTLogBase))
	below := math.Pow(c.PINTLogBase, code)
	if draw < (steps/below-1)/(c.PINTLogBase-1) {
		code++
	}
	return uint32(code)
}

func (c *pint) Ack(f *Flow, ack Ack) engine.Time {
	if ack.Stamp == 0 || Uniform(ack.Random) >= c.PINTProbability {
		return engine.Never
	}
	s := &c.flows[f.Slot]
	if ended, first := s.round.ends(f, ack); !first {
		s.loop.utilisation = math.Pow(c.PINTLogBase, float64(ack.Stamp-1)) / pintSteps
		f.Rate = s.loop.step(c.Params, f, ended)
	}
	return engine.Never
}
