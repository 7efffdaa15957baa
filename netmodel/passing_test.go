package netmodel_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
)

// atBothFidelities gives a test a copy of a scenario for each.
func atBothFidelities(t *testing.T, s *scenario, test func(*testing.T, *scenario)) {
	t.Helper()
	t.Run("flows", func(t *testing.T) { test(t, s.asFlows()) })
	t.Run("packets", func(t *testing.T) { test(t, new(*s)) })
}

// In twoTiers(2, 2) the leaves are 4 and 5, and the spines 6 and 7.
const leafOfSenders, firstSpine, secondSpine = 4, 6, 7

func TestALinkThatIsAlwaysSlowIsALinkOfThatRate(t *testing.T) {
	atBothFidelities(t, newScenario(twoTiers(2, 1), across(2, 3_000_000)...), func(t *testing.T, s *scenario) {
		healthy := s.finish(t).last()
		s.config.Failures = []netmodel.Failure{{A: firstSpine, B: leafOfSenders, Factor: 0.5}}
		got := s.finish(t)
		s.topology, s.config.Failures = twoTiers(2, 1), nil
		s.topology.Links[slices.IndexFunc(s.topology.Links, func(l netmodel.Link) bool { return l.A == leafOfSenders && l.B == firstSpine })].Rate /= 2
		equal(t, "the difference", firstDifference("", reflect.ValueOf(got), reflect.ValueOf(s.finish(t))), "")
		between(t, "the time", got.last(), healthy*18/10, healthy*3)
	})
}

func TestASlowSpellCostsWhatTheLinkDidNotCarry(t *testing.T) {
	for _, link := range [][2]int{{0, 2}, {1, 2}} { // a NIC's port, and a switch's
		atBothFidelities(t, newScenario(star(2, ethernet()), send{to: 1, bytes: 20_000_000}), func(t *testing.T, s *scenario) {
			healthy := s.finish(t)
			s.config.Failures = []netmodel.Failure{
				{A: link[0], B: link[1], At: 100 * us, Until: 200 * us, Factor: 0.5}, {A: link[0], B: link[1], At: 160 * us, Until: 240 * us, Factor: 0.5},
			}
			got := s.finish(t)
			between(t, "the delay", got.last()-healthy.last(), 78*us, 81*us) // 60/2 + 40*3/4 + 40/2
			equal(t, "drops", got.counters.Drops, 0)
			between(t, "the deepest queue", got.port(2, 1).PeakQueueBytes, 0, 130_000) // a window
		})
	}
}

func TestFaultsThatAreOverBeforeAnyTrafficChangeNothing(t *testing.T) {
	seeded.Check(t, 60, func(t *rapid.T) {
		c := choices{t}
		s := c.scenario(c.topology())
		for i := range s.sends {
			s.sends[i].at += 2 * ms
		}
		s.fluid, s.config.Failures, s.stopAt = c.sometimes("flows"), nil, 10*ms
		want := s.run(t)
		s.config.Failures, s.config.RerouteDelay = c.passingFaults(s.topology), oneOf(c, "reroute delay", 0, 20*us)
		if difference := firstDifference("", reflect.ValueOf(s.run(t)), reflect.ValueOf(want)); difference != "" {
			t.Fatal(difference)
		}
	})
}

func TestEveryFlowOutlivesFaultsThatPass(t *testing.T) {
	seeded.Check(t, 100, func(t *rapid.T) {
		c := choices{t}
		s := c.scenario(c.leafSpine())
		s.fluid, s.config.Loss = oneOf(c, "flows", false, true), 0
		s.config.Failures, s.config.RerouteDelay = c.passingFaults(s.topology), oneOf(c, "reroute delay", 0, 20*us)
		s.checkComplete(t, s.run(t))
	})
}

// The longer outage outlasts all the tries of either transport.
func TestAFlowWithoutARouteWaitsForItsLink(t *testing.T) {
	for _, transport := range []netmodel.Transport{netmodel.RoCE, netmodel.UET} {
		for _, back := range []engine.Time{3 * ms, 60 * engine.Second} {
			for _, delay := range []engine.Time{0, 2 * back} {
				atBothFidelities(t, newScenario(twoTiers(2, 1), send{to: 2, bytes: 5_000_000}).over(netmodel.ECMP, transport), func(t *testing.T, s *scenario) {
					healthy := s.finish(t).last()
					for down, sent := range map[engine.Time]engine.Time{0: 0, 50 * us: 50 * us} {
						s.config.Failures, s.config.RerouteDelay = []netmodel.Failure{{A: leafOfSenders, B: firstSpine, At: down, Until: back}}, delay
						what, flow, slack := fmt.Sprint(transport, back, delay, down), s.finish(t).flows[0], 30*us
						if delay > 0 && !s.fluid { // it has a route, so it keeps to its own timer
							slack = 1100 * ms
						}
						equal(t, what+": the start", flow.Start, 0)
						between(t, what+": the end", flow.Start+flow.Duration, back+healthy-sent-10*us, back+healthy-sent+slack)
					}
				})
			}
		}
	}
}

