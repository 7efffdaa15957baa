package analytical

import (
	"math"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/network"
)

// site is an analytical network's one LP.
//
// Without contention, thousands of ranks act at the same instants. The engine
// therefore gets one event for each instant, and the callbacks wait in a list.
// An event for each callback spends a third of the run in the engine's heap.
type site struct {
	dimensions []Dimension
	client     network.Client
	context    *engine.Context[*batch]
	counters   network.Counters
	called     int // since the last pause

	now     instant
	pending map[instant]*batch
	recent  [kinds]*batch // that each kind of callback last joined
	spare   []*batch
}

// instant is a time with a fraction, which only the memory's delay gives it. As
// in ASTRA-sim fractions add up: a callback's passes to those that it causes.
type instant struct {
	ns       engine.Time
	fraction float64
}

// plus rounds as ASTRA-sim's clock does, which is one float64.
func (t instant) plus(ns float64) instant {
	const exactNs = 1 << 52
	sum := float64(t.ns) + t.fraction + ns
	if sum >= exactNs {
		return instant{t.ns + engine.Time(ns), t.fraction}
	}
	whole := engine.Time(sum)
	return instant{whole, sum - float64(whole)}
}

// batch holds the callbacks of one instant, in the order in which they were caused.
type batch struct {
	at        instant
	callbacks []callback
}

type callback struct {
	message network.Message // of a wake, only To and Tag
	took    engine.Time
	kind    kind
}

type kind uint8

const (
	wake kind = iota
	sent
	arrived
	signalled
	kinds
)

// Run implements engine.Process.
func (s *site) Run(c *engine.Context[*batch]) {
	s.context = c
	for event := c.Next(); event != nil; event = c.Next() {
		b := *event
		s.now = b.at
		done := 0
		for ; done < len(b.callbacks); done++ { // the list may grow
			s.call(&b.callbacks[done])
		}
		s.called += done
		delete(s.pending, b.at)
		b.at, b.callbacks, s.spare = instant{ns: engine.Never}, b.callbacks[:0], append(s.spare, b)
	}
}

func (s *site) call(c *callback) {
	switch m := &c.message; c.kind {
	case wake:
		s.client.Wake(m.To, m.Tag)
	case sent:
		s.client.Sent(m.From, m.Tag)
	case arrived:
		network.AddFlow(&s.counters, m.Bytes, c.took, c.took)
		s.client.Delivered(*m)
	default:
		s.client.Delivered(*m)
	}
}

func (s *site) Now() engine.Time { return s.now.ns }

func (s *site) Send(m network.Message) {
	s.counters.FlowsStarted++
	leaving, total := transitTime(s.dimensions, m)
	s.add(instant{s.now.ns + engine.Time(leaving), s.now.fraction}, sent).message = m
	arrival := s.now.plus(total)
	c := s.add(arrival, arrived)
	c.message, c.took = m, arrival.ns-s.now.ns
}

func (s *site) Signal(at engine.Time, m network.Message) {
	s.add(instant{at, s.now.fraction}, signalled).message = m
}

func (s *site) WakeAt(at engine.Time, node int32, tag uint64) {
	m := &s.add(instant{at, s.now.fraction}, wake).message
	m.To, m.Tag = node, tag
}

// add appends a callback for the caller to fill in.
func (s *site) add(at instant, kind kind) *callback {
	b := s.recent[kind]
	if b == nil || b.at != at {
		var isNew bool
		if b, isNew = s.batchAt(at); isNew {
			*s.context.ScheduleKeyed(at.ns, engine.Key{Major: math.Float64bits(at.fraction)}) = b
		}
		s.recent[kind] = b
	}
	b.callbacks = append(b.callbacks, callback{kind: kind})
	return &b.callbacks[len(b.callbacks)-1]
}

// batchAt returns the batch of an instant. A new one is not yet in the engine.
func (s *site) batchAt(at instant) (b *batch, isNew bool) {
	if b = s.pending[at]; b != nil {
		return b, false
	}
	if last := len(s.spare) - 1; last >= 0 {
		b, s.spare = s.spare[last], s.spare[:last]
	} else {
		b = &batch{}
	}
	b.at, s.pending[at] = at, b
	return b, true
}
