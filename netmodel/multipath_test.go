package netmodel_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// twoTiers has two leaves of so many hosts, and spines from node 2*hosts+2.
func twoTiers(hosts, spines int) *netmodel.Topology {
	s, c := gpus(2*hosts, 1), cable{400 * gbps, us}
	leaf, spine := s.add(netmodel.Switch, 2), s.add(netmodel.Switch, spines)
	for gpu := range 2 * hosts {
		s.join(gpu, leaf+gpu/hosts, c)
	}
	for i := range 2 * spines {
		s.join(leaf+i/spines, spine+i%spines, c)
	}
	s.ExactRates = true
	return s.Topology
}

func (s *scenario) over(routing netmodel.Routing, transport netmodel.Transport) *scenario {
	s.config.Routing, s.config.Transport, s.config.PayloadBytes, s.config.SendLatency = routing, transport, 4096, 0
	return s
}

// across pairs the hosts of twoTiers.
func across(hosts int32, bytes int64) (sends []send) {
	for host := range hosts {
		sends = append(sends, send{from: host, to: hosts + host, bytes: bytes})
	}
	return sends
}

func TestAnExactLinkKeepsToItsRate(t *testing.T) {
	const bytes, packets = 256 * 10_000, 10_000
	for _, c := range []cable{nvlink(), ethernet()} {
		topology := server(2, 1, c)
		topology.ExactRates = true
		s := newScenario(topology, send{to: 1, bytes: bytes})
		s.config.PayloadBytes, s.config.Window = 256, false
		between(t, "the time to send", s.finish(t).sent[0][0]-sendLatency, c.tx(bytes+52*packets), c.tx(bytes+52*packets)+1)
	}
}

// The figures are htsim's, for 488 whole packets and a remainder. That overtakes
// the last whole one, which so gets an ACK of its own.
func TestOneUETFlow(t *testing.T) {
	s := newScenario(twoTiers(1, 64), send{to: 1, bytes: 2_000_000}).over(netmodel.Spray, netmodel.UET)
	o := s.finish(t)
	between(t, "its time", s.took(o, 0), 48_881-8, 48_881)
	equal(t, "its ACKs", o.counters.PacketHops/4-489, 124)
}

func TestManyPathsBeatHashCollisions(t *testing.T) {
	for _, transport := range []netmodel.Transport{netmodel.RoCE, netmodel.UET} {
		took := map[netmodel.Routing]engine.Time{}
		for _, routing := range []netmodel.Routing{netmodel.ECMP, netmodel.Spray, netmodel.REPS, netmodel.Adaptive} {
			o := newScenario(twoTiers(8, 8), across(8, 8_000_000)...).over(routing, transport).finish(t)
			took[routing] = o.last()
			equal(t, "packets out of order", o.counters.OutOfOrder > 0, routing != netmodel.ECMP || o.counters.Trims > 0)
			if transport == netmodel.RoCE {
				equal(t, "retransmits", o.counters.Retransmits, 0)
			}
		}
		// Alone, a flow takes 171 µs. Two of the eight share a spine under ECMP.
		between(t, "ECMP", took[netmodel.ECMP], 300*us, ms)
		between(t, "spraying", took[netmodel.Spray], 171*us, 230*us)
		between(t, "REPS", took[netmodel.REPS], 171*us, 230*us)
		between(t, "adaptive routing", took[netmodel.Adaptive], 171*us, 180*us)
	}
}

func TestTheHashSeedChoosesOtherPaths(t *testing.T) {
	var spines []int32
	for seed := range uint32(12) {
		s := newScenario(twoTiers(1, 4), send{to: 1, bytes: 100_000})
		s.config.HashSeed = seed
		for _, port := range s.finish(t).ports {
			if port.Node == 2 && port.SentBytes > 100_000 {
				spines = append(spines, port.Peer)
			}
		}
	}
	if slices.Sort(spines); len(spines) != 12 || len(slices.Compact(spines)) < 3 {
		t.Errorf("twelve seeds took the spines %v", spines)
	}
}

func TestAFullQueueTrimsOldAndNewPacketsAlike(t *testing.T) {
	// Two senders fill the queue with 52 packets and send 26 more each, which meet a
	// full queue. A third's one packet arrives then, and at times takes an older one's place.
	trimmed := 0
	for seed := range uint64(40) {
		s := newScenario(star(4, cable{400 * gbps, us}), append(incast(2, 78*4096), send{from: 3, bytes: 4096, at: 5800})...).over(netmodel.ECMP, netmodel.UET)
		s.config.Seed = seed
		o := s.finish(t)
		equal(t, "retransmits", o.counters.Retransmits, o.counters.Trims)
		if s.took(o, 2) > 10*us {
			trimmed++
		}
	}
	between(t, "the runs in which the late packet was trimmed", trimmed, 10, 36)
}

