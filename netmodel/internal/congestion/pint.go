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
	scale *pintScale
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

func setupPINT(p *Params) func() Controller {
	scale := newPINTScale(p.PINTLogBase)
	return func() Controller { return &pint{Params: p, scale: scale} }
}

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
	return max(stamp, 1+c.scale.encode(port.utilisation, Uniform(at.Random)))
}

func (c *pint) Ack(f *Flow, ack Ack) engine.Time {
	if ack.Stamp == 0 || Uniform(ack.Random) >= c.PINTProbability {
		return engine.Never
	}
	s := &c.flows[f.Slot]
	if ended, first := s.round.ends(f, ack); !first {
		s.loop.utilisation = c.scale.decode(ack.Stamp - 1)
		f.Rate = s.loop.step(c.Params, f, ended)
	}
	return engine.Never
}

// pintScale turns a utilisation into its logarithm and back. Tables hold the usual
// values, since Log and Pow cost more than all the rest of a hop.
type pintScale struct {
	base         float64
	codes        []pintCode // by steps
	utilisations []float64  // by code
}

// pintCode is a logarithm rounded down, and the chance that it is rounded up instead.
type pintCode struct {
	below    uint32
	chanceUp float64
}

const pintTabledSteps, pintTabledCodes = 8 * pintSteps, 256

func newPINTScale(base float64) *pintScale {
	s := &pintScale{base: base}
	for steps := range pintTabledSteps {
		s.codes = append(s.codes, s.codeOf(float64(steps)))
	}
	for code := range uint32(pintTabledCodes) {
		s.utilisations = append(s.utilisations, s.decode(code))
	}
	return s
}

func (s *pintScale) codeOf(steps float64) pintCode {
	if steps < float64(len(s.codes)) {
		return s.codes[int(steps)]
	}
	steps = max(1, steps)
	below := math.Floor(math.Log(steps) / math.Log(s.base))
	return pintCode{uint32(below), (steps/math.Pow(s.base, below) - 1) / (s.base - 1)}
}

// encode rounds the logarithm up or down at random, so that the decoded value
// is right on average.
func (s *pintScale) encode(utilisation, draw float64) uint32 {
	code := s.codeOf(math.Ceil(pintSteps * utilisation))
	if draw < code.chanceUp {
		return code.below + 1
	}
	return code.below
}

func (s *pintScale) decode(code uint32) float64 {
	if int(code) < len(s.utilisations) {
		return s.utilisations[code]
	}
	return math.Pow(s.base, float64(code)) / pintSteps
}
