package netmodel

import (
	"errors"
	"math"

	"github.com/weftsim/weft/engine"
)

// Analytical is ASTRA-sim's analytical network: a message takes a time that
// follows from its size and its ends, and messages never contend. It is one
// site, whose simultaneous callbacks come in the order in which they were caused.
type Analytical struct {
	site   analyticalSite
	engine *engine.Engine[analyticalEvent]
	ranks  int
}

// analyticalSite is the network's one LP.
type analyticalSite struct {
	dimensions []AnalyticalDimension
	client     Client
	context    *engine.Context[analyticalEvent]
	counters   Counters

	// Only the memory's delay has fractions of a nanosecond. As in ASTRA-sim they
	// add up: an event's fraction passes to the events that it causes.
	fractional bool
	fraction   float64 // of the current event
	serial     uint64  // of the last event scheduled
}

type analyticalEvent struct {
	message  Message // of a wake, only To and Tag
	fraction float64
	took     engine.Time
	kind     analyticalEventKind
}

type analyticalEventKind uint8

const (
	analyticalWake analyticalEventKind = iota
	analyticalSent
	analyticalArrival
	analyticalSignal
)

// NewAnalytical returns a network with the given dimensions. The first varies
// fastest in a rank's number.
func NewAnalytical(dimensions []AnalyticalDimension) (*Analytical, error) {
	a := &Analytical{site: analyticalSite{dimensions: dimensions}, ranks: 1}
	for _, d := range dimensions {
		if err := d.Check(); err != nil {
			return nil, err
		}
		if d.Size > math.MaxInt32/a.ranks {
			return nil, errors.New("the dimensions hold more ranks than can be numbered")
		}
		a.ranks *= d.Size
		a.site.fractional = a.site.fractional || d.MemoryScale > 0
	}
	a.engine = engine.New([]engine.Process[analyticalEvent]{&a.site}, engine.Options{Lookahead: engine.Never, Workers: 1})
	return a, nil
}

// Layout implements Network. Each rank is a server of its own.
func (a *Analytical) Layout() Layout {
	return Layout{Ranks: a.ranks, RanksPerServer: 1, Sites: 1, FullyConnected: true}
}

// SiteOf implements Network.
func (a *Analytical) SiteOf(int32) int { return 0 }

// NVSwitches implements Network. There are none.
func (a *Analytical) NVSwitches(int32) []int32 { return nil }

// Reaches implements Network.
func (a *Analytical) Reaches(_, _ int32) bool { return true }

// Attach implements Network.
func (a *Analytical) Attach(_ int, client Client) Site {
	a.site.client = client
	return &a.site
}

// Run implements Network.
func (a *Analytical) Run(_ engine.Time, pause engine.Pause) error { return a.engine.Run(pause) }

// WakeAt implements Network.
func (a *Analytical) WakeAt(at engine.Time, node int32, tag uint64) {
	a.engine.Inject(0, at, analyticalEvent{message: Message{To: node, Tag: tag}})
}

// Counters implements Network. There are no packets to count.
func (a *Analytical) Counters() Counters { return a.site.counters }

// Stats implements Network.
func (a *Analytical) Stats() engine.Stats { return a.engine.Stats() }

// Run implements engine.Process.
func (s *analyticalSite) Run(c *engine.Context[analyticalEvent]) {
	s.context = c
	for e := c.Next(); e != nil; e = c.Next() {
		s.fraction = e.fraction
		switch e.kind {
		case analyticalWake:
			s.client.Wake(e.message.To, e.message.Tag)
		case analyticalSent:
			s.client.Sent(e.message.From, e.message.Tag)
		case analyticalArrival:
			s.counters.addFlow(min(e.message.Bytes, math.MaxInt64-s.counters.Bytes), e.took, e.took)
			fallthrough
		case analyticalSignal:
			s.client.Delivered(e.message)
		}
	}
}

func (s *analyticalSite) Now() engine.Time { return s.context.Now() }

func (s *analyticalSite) Send(m Message) {
	s.counters.FlowsStarted++
	now := s.Now()
	leaving, total := transitTime(s.dimensions, m)
	*s.schedule(now+engine.Time(leaving), s.fraction) = analyticalEvent{message: m, fraction: s.fraction, kind: analyticalSent}
	took, fraction := engine.Time(total), s.fraction
	if part := total - float64(took); part > 0 {
		if fraction += part; fraction >= 1 {
			took, fraction = took+1, fraction-1
		}
	}
	*s.schedule(now+took, fraction) = analyticalEvent{m, fraction, took, analyticalArrival}
}

func (s *analyticalSite) Signal(at engine.Time, m Message) {
	*s.schedule(at, s.fraction) = analyticalEvent{message: m, fraction: s.fraction, kind: analyticalSignal}
}

func (s *analyticalSite) WakeAt(at engine.Time, node int32, tag uint64) {
	*s.schedule(at, s.fraction) = analyticalEvent{message: Message{To: node, Tag: tag}, fraction: s.fraction}
}

func (s *analyticalSite) schedule(at engine.Time, fraction float64) *analyticalEvent {
	if !s.fractional {
		return s.context.Schedule(at)
	}
	s.serial++
	return s.context.ScheduleKeyed(at, engine.Key{Major: math.Float64bits(fraction), Minor: s.serial})
}
