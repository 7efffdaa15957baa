package netmodel_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
)

func (s *scenario) asFlows() *scenario {
	flows := *s
	flows.fluid = true
	return &flows
}

// threeTiers has two pods of two leaves, each with two GPUs, and two cores for each of a
// pod's two switches.
func threeTiers(uplink cable) *netmodel.Topology {
	s := gpus(8, 1)
	leaf, pod, core := s.add(netmodel.Switch, 4), s.add(netmodel.Switch, 4), s.add(netmodel.Switch, 4)
	for i := range 8 {
		s.join(i, leaf+i/2, ethernet())
		s.join(leaf+i/2, pod+i/4*2+i%2, ethernet())
		s.join(pod+i/2, core+i%4, uplink)
	}
	return s.Topology
}

func TestALoneFlowTakesAsLongAsItsPackets(t *testing.T) {
	for name, c := range map[string]struct {
		topology *netmodel.Topology
		to       int32
	}{
		"NVLink": {rails(), 1}, "an NVSwitch": {rails(), 16}, "a ToR": {rails(), 8}, "a spine": {rails(), 9},
		"four NVSwitches": {server(2, 4, nvlink()), 1}, "a core": {threeTiers(ethernet()), 7}, "a long chain": {chain(2, 9, ethernet()), 1},
	} {
		for _, bytes := range []int64{1, 700, 9000, 9001, 50_000, 1_000_000} {
			for _, latency := range []engine.Time{sendLatency, 0} {
				s := newScenario(c.topology, send{to: c.to, bytes: bytes})
				s.config.SendLatency = latency
				want, got := s.finish(t).flows[0], s.asFlows().finish(t).flows[0]
				if late := got.Duration - want.Duration; late >= 0 && late <= 1 { // no flow takes no time
					got.Duration = want.Duration
				}
				equal(t, name, got, want)
			}
		}
	}
}

func TestFlowsComeCloseToPackets(t *testing.T) {
	const bytes = 20_000_000
	ring := []send{{from: 0, to: 1, bytes: bytes}, {from: 1, to: 2, bytes: bytes}, {from: 2, to: 0, bytes: bytes}}
	slowSpine := twoTiers(4, 4)
	slowSpine.Links[8].Rate /= 4
	for name, c := range map[string]struct {
		*scenario
		change    func(*scenario)
		tolerance float64
	}{
		"one NIC for two flows":        {newScenario(star(3, ethernet()), ring[0], send{to: 2, bytes: bytes / 2}), nil, 0.002},
		"small packets and their ACKs": {newScenario(star(3, ethernet()), ring...), func(s *scenario) { s.config.PayloadBytes = 1000 }, 0.002},
		"a pair's own window": {newScenario(chain(2, 3, cable{400 * gbps, 10 * ns}), ring[0]), func(s *scenario) {
			s.config.PerPairWindow, s.config.PayloadBytes = true, 200
		}, 0.002},
		"exact rates":    {newScenario(twoTiers(1, 1), ring[0]), func(s *scenario) { s.config.PayloadBytes = 300 }, 0.002},
		"Ultra Ethernet": {newScenario(twoTiers(4, 2), across(4, bytes)...).over(netmodel.Adaptive, netmodel.UET), nil, 0.05},
		"its window on short cables": {newScenario(star(2, cable{400 * gbps, 50 * ns}), ring[0]).over(netmodel.ECMP, netmodel.UET), func(s *scenario) {
			s.config.PayloadBytes = 4096
		}, 0.01},
		"adaptive routing round a slow spine": {newScenario(slowSpine, across(4, bytes)...).over(netmodel.Adaptive, netmodel.RoCE), func(s *scenario) {
			s.config.Congestion.Mode = noControl
		}, 0.05},
		"spraying over a slow spine": {newScenario(slowSpine, across(4, bytes)...).over(netmodel.Spray, netmodel.RoCE), func(s *scenario) {
			s.config.Congestion.Mode = noControl
		}, 0.2},
	} {
		if c.change != nil {
			c.change(c.scenario)
		}
		want := float64(c.finish(t).last())
		between(t, name, float64(c.asFlows().finish(t).last())/want, 1-c.tolerance, 1+c.tolerance)
	}
}

func TestAWindowWaitsForAcksOnlyWhileDataComesBack(t *testing.T) {
	s := newScenario(server(2, 1, nvlink()), send{to: 1, bytes: 9_000_000}, send{from: 1, bytes: 65_536})
	between(t, "the time against packets", float64(s.asFlows().finish(t).last())/float64(s.finish(t).last()), 0.99, 1.01)
}

func TestStripesThatMeetCountOnceOnTheirLink(t *testing.T) {
	topology := server(2, 1, nvlink())
	topology.Links = append(topology.Links, topology.Links[0])
	s := newScenario(topology, send{to: 1, bytes: 9_000_000})
	between(t, "the time against packets", float64(s.asFlows().finish(t).last())/float64(s.finish(t).last()), 0.99, 1.01)
}

func TestFlowsTakeTheirPacketsPaths(t *testing.T) {
	s := newScenario(threeTiers(ethernet()), across(4, 900_000)...)
	for s.config.HashSeed = range 8 {
		packets, flows := s.finish(t), s.asFlows().finish(t)
		for i, want := range packets.ports {
			if got := flows.ports[i]; got.SentBytes/905_200 != want.SentBytes/905_200 || got.SentBytes%905_200 != 0 {
				t.Fatalf("hash seed %d: %+v, want the data of %+v", s.config.HashSeed, got, want)
			}
		}
	}
}

