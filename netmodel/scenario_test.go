package netmodel_test

import (
	"cmp"
	"iter"
	"slices"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

const (
	ns = engine.Nanosecond
	us = engine.Microsecond
	ms = engine.Millisecond

	gbps = netmodel.Rate(1e9)

	sendLatency = 6 * us
	// endless is far beyond any test's traffic: a run that gets there would never end.
	endless = 300 * engine.Second
)

// The values of CC_MODE.
const (
	noControl = 0
	dcqcn     = 1
	hpcc      = 3
	timely    = 7
	dctcp     = 8
	pint      = 10
)

// send is a message and the time of its Send. Its index is its tag.
type send struct {
	from, to int32
	bytes    int64
	at       engine.Time
	lane     int32 // from 1; 0 leaves the choice to the hash

	connection uint32
	limit      float32
}

// scenario is a run of a fabric whose clients send at fixed times.
type scenario struct {
	topology  *netmodel.Topology
	config    netmodel.Config
	sends     []send
	workers   int
	reference bool
	fluid     bool // in place of packets, and without a watch
	// watch, if set, is called at each multiple of interval until it reports false.
	watch    func(f *netmodel.Fabric, now engine.Time) bool
	interval engine.Time
	watchEnd engine.Time // if set, the run goes on unwatched from then
	stopAt   engine.Time // if set, the run ends before the events of that time
}

func (s *scenario) hasFaults() bool {
	return s.config.Loss > 0 || len(s.config.Failures) > 0 ||
		slices.ContainsFunc(s.topology.Links, func(link netmodel.Link) bool { return link.Loss > 0 })
}

func newScenario(topology *netmodel.Topology, sends ...send) *scenario {
	return &scenario{topology: topology, config: netmodel.DefaultConfig(), sends: sends}
}

type delivery struct {
	netmodel.Message
	at engine.Time
}

// outcome holds all that a run shows of itself.
type outcome struct {
	sent      [][]engine.Time // by tag
	delivered [][]delivery    // by tag
	arrived   [][]delivery
	flows     []netmodel.FlowRecord
	pauses    []netmodel.PauseRecord
	ports     []netmodel.PortState
	running   []netmodel.FlowState
	counters  netmodel.Counters
	warnings  []string
	failure   string
	contended float64
}

// recorder is one site's client. Only one site writes each element of the outcome.
type recorder struct {
	site  netmodel.Site
	sends []send
	*outcome
}

func noteOf(tag uint64) uint32 { return ^uint32(tag) }

func (r *recorder) Wake(_ int32, tag uint64) {
	s := r.sends[tag]
	r.site.Send(netmodel.Message{From: s.from, To: s.to, Bytes: s.bytes, Tag: tag, Note: noteOf(tag), Lane: s.lane - 1, Connection: s.connection, Limit: s.limit})
}

func (r *recorder) Sent(_ int32, tag uint64) { r.sent[tag] = append(r.sent[tag], r.site.Now()) }

func (r *recorder) Delivered(m netmodel.Message) {
	r.delivered[m.Tag] = append(r.delivered[m.Tag], delivery{m, r.site.Now()})
}

func (r *recorder) Arrived(m netmodel.Message) {
	r.arrived[m.Tag] = append(r.arrived[m.Tag], delivery{m, r.site.Now()})
}

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// wired is a Fabric or a Fluid.
type wired interface {
	netmodel.Network
	netmodel.Diagnoser
	Largest() (engine.Time, int64)
	Ports() iter.Seq[netmodel.PortState]
	TakeRecords([]netmodel.FlowRecord, []netmodel.PauseRecord) ([]netmodel.FlowRecord, []netmodel.PauseRecord)
}

func (s *scenario) build(t tester) (wired, []string) {
	t.Helper()
	if s.fluid {
		f, err := netmodel.NewFluid(s.topology, s.config, netmodel.FluidOptions{Workers: s.workers, RecordFlows: true, Reference: s.reference})
		if err != nil {
			t.Fatalf("NewFluid: %v", err)
		}
		return f, nil
	}
	f, warnings, err := netmodel.NewFabric(s.topology, s.config, netmodel.FabricOptions{
		Workers: s.workers, RecordFlows: true, RecordPauses: true, Reference: s.reference, FastForward: true,
	})
	if err != nil {
		t.Fatalf("NewFabric: %v", err)
	}
	return f, warnings
}

// run runs a scenario, which need not succeed.
func (s *scenario) run(t tester) *outcome {
	t.Helper()
	f, warnings := s.build(t)
	return s.runOn(t, f, warnings)
}

func (s *scenario) runOn(t tester, f wired, warnings []string) *outcome {
	t.Helper()
	o := &outcome{sent: make([][]engine.Time, len(s.sends)), delivered: make([][]delivery, len(s.sends)), arrived: make([][]delivery, len(s.sends)), warnings: warnings}
	for site := range f.Layout().Sites {
		r := &recorder{sends: s.sends, outcome: o}
		r.site = f.Attach(site, r)
	}
	started, overran, watchAt, stopAt := false, false, engine.Never, cmp.Or(s.stopAt, engine.Never)
	if s.watch != nil {
		watchAt = s.interval
	}
	err := f.Run(engine.Never, func(next engine.Time) (engine.Time, bool) {
		if !started {
			for tag, m := range s.sends {
				f.WakeAt(m.at, m.from, uint64(tag))
			}
			started = true
			return min(watchAt, stopAt), true
		}
		for next != engine.Never && watchAt <= min(next, stopAt) {
			if !s.watch(f.(*netmodel.Fabric), watchAt) {
				return 0, false
			}
			if watchAt += s.interval; s.watchEnd > 0 && watchAt > s.watchEnd {
				watchAt = engine.Never
			}
		}
		overran = next != engine.Never && next > endless
		return min(watchAt, stopAt), !overran && next < stopAt
	})
	if overran {
		t.Fatalf("the run does not end")
	}
	if err != nil {
		o.failure = err.Error()
	}
	o.collect(f)
	return o
}

func (o *outcome) collect(f wired) {
	o.flows, o.pauses = f.TakeRecords(nil, nil)
	slices.SortFunc(o.flows, func(a, b netmodel.FlowRecord) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.SourcePort, b.SourcePort),
			cmp.Compare(a.Duration, b.Duration), cmp.Compare(a.Bytes, b.Bytes))
	})
	slices.SortStableFunc(o.pauses, func(a, b netmodel.PauseRecord) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Port, b.Port))
	})
	o.ports, o.counters = slices.Collect(f.Ports()), f.Counters()
	switch f := f.(type) {
	case *netmodel.Fabric:
		o.running = slices.Collect(f.Flows())
	case *netmodel.Fluid:
		o.contended = f.ContendedShare()
	}
}