// A packet takes 8 ms on the slow link, and Ultra Ethernet would give up on a dead one after 74 ms.
func TestAFlowOutlastsASpellInWhichItGetsNothingThrough(t *testing.T) {
	s := newScenario(twoTiers(2, 1), send{to: 2, bytes: 16_000_000}).over(netmodel.Spray, netmodel.UET)
	s.config.Failures = []netmodel.Failure{{A: leafOfSenders, B: firstSpine, At: 10 * us, Until: engine.Second, Factor: 1e-5}}
	between(t, "the end", s.finish(t).last(), engine.Second, engine.Second+50*ms)
}

func TestAFlowThatIsStillCutOffAfterTheLastReturnFails(t *testing.T) {
	atBothFidelities(t, newScenario(star(3, ethernet()), send{to: 1, bytes: 5_000_000}), func(t *testing.T, s *scenario) {
		for _, at := range []engine.Time{0, 20 * us} {
			s.config.Failures = []netmodel.Failure{{A: 1, B: 3, At: at}, {A: 2, B: 3, Until: 5 * ms}}
			checkFailure(t, s.run(t), "at 5000000 ns node 0 has no route to node 1")
		}
	})
}

func TestRoutesFollowALinkAfterTheDelay(t *testing.T) {
	atBothFidelities(t, newScenario(twoTiers(2, 2), send{to: 2, bytes: 10_000_000}), func(t *testing.T, s *scenario) {
		healthy, used, other := s.finish(t), int32(firstSpine), int32(secondSpine)
		if healthy.port(leafOfSenders, used).SentBytes < 10_000_000 {
			used, other = other, used
		}
		s.config.Failures, s.config.RerouteDelay = []netmodel.Failure{{A: leafOfSenders, B: int(used), At: 100 * us}}, 2900*us
		// Packets try again 1, 3 and 7 ms after their last progress.
		between(t, "the delay", s.finish(t).last()-healthy.last(), 2900*us, map[bool]engine.Time{true: 2901 * us, false: 3020 * us}[s.fluid])

		s.config.Failures[0].Until = 900 * us
		flap := s.finish(t)
		between(t, "the delay of a flap that the routes miss", flap.last()-healthy.last(), 800*us, 1020*us)
		between(t, "the data on the other spine", flap.port(leafOfSenders, other).SentBytes, 0, 0)
	})
}

func TestAFlowReturnsToItsNVLink(t *testing.T) {
	s := newScenario(rails(), send{to: 1, bytes: 36_000_000}).asFlows()
	healthy := s.finish(t).last()
	s.config.Failures = []netmodel.Failure{{A: 0, B: 16, At: 20 * us, Until: 92 * us}}
	between(t, "the delay", s.finish(t).last()-healthy, 62*us, 65*us) // the network carries 10 µs' worth, and a move takes 2
}

// The sender forgets a pause while its link is down, and the switch still has its packets.
func TestALinkThatComesBackIsPausedAgain(t *testing.T) {
	topology := star(2, ethernet())
	topology.Links[1].Rate = gbps
	s := newScenario(topology, send{to: 1, bytes: 2_000_000})
	s.config.Window, s.config.Congestion.Mode, s.config.BufferBytes = false, noControl, 1<<20
	healthy := s.finish(t).port(2, 1).PeakQueueBytes
	s.config.Failures, s.config.RerouteDelay = []netmodel.Failure{{A: 0, B: 2, At: 20 * us, Until: 21 * us}}, ms
	between(t, "the deepest queue", s.finish(t).port(2, 1).PeakQueueBytes, healthy, healthy+70_000)
}

// Only short cuts trust rank 0's one link, and it must wait like any other.
func TestAFlowThatNeverHadARouteFailsAtTheSameTimeInBothModes(t *testing.T) {
	topology := server(2, 1, nvlink())
	topology.Nodes = slices.Insert(topology.Nodes, 2, netmodel.GPU, netmodel.GPU)
	topology.Links[0].B, topology.Links[1].B = 4, 4
	topology.Links = append(topology.Links, netmodel.Link{A: 2, B: 3, Rate: gbps, Delay: us})
	s := newScenario(topology, send{to: 2, bytes: 1})
	s.config.Failures = []netmodel.Failure{{A: 2, B: 3, Until: ms}}
	for _, s.reference = range []bool{false, true} {
		checkFailure(t, s.run(t), "at 1000000 ns node 0 has no route to node 2")
	}
}