// A sender's memo may ignore the hash only where the cables of a trunk are alike.
func TestAFlowOverAnUnevenTrunkHasItsOwnCablesDelay(t *testing.T) {
	var sends []send
	for round := range engine.Time(20) {
		sends = append(sends, send{to: 2, bytes: 5000, at: round * 100 * us})
	}
	s := newScenario(twoTiers(2, 2), sends...).over(netmodel.Adaptive, netmodel.RoCE).asFlows()
	s.topology.Links[len(s.topology.Links)-1].Delay *= 3
	got := s.finish(t)
	s.reference = true
	equal(t, "the difference", firstDifference("", reflect.ValueOf(got), reflect.ValueOf(s.finish(t))), "")
}

func TestOnlyASwitchsPortCountsAsContention(t *testing.T) {
	share := func(sends ...send) float64 {
		return newScenario(star(5, ethernet()), sends...).asFlows().finish(t).contended
	}
	equal(t, "two flows from one NIC", share(send{to: 1, bytes: 1e6}, send{to: 1, bytes: 1e6}), 0)
	equal(t, "an incast beside a lone flow", share(append(incast(2, 3e6), send{from: 3, to: 4, bytes: 2e6})...), 0.75)
}

func TestAFailureMovesFlowsWithWhatTheyHaveLeft(t *testing.T) {
	// Two flows have two spines for 100 µs, and then one.
	s := newScenario(twoTiers(2, 2), across(2, 2500*4096)...).over(netmodel.Adaptive, netmodel.RoCE).asFlows()
	alone := s.finish(t)
	s.config.Failures = []netmodel.Failure{{A: 4, B: 6, At: 100 * us}}
	o, sending := s.finish(t), engine.Time(2500*4148/50)
	between(t, "the delay", o.last()-alone.last(), sending-100*us-2, sending-100*us+2)
	between(t, "the bytes on the link that failed", o.port(4, 6).SentBytes, 4_999_990, 5_000_010)
	between(t, "the bytes on the other", o.port(4, 7).SentBytes, 5000*4148-5_000_010, 5000*4148-4_999_990)

	s.config.Failures = append(s.config.Failures, netmodel.Failure{A: 4, B: 7, At: 150 * us})
	if failure := s.run(t).failure; !strings.Contains(failure, "node 0 has no route to node 2") {
		t.Errorf("without a spine: %q", failure)
	}

	s = newScenario(rails(), send{to: 1, bytes: 36_000_000}).asFlows()
	s.config.Failures = []netmodel.Failure{{A: 0, B: 16, At: sendLatency + 50*us}}
	between(t, "half by NVLink and half by the network", s.finish(t).last(), 412*us, 420*us)
}

func TestAFlowIsCutOffOnTimeWithoutASendLatency(t *testing.T) {
	for at, want := range map[engine.Time]string{0: "at 2000 ns", 10 * us: "at 10000 ns"} {
		s := newScenario(star(2, ethernet()), send{to: 1, bytes: 9_000_000, at: 2 * us}).asFlows()
		s.config.SendLatency, s.config.Failures = 0, []netmodel.Failure{{A: 1, B: 2, At: at}}
		if failure := s.run(t).failure; !strings.Contains(failure, want) {
			t.Errorf("%q, want it %s", failure, want)
		}
	}
}

func TestFlowsAreTheSameOnAnyWorkersAndInTheReferenceMode(t *testing.T) {
	var replayed int64
	var contended, failed, rerouted bool
	seeded.Check(t, 1000, func(t *rapid.T) {
		c := choices{t}
		e := c.experiment()
		if e.job == nil && c.sometimes("three tiers") {
			e.scenario = c.scenario(threeTiers(c.cable()))
		}
		e.fluid, e.replayed, e.scenario.stopAt = true, &replayed, e.stopAt
		run := func() findings {
			if e.job == nil {
				return findings{outcome: e.scenario.run(t)}
			}
			found, _ := e.runJob(t)
			return found
		}
		e.reference = true
		want := run()
		e.reference = false
		for _, e.workers = range []int{1, oneOf(c, "workers", 2, 8, 3)} {
			if difference := firstDifference("", reflect.ValueOf(run()), reflect.ValueOf(want)); difference != "" {
				t.Fatalf("on %d workers, %s", e.workers, difference)
			}
		}
		if e.job == nil && want.failure == "" && e.stopAt == 10*ms && want.counters.Flows == int64(len(e.sends)) {
			e.checkComplete(t, want.outcome)
			rerouted = rerouted || slices.ContainsFunc(want.flows, func(f netmodel.FlowRecord) bool {
				return len(e.config.Failures) > 0 && f.Start < e.config.Failures[0].At && e.config.Failures[0].At < f.Start+f.Duration/2
			})
		}
		contended, failed = contended || want.contended > 0, failed || strings.Contains(want.failure, "no route")
	})
	if !t.Failed() && (replayed == 0 || !contended || !failed || !rerouted) {
		t.Errorf("%d replays; contention: %t; a flow without a route: %t; a failure in mid-flight: %t", replayed, contended, failed, rerouted)
	}
}

// Regions part once they are idle and have had enough flows, and then join again.
func TestFlowsAreTheSameWhenRegionsPart(t *testing.T) {
	var sends []send
	for round := range engine.Time(1500) {
		for _, s := range across(4, 50_000+int64(round%3)*9000) {
			s.at = round * 40 * us
			sends = append(sends, s)
		}
	}
	s := newScenario(threeTiers(ethernet()), sends...).asFlows()
	s.workers = 2
	got := s.finish(t)
	s.reference = true
	equal(t, "the difference", firstDifference("", reflect.ValueOf(got), reflect.ValueOf(s.finish(t))), "")
}
