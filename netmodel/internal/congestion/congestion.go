// Package congestion holds the congestion controllers of a RoCE fabric. Each
// has one file, and one row in the table of schemes.
package congestion

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
)

// Scheme describes a controller to the fabric.
type Scheme struct {
	HeaderBytes int // of a data packet
	AckBytes    int
	// MarksOnly spares the controller the ACKs that have no congestion flag.
	MarksOnly bool
	// Repace lets a new rate move the time of a flow's next packet.
	Repace bool
	// OnePath says that the controller compares the reports of one path.
	OnePath bool
	// Setup returns what makes each LP's controller for one run.
	Setup func(*Params) func() Controller
	// Reference, if not nil, is Setup without lazy timers. It sees every ACK.
	Reference func(*Params) func() Controller
}

// schemes is keyed by SimAI's CC_MODE.
func schemes() map[int]Scheme {
	return map[int]Scheme{
		1:  {HeaderBytes: 52, AckBytes: 60, MarksOnly: true, Setup: setupDCQCN, Reference: setupTickingDCQCN},
		3:  {HeaderBytes: 94, AckBytes: 92, Repace: true, OnePath: true, Setup: setupHPCC},
		7:  {HeaderBytes: 60, AckBytes: 60, Setup: setupTIMELY},
		8:  {HeaderBytes: 52, AckBytes: 60, Setup: setupDCTCP},
		10: {HeaderBytes: 54, AckBytes: 60, Repace: true, OnePath: true, Setup: setupPINT},
	}
}

// Lookup returns the scheme of a mode. An unknown mode has no rate control.
func Lookup(mode int) Scheme {
	if scheme, known := schemes()[mode]; known {
		return scheme
	}
	return Scheme{HeaderBytes: 52, AckBytes: 60, MarksOnly: true, Setup: setupLineRate}
}

// Params holds the settings of all controllers. Rates are in bit/s.
type Params struct {
	PayloadBytes  int64
	FabricRTT     engine.Time // the largest
	MinRate       int64
	Increase      int64
	HyperIncrease int64
	Gain          float64

	AlphaInterval    engine.Time
	CutInterval      engine.Time
	RecoveryInterval engine.Time
	FastRecoveries   int
	ClampTarget      bool

	DCTCPIncrease int64

	TargetUtilisation float64
	AdditiveStages    int
	FastReact         bool
	RatePerHop        bool
	SkipEmptyHops     bool
	TelemetryScale    int64
	PINTLogBase       float64
	PINTProbability   float64
}

// Flow is the part of a queue pair that a controller sees. It changes Rate alone.
type Flow struct {
	NextByte int64 // to send
	Rate     int64
	*Limits
	Slot uint32 // small, and unique among the LP's live flows
}

// Limits is what the fabric allows a flow. Flows share it, so it never changes.
type Limits struct {
	LineRate int64
	BDP      int64       // bytes
	RTT      engine.Time // without queues
}

// Ack is an ACK or a NACK as it reaches the sender.
type Ack struct {
	Now    engine.Time
	Seq    int64
	Marked bool
	Stamp  uint32    // of the data packet, if the controller is a Telemetry
	Random *rand.PCG // the sending port's stream
}

// Controller sets the rates of one LP's flows. Ack and Timer return a time at
// which to call Timer, besides those asked for earlier, or engine.Never. The
// timers of a finished flow do not fire.
type Controller interface {
	Start(f *Flow)
	Ack(f *Flow, ack Ack) engine.Time
	Timer(f *Flow, now engine.Time) engine.Time
}

// Renumber tells a controller that a flow's sequence numbers begin again at 0. Those with
// Scheme.OnePath never hear that.
func Renumber(c Controller, f *Flow) {
	if counts, can := c.(interface{ renumber(*Flow) }); can {
		counts.renumber(f)
	}
}

// Telemetry is a Controller whose data packets carry a stamp, which network
// switches may change and the ACK brings back. Each call goes to the controller
// of the LP where the packet is.
type Telemetry interface {
	NewStamp(now engine.Time) uint32
	Forward(stamp uint32, at Departure) uint32
	// Release ends a stamp's life, after Ack or when the packet is discarded.
	Release(stamp uint32)
}

// Departure describes a switch port as a data packet starts to leave it.
type Departure struct {
	Now         engine.Time
	Port        uint32 // small, and unique in the LP
	Rate        int64
	PacketBytes int64
	SentBytes   int64 // before this packet
	QueueBytes  int64 // behind it
	Random      *rand.PCG
}

// Uniform draws from [0, 1).
func Uniform(random *rand.PCG) float64 { return float64(random.Uint64()>>11) / (1 << 53) }

// bound keeps a rate between the floor and the line rate.
func (p *Params) bound(f *Flow, rate float64) int64 {
	return min(max(int64(min(rate, float64(f.LineRate))), p.MinRate, 1), f.LineRate)
}

// blend returns (1-weight)*old + weight*sample. The conversions forbid fused
// multiply-adds, which would give other bytes on other processors.
func blend(old, sample, weight float64) float64 {
	return float64((1-weight)*old) + float64(weight*sample)
}

// states holds a controller's state by flow slot or port.
type states[S any] []S

func (s *states[S]) at(index uint32) *S {
	if missing := int(index) + 1 - len(*s); missing > 0 {
		*s = append(*s, make([]S, missing)...)
	}
	return &(*s)[index]
}

// round finds the ends of round trips: a round ends with the ACK of a byte that
// was sent after it began.
type round struct{ mark int64 }

func (r *round) ends(f *Flow, ack Ack) (ended, first bool) {
	if ack.Seq <= r.mark {
		return false, false
	}
	first = r.mark == 0
	r.mark = f.NextByte
	return true, first
}

type noTimer struct{}

func (noTimer) Timer(*Flow, engine.Time) engine.Time { return engine.Never }

// lineRate never slows a flow.
type lineRate struct{ noTimer }

func setupLineRate(*Params) func() Controller { return func() Controller { return lineRate{} } }

func (lineRate) Start(*Flow)                {}
func (lineRate) Ack(*Flow, Ack) engine.Time { return engine.Never }