func TestUETRecoversFromDroppedControlPackets(t *testing.T) {
	// The headers of so many first windows do not fit even in the control queue.
	o := newScenario(star(200, cable{400 * gbps, 100 * ns}), incast(199, 80_000)...).over(netmodel.ECMP, netmodel.UET).finish(t)
	if c := o.counters; c.Drops == 0 || c.Trims <= c.Drops || c.Retransmits < c.Trims || c.PFCPauses != 0 {
		t.Errorf("got %+v, want trims, some of them dropped, and all sent again", c)
	}
}

func TestTheControlQueueHoldsTwiceTheBytesOfTheDataQueue(t *testing.T) {
	// A round trip of 407 ns gives a data queue of 159 packets of 128 bytes. All arrive at once.
	const senders, packets, headers = 900, 159, 4 * 159
	s := newScenario(star(senders+1, cable{400 * gbps, 100 * ns}), incast(senders, 64)...).over(netmodel.ECMP, netmodel.UET)
	s.config.PayloadBytes, s.stopAt = 64, 200*ns // before any is sent again
	equal(t, "drops", s.run(t).counters.Drops, senders-packets-headers)
}

func TestUETGivesUpWhenHeadersStarveTheData(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates a thousand time-outs")
	}
	topology := star(41, cable{400 * gbps, 100 * ns})
	topology.Links[0].Rate = 10 * gbps
	if o := newScenario(topology, incast(40, 50_000)...).over(netmodel.ECMP, netmodel.UET).run(t); !strings.Contains(o.failure, "lost or trimmed") {
		t.Errorf("got %q, want a flow that gives up", o.failure)
	}
}

func TestEveryRoutingOutlivesLossAndFailure(t *testing.T) {
	for _, transport := range []netmodel.Transport{netmodel.RoCE, netmodel.UET} {
		for _, routing := range []netmodel.Routing{netmodel.ECMP, netmodel.Spray, netmodel.REPS, netmodel.Adaptive} {
			s := newScenario(twoTiers(2, 2), across(2, 2_000_000)...).over(routing, transport)
			s.config.Loss, s.config.Failures = 0.002, []netmodel.Failure{{A: 4, B: 6, At: 20 * us}}
			if c := s.finish(t).counters; c.Drops == 0 || c.Retransmits == 0 {
				t.Errorf("routing %d, transport %d: %+v", routing, transport, c)
			}
		}
		s := newScenario(twoTiers(1, 1), send{to: 1, bytes: 1}).over(netmodel.Spray, transport)
		if s.config.Loss = 1; !strings.Contains(s.run(t).failure, "gave up") {
			t.Errorf("transport %d: a flow whose every packet is lost does not give up", transport)
		}
	}
}

func TestSprayedRoCEGoesBackOnlyAfterAGapHasLasted(t *testing.T) {
	// The smaller the packets, the more of them the receiver has to tell of above the gap.
	for _, payload := range []int{9000, 4096, 256} {
		// One of the two spines fails with packets on its links; the flow goes on by the other.
		s := newScenario(twoTiers(1, 2), send{to: 1, bytes: 40_000_000}).over(netmodel.Spray, netmodel.RoCE)
		s.config.PayloadBytes, s.config.Failures = payload, []netmodel.Failure{{A: 2, B: 4, At: 20 * us}}
		var resentAt engine.Time
		s.interval, s.watch = us, func(f *netmodel.Fabric, now engine.Time) bool {
			if resentAt == 0 && f.Counters().Retransmits > 0 {
				resentAt = now
			}
			return true
		}
		s.finish(t)
		between(t, fmt.Sprintf("with %d bytes to a packet, the first retransmission", payload), resentAt, 520*us, 530*us)
	}
}

func TestASharedNICHoldsItsGPUsBackWithoutMarks(t *testing.T) {
	s := newScenario(star(9, ethernet()), incast(8, 4_000_000)...)
	s.config.Window = false
	equal(t, "a switch marks", s.finish(t).counters.ECNMarks > 0, true)
	s.topology.NICs, s.topology.ExactRates = []int{9}, true
	o := s.finish(t)
	equal(t, "a NIC's marks", o.counters.ECNMarks, 0)
	between(t, "the time", o.last(), ethernet().tx(32_000_000), ethernet().tx(32_500_000))
}

func TestHPCCNeedsOnePath(t *testing.T) {
	s := newScenario(twoTiers(1, 2)).over(netmodel.Adaptive, netmodel.RoCE)
	s.config.Congestion.Mode = hpcc
	if _, _, err := netmodel.NewFabric(s.topology, s.config, netmodel.FabricOptions{}); err == nil || !strings.Contains(err.Error(), "ecmp") {
		t.Errorf("got %v, want a refusal", err)
	}
}
