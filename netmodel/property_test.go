package netmodel_test

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// TestMain fixes rapid's seed. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// drawTopology gives a fabric in which every GPU is on two switches of a ring,
// so that one failure never cuts it, with anything else added at random.
func drawTopology(t *rapid.T) *netmodel.Topology {
	servers, size := rapid.IntRange(2, 4).Draw(t, "servers"), rapid.IntRange(1, 4).Draw(t, "GPUs per server")
	s := gpus(servers*size, size)
	count, perServer := servers*size, oneOf(t, "NVSwitches per server", 1, 0, 2)
	nvSwitch := s.add(netmodel.NVSwitch, servers*perServer)
	switches := rapid.IntRange(2, 7).Draw(t, "switches")
	first := s.add(netmodel.Switch, switches)
	usual := oneOf(t, "cable", ethernet(), cable{100 * gbps, us}, cable{800 * gbps, 300 * ns})
	for gpu := range count {
		for i := range perServer {
			s.join(gpu, nvSwitch+gpu/size*perServer+i, nvlink())
		}
		tor := rapid.IntRange(0, switches-1).Draw(t, "ToR")
		s.join(gpu, first+tor, usual)
		s.join(gpu, first+(tor+1)%switches, usual)
	}
	for i := range switches {
		s.join(first+i, first+(i+1)%switches, usual)
	}
	node := rapid.IntRange(0, len(s.Nodes)-1)
	for range rapid.IntRange(0, 4).Draw(t, "odd links") {
		if a, b := node.Draw(t, "a"), node.Draw(t, "b"); a != b {
			s.join(a, b, oneOf(t, "odd cable", usual, nvlink(), cable{25 * gbps, 3 * us}, cable{400 * gbps, 0}))
		}
	}
	return s.Topology
}

func drawConfig(t *rapid.T, topology *netmodel.Topology) netmodel.Config {
	c := netmodel.DefaultConfig()
	c.Seed = rapid.Uint64Range(0, 99).Draw(t, "seed")
	c.SendLatency = oneOf(t, "send latency", sendLatency, 0)
	c.PayloadBytes = oneOf(t, "payload", 9000, 4000)
	c.BufferBytes = oneOf[int64](t, "buffer", 32<<20, 1<<20, 200_000)
	c.ECN = map[netmodel.Rate]netmodel.ECN{400 * gbps: oneOf(t, "ECN", netmodel.ECN{MinBytes: 10_000, MaxBytes: 80_000, MaxProbability: 0.5}, c.ECN[400*gbps])}
	c.Congestion.Mode = oneOf(t, "mode", dcqcn, hpcc, pint, timely, dctcp, noControl)
	c.AckAfterBytes = oneOf[int64](t, "ACK interval", 1, 1, 1, 150_000)
	c.ChunkBytes = oneOf[int64](t, "chunk", 4000, 0, 20_000)
	for _, flag := range []*bool{
		&c.Window, &c.VariableWindow, &c.PerPairWindow, &c.Pace, &c.AcksIgnorePause, &c.RewindToChunk,
		&c.Congestion.FastReact, &c.Congestion.RatePerHop, &c.Congestion.SkipEmptyHops, &c.Congestion.ClampTarget,
	} {
		*flag = *flag != rapid.Bool().Draw(t, "flip a flag")
	}
	c.Loss = oneOf(t, "loss", 0, 0, 0.001, 0.01)
	if rapid.Bool().Draw(t, "failure") {
		link := rapid.SampledFrom(topology.Links).Draw(t, "failing link")
		c.Failures = []netmodel.Failure{{A: link.A, B: link.B, At: engine.Time(rapid.IntRange(0, 40).Draw(t, "µs"))*us + 7}}
	}
	return c
}

func drawScenario(t *rapid.T) *scenario {
	s := &scenario{topology: drawTopology(t)}
	s.config = drawConfig(t, s.topology)
	ranks := int32(s.topology.Count(netmodel.GPU))
	for range oneOf(t, "flows", 24, 8, 1) {
		to := rapid.Int32Range(0, ranks-1).Draw(t, "to")
		m := send{
			from: (to + rapid.Int32Range(1, ranks-1).Draw(t, "from")) % ranks, to: to,
			bytes: oneOf[int64](t, "bytes", 400_000, 108_000, 10_000, 1), at: oneOf(t, "at", 0, 0, 3*us, 20*us), lane: oneOf[int32](t, "lane", 0, 1, 2),
		}
		s.sends = append(s.sends, m)
	}
	if len(s.config.Failures) == 0 {
		for _, link := range s.topology.Links {
			if link.A < int(ranks) && s.topology.Nodes[link.B] == netmodel.NVSwitch && oneOf(t, "NVLS", false, false, true) {
				a, b := int32(link.A), int32(link.B)
				s.sends = append(s.sends, send{from: a, to: b, bytes: 50_000}, send{from: b, to: a, bytes: 50_000, at: us})
			}
		}
	}
	return s
}

// Without loss or a failure there is no timer, so a packet that a switch
// refuses can leave its flow unfinished. So can pauses that wait for each other.
func mayStall(s *scenario, o *outcome) bool {
	paused := 0
	for _, frame := range o.pauses {
		if paused--; frame.Pause {
			paused += 2
		}
	}
	hasTimer := s.config.Loss > 0 || len(s.config.Failures) > 0
	return !hasTimer && o.counters.Drops > 0 || paused > 2*len(s.config.Failures)
}

func TestRandomFabricsDeliverOnceOnAnyWorkers(t *testing.T) {
	var total netmodel.Counters
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		want := s.run(t)
		if len(want.running) == 0 || !mayStall(s, want) {
			s.checkComplete(t, want)
		}
		if s.config.Seed%4 == 0 { // barriers are slow under the race detector
			for _, s.workers = range []int{8, 3, 2} {
				checkSame(t, fmt.Sprint(s.workers, " workers"), s.run(t), want)
			}
		}
		// Pauses move the ends of windows, and shift LPs between workers.
		s.interval = oneOf(t, "time between pauses", 7*us+1, 333*ns)
		s.watch, s.watchEnd = func(*netmodel.Fabric, engine.Time) bool { return true }, 100*us
		checkSame(t, "pauses", s.run(t), want)
		total.ECNMarks += want.counters.ECNMarks
		total.PFCPauses += want.counters.PFCPauses
		total.Retransmits += want.counters.Retransmits
	})
	if !t.Failed() && min(total.ECNMarks, total.PFCPauses, total.Retransmits) == 0 {
		t.Errorf("the cases lack marks, pauses or retransmissions: %+v", total)
	}
}

func checkSame(t *rapid.T, what string, got, want *outcome) {
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("with %s:\n%+v\nwithout:\n%+v", what, got, want)
	}
}