// finish runs a scenario in which every message must arrive.
func (s *scenario) finish(t tester) *outcome {
	t.Helper()
	o := s.run(t)
	s.checkComplete(t, o)
	return o
}

// checkComplete checks that each message was sent once, and delivered once and
// whole at the instant that its sender finished.
func (s *scenario) checkComplete(t tester, o *outcome) {
	t.Helper()
	if o.failure != "" {
		t.Fatalf("the run failed: %s", o.failure)
	}
	unmatched := map[netmodel.FlowRecord]int{}
	for _, flow := range o.flows {
		unmatched[netmodel.FlowRecord{From: flow.From, To: flow.To, Bytes: flow.Bytes, Start: flow.Start, Duration: flow.Duration}]++
	}
	var bytes int64
	for tag, m := range s.sends {
		if len(o.sent[tag]) != 1 || len(o.delivered[tag]) != 1 {
			t.Fatalf("message %d, %+v: sent at %v, delivered %v; %d packets dropped", tag, m, o.sent[tag], o.delivered[tag], o.counters.Drops)
		}
		got, start := o.delivered[tag][0], m.at+s.config.SendLatency
		want := netmodel.Message{From: m.from, To: m.to, Bytes: max(m.bytes, 1), Tag: uint64(tag), Note: noteOf(uint64(tag))}
		if got.Message != want || o.sent[tag][0] < start || o.sent[tag][0] > got.at {
			t.Fatalf("message %+v, started at %d: sent at %d, delivered %+v", want, start, o.sent[tag][0], got)
		}
		if arrived := o.arrived[tag]; len(arrived) != 1 || arrived[0].Message != want || arrived[0].at < o.sent[tag][0] || arrived[0].at > got.at {
			t.Fatalf("message %+v, sent at %d and delivered at %d: arrived %+v", want, o.sent[tag][0], got.at, arrived)
		}
		flow := netmodel.FlowRecord{From: m.from, To: m.to, Bytes: want.Bytes, Start: start, Duration: got.at - start}
		if unmatched[flow]--; unmatched[flow] < 0 {
			t.Fatalf("message %d was delivered at %d, but its flow did not end then", tag, got.at)
		}
		bytes += want.Bytes
	}
	count := int64(len(s.sends))
	if c := o.counters; c.FlowsStarted != count || c.Flows != count || c.Bytes != bytes || len(o.running) != 0 {
		t.Fatalf("%d messages of %d bytes: counters %+v, still running %v", count, bytes, c, o.running)
	}
}

// took returns the duration of a message's flow.
func (s *scenario) took(o *outcome, tag int) engine.Time {
	return o.delivered[tag][0].at - s.sends[tag].at - s.config.SendLatency
}

// last returns the duration of the slowest flow.
func (o *outcome) last() engine.Time {
	return slices.MaxFunc(o.flows, func(a, b netmodel.FlowRecord) int { return cmp.Compare(a.Duration, b.Duration) }).Duration
}

// portsTo returns a node's ports that lead to a peer.
func portsTo(ports []netmodel.PortState, node, peer int32) []netmodel.PortState {
	return slices.DeleteFunc(slices.Clone(ports), func(p netmodel.PortState) bool { return p.Node != node || p.Peer != peer })
}

func (o *outcome) port(node, peer int32) netmodel.PortState { return portsTo(o.ports, node, peer)[0] }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func between[T cmp.Ordered](t *testing.T, what string, got, low, high T) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s = %v, want %v to %v", what, got, low, high)
	}
}
