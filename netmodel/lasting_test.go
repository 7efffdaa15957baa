package netmodel_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
	"github.com/weftsim/weft/netmodel/internal/fabric"
)

// lastingScenario gives messages connections and limits, and has others follow them on
// those connections: at once, soon after their end, or much later.
func (c choices) lastingScenario() *scenario {
	s := oneOf(c, "messages", func() *scenario { return c.scenario(c.topology()) }, c.longFlows, c.disturbance)()
	s.config.Lasting = true
	for i := range s.sends {
		s.sends[i].connection, s.sends[i].limit = oneOf[uint32](c, "connection", 1, 2, 0), oneOf[float32](c, "limit", 0, 23.7, 300, 0)
	}
	for _, m := range s.sends[:min(len(s.sends), 6)] {
		for range c.between("followers", 0, 3) {
			m.at, m.bytes = m.at+oneOf(c, "later", 10*us, 60*us, 400*us, 0), oneOf[int64](c, "bytes", 300_000, 1, 9001, 1_500_000)
			m.limit = oneOf(c, "limit", m.limit, 0, 5)
			s.sends = append(s.sends, m)
		}
	}
	return s
}

func TestLastingConnectionsAndLimitsGiveTheReferenceResult(t *testing.T) {
	seen := map[string]bool{}
	seeded.Check(t, 150, func(t *rapid.T) {
		c := choices{t}
		e := experiment{scenario: c.lastingScenario(), stopAt: oneOf(c, "stop", endless, endless, c.midFlight("stop"))}
		e.reference, e.interval = true, oneOf(c, "samples", ms, 47*us+1)
		want, _ := e.run(t)
		e.reference, e.workers = false, oneOf(c, "workers", 1, 2, 8)
		got, f := e.run(t)
		if difference := firstDifference("", reflect.ValueOf(got), reflect.ValueOf(want)); difference != "" {
			t.Fatal(difference)
		}
		if isDeadlock := want.counters.PFCPauses > 0 && len(want.running) > 0; e.stopAt == endless && want.failure == "" && !isDeadlock {
			e.checkComplete(t, want.outcome)
		}
		for what, happened := range map[string]bool{
			"a skip": fabric.ShortCuts(f)["fast-forward"], "marks": want.counters.ECNMarks > 0, "retransmissions": want.counters.Retransmits > 0, "trims": want.counters.Trims > 0,
		} {
			seen[what] = seen[what] || happened
		}
	})
	for what, happened := range seen {
		if !happened {
			t.Errorf("no case had %s", what)
		}
	}
}

func TestAMessageKeepsToItsLimitAtBothFidelities(t *testing.T) {
	for _, m := range []send{{bytes: 100, limit: 0.001}, {bytes: 9001, limit: 0.1}, {bytes: 5_000_000, limit: 20.3}, {bytes: 5_000_000, limit: 311}} {
		for _, fluid := range []bool{false, true} {
			// The other message sleeps for far longer between its packets.
			m.to = 1
			s := newScenario(server(3, 1, nvlink()), send{to: 2, bytes: 20_000, limit: 0.001}, m)
			s.config.Lasting, s.topology.ExactRates, s.fluid = true, true, fluid
			want := float64(m.bytes) / float64(m.limit)
			if got := float64(s.run(t).sent[1][0] - sendLatency); math.Abs(got/want-1) > 0.005 {
				t.Errorf("%+v as a fluid: %t: sent after %.0f ns, want %.0f", m, fluid, got, want)
			}
		}
	}
}

func TestASlowMessageDoesNotTimeOutOnUltraEthernet(t *testing.T) {
	for _, limit := range []float32{0.0001, 0.01, 0.1, 0.3, 1, 3} {
		m := send{to: 1, bytes: 100_000, limit: limit}
		s := newScenario(star(2, ethernet()), m)
		s.config.Lasting, s.config.Transport = true, netmodel.UET
		o, want := s.run(t), float64(m.bytes)/float64(limit)
		if got := float64(o.sent[0][0] - sendLatency); o.counters.Retransmits > 0 || math.Abs(got/want-1) > 0.005 {
			t.Errorf("at %v GB/s: sent after %.0f ns with %d retransmissions, want %.0f with none", limit, got, o.counters.Retransmits, want)
		}
	}
}

func TestAConnectionKeepsItsPortAndItsRate(t *testing.T) {
	const later = 2 * ms
	// An incast cuts the rate, which then recovers too slowly to matter.
	run := func(connection uint32, change func(*netmodel.Config)) (ports []uint16, took engine.Time) {
		s := newScenario(star(12, ethernet()), send{to: 1, bytes: 100_000, at: later, connection: connection}, send{to: 1, bytes: 1_000_000, connection: 7})
		for from := range int32(10) {
			s.sends = append(s.sends, send{from: from + 2, to: 1, bytes: 1_500_000})
		}
		s.config.Lasting, s.config.Congestion.RecoveryInterval, s.config.Congestion.MinRate = true, 10*ms, 40*gbps
		s.config.ECN = map[netmodel.Rate]netmodel.ECN{400 * gbps: {MinBytes: 30_000, MaxBytes: 60_000, MaxProbability: 1}}
		change(&s.config)
		for _, flow := range s.run(t).flows {
			if flow.From == 0 {
				ports, took = append(ports, flow.SourcePort), flow.Duration
			}
		}
		return ports, took
	}
	for name, change := range map[string]func(*netmodel.Config){
		"ecmp":  func(*netmodel.Config) {},
		"spray": func(c *netmodel.Config) { c.Routing = netmodel.Spray },
		"uet":   func(c *netmodel.Config) { c.Transport = netmodel.UET },
	} {
		ports, kept := run(7, change)
		if _, fresh := run(8, change); 4*kept < 5*fresh {
			t.Errorf("%s: a message takes %d ns on a connection that was congested, and %d on a new one", name, kept, fresh)
		}
		if name == "ecmp" && !slices.Equal(ports, []uint16{10006, 10006}) {
			t.Errorf("got the source ports %v, want one for both messages", ports)
		}
	}
	_, recovered := run(7, func(c *netmodel.Config) { c.Congestion.RecoveryInterval, c.Congestion.HyperIncrease = 50*us, 40*gbps })
	if _, fresh := run(8, func(*netmodel.Config) {}); recovered != fresh {
		t.Errorf("a connection that has had time to recover takes %d ns, and a new one %d", recovered, fresh)
	}
}
