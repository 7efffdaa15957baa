package netmodel_test

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// disturbance draws one of the rare meetings on which fast-forward's argument and
// that of divided ToRs rest. Freely drawn cases seldom have them.
func (c choices) disturbance() *scenario {
	at := c.midFlight("disturbance")
	s := oneOf(c, "disturbance",
		c.newcomer, c.recovery, c.rareMarks, c.crowdBesideAQueue, c.unevenTurns, c.lostRoute, c.longLink, c.lateRepair, c.crowdedToR, c.controlledIncast)(at)
	s.config.Seed = uint64(c.between("seed", 0, 99))
	return s
}

const longFlow = 9_000_000 // 180 µs on Ethernet

// newcomer joins a flow that has been skipped, sooner than a window would end, or
// while it is still waiting when the flow is first looked at.
func (c choices) newcomer(at engine.Time) *scenario {
	topology := oneOf(c, "fabric", server(3, 1, cable{600 * gbps, 25 * ns}), star(3, ethernet()))
	s := newScenario(topology, send{to: 1, bytes: longFlow}, send{from: 2, to: 1, bytes: 500_000, at: oneOf(c, "soon", at, 3*us)})
	s.config.SendLatency = oneOf(c, "send latency", sendLatency, 300*ns, 0, 100*ns, 40*us)
	return s
}

// recovery leaves a flow paced, and steady between the timers that raise its rate.
func (c choices) recovery(engine.Time) *scenario {
	s := newScenario(star(3, ethernet()), send{to: 1, bytes: longFlow}, send{from: 2, to: 1, bytes: 150_000})
	s.config.ECN = map[netmodel.Rate]netmodel.ECN{400 * gbps: {MinBytes: 10_000, MaxBytes: 20_000, MaxProbability: 1}}
	s.config.Congestion.RecoveryInterval = oneOf(c, "recovery", 15*us, 60*us)
	s.config.VariableWindow = c.sometimes("variable window")
	return s
}

// rareMarks holds a steady queue at which every packet costs a draw, and few a mark.
func (c choices) rareMarks(engine.Time) *scenario {
	s := newScenario(star(3, ethernet()), incast(2, longFlow)...)
	s.config.ECN = map[netmodel.Rate]netmodel.ECN{400 * gbps: {MinBytes: 10_000, MaxBytes: 10_000_000, MaxProbability: oneOf(c, "chance", 0.1, 0.3)}}
	return s
}

// crowdBesideAQueue fills a buffer until PFC reaches two flows that share only that with the crowd.
func (c choices) crowdBesideAQueue(at engine.Time) *scenario {
	s := newScenario(star(14, ethernet()), send{from: 11, to: 13, bytes: longFlow}, send{from: 12, to: 13, bytes: longFlow}, send{from: 11, to: 13, bytes: longFlow})
	s.config.BufferBytes, s.config.ECN = 3_900_000, map[netmodel.Rate]netmodel.ECN{400 * gbps: {MinBytes: 1 << 30, MaxBytes: 1 << 31}}
	if c.sometimes("slowly") { // each of its queues grows by a packet in 4 µs, from the start
		for i := range int32(20) {
			from := i % 5 * 2
			s.topology.Links[from+1].Rate = 380 * gbps
			s.sends = append(s.sends, send{from: from, to: from + 1, bytes: longFlow / 2})
		}
		return s
	}
	for i := range int32(20) {
		s.sends = append(s.sends, send{from: 1 + i%10, bytes: 400_000, at: at})
	}
	return s
}

// unevenTurns gives one port flows whose paths differ in rate and length.
func (c choices) unevenTurns(at engine.Time) *scenario {
	s := gpus(4, 1)
	centre := s.add(netmodel.Switch, 1)
	for gpu := range 4 {
		s.join(gpu, centre, c.cable())
	}
	return newScenario(s.Topology, send{to: 1, bytes: longFlow}, send{to: 2, bytes: longFlow / 2}, send{to: 3, bytes: longFlow / 3, at: at / 8})
}

// lostRoute ends the run while a flow is being skipped, and is about to be joined.
func (c choices) lostRoute(at engine.Time) *scenario {
	topology := star(2, ethernet())
	topology.Nodes = append([]netmodel.NodeKind{netmodel.GPU}, topology.Nodes...)
	for i := range topology.Links {
		topology.Links[i].B++
	}
	return newScenario(topology, send{to: 1, bytes: longFlow}, send{from: 2, to: 1, bytes: 1, at: at},
		send{from: 1, bytes: 50_000, at: at + oneOf(c, "later", us, 0, 30*us)})
}

// longLink keeps packets with the engine, where no snapshot sees them.
func (c choices) longLink(engine.Time) *scenario {
	return newScenario(chain(2, 1, cable{25 * gbps, oneOf(c, "delay", 33*us, 40*us)}), send{to: 1, bytes: longFlow})
}

// lateRepair loses packets of long flows to a failure, which another ToR makes good.
func (c choices) lateRepair(at engine.Time) *scenario {
	s := newScenario(dualToR(), send{to: 1, bytes: longFlow}, send{to: 1, bytes: longFlow}, send{from: 1, bytes: longFlow})
	s.config.Failures = []netmodel.Failure{{A: c.between("GPU", 0, 1), B: c.between("ToR", 2, 3), At: at}}
	return s
}

// controlledIncast has a controller move the rates, and so the pacing, with every ACK.
func (c choices) controlledIncast(at engine.Time) *scenario {
	s := newScenario(star(4, ethernet()), append(incast(3, 1_000_000), send{to: 1, bytes: 500_000, at: at / 4})...)
	s.config.Congestion.Mode, s.config.SendLatency = oneOf(c, "mode", hpcc, pint), oneOf(c, "send latency", sendLatency, 100*ns)
	return s
}

// crowdedToR takes a ToR that has been divided to PFC, through its buffer or a spine's.
func (c choices) crowdedToR(at engine.Time) *scenario {
	const perToR = 6
	s := gpus(2*perToR, 1)
	tor, spine := s.add(netmodel.Switch, 2), s.add(netmodel.Switch, 1)
	for gpu := range 2 * perToR {
		s.join(gpu, tor+gpu/perToR, ethernet())
	}
	s.join(tor, spine, ethernet())
	s.join(tor+1, spine, oneOf(c, "downlink", ethernet(), cable{100 * gbps, 500 * ns}))
	crowded := newScenario(s.Topology)
	crowded.config.BufferBytes, crowded.config.Window, crowded.config.Congestion.Mode = 5<<20, false, noControl
	to := oneOf[int32](c, "to", 0, perToR)
	for from := range int32(c.between("senders", 1, perToR-1)) {
		crowded.sends = append(crowded.sends, send{from: from + 1, to: to, bytes: 2_000_000, at: at / 16})
	}
	return crowded
}
