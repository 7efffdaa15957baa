package sim_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/internal/sim"
)

func asFlows(s *sim.Settings) { s.Fidelity = report.FlowFidelity }

func TestRandomFlowRunsGiveTheSameFilesHoweverTheyAreRun(t *testing.T) {
	seen := coverage{}
	seeded.Check(t, 100, func(t *rapid.T) {
		r := randomCluster(t)
		r.addTrouble(t)
		r.settings.Routing = pick(t, "routing", "ecmp", "ecmp", "spray", "adaptive")
		r.config += "CC_MODE 1\n" // as HPCC needs ECMP
		if r.gpus > r.perServer && !strings.Contains(r.workload, "BROADCAST") && sometimes(t, "classic") {
			r.system = fmt.Sprintf(classicSystem, pick(t, "splits", 1, 2), pick(t, "all-reduce", "ring", "direct", "halvingDoubling", "doubleBinaryTree"))
		}
		asFlows(&r.settings)
		r.settings.Trace = true
		want := r.attempt(t)
		r.with(func(s *sim.Settings) { s.Workers = pick(t, "workers", 2, 3, 8) }).attempt(t).wantSame(t, want, "more workers")
		r.with(func(s *sim.Settings) { s.Replay = false }).attempt(t).wantSame(t, want, "no replay")
		r.with(func(s *sim.Settings) { s.Reference = true }).attempt(t).wantSame(t, want, "no short cuts")

		s, stopped := want.Summary, errors.Is(want.err, collectives.ErrStopped)
		cut := r.settings.Failures != nil && strings.Contains(fmt.Sprint(want.err), "has no route")
		if want.err != nil && !stopped && !cut {
			t.Fatal(want.err)
		} else if want.err == nil && r.system == "" {
			r.checkBytes(t, want, seen)
		}
		for what, happened := range map[string]bool{
			"a stop": stopped, "a cut": cut, "a failure": r.settings.Failures != nil && s.Complete, "a system file": r.system != "",
			"contention": *s.ContendedShare > 0, "a replay": want.Execution.Replay.Collectives > 0, "pipeline traffic": r.pipelineBytes > 0,
		} {
			seen.note(what, happened)
		}
	})
	seen.want(t, "a stop", "a cut", "a failure", "a system file", "contention", "a replay", "pipeline traffic", "ring", "direct", "tree", "nvls", "PXN")
}

// Where nothing queues, each setting must move flows as it moves packets.
func TestFlowsHeedWhatPacketsHeed(t *testing.T) {
	base := newScenario("--ro -g 16 -gps 2", transformer("2", "20000 ALLREDUCE 4000000 0 NONE 0 0 ALLREDUCE 16000000"))
	on := func(topology string) scenario { return newScenario("--ro -g 16 -gps 2 "+topology, base.workload) }
	classic := base
	classic.system = fmt.Sprintf(classicSystem, 1, "ring")
	usual := base.with(asFlows).finish(t).Summary.Finish
	for name, s := range map[string]scenario{
		"slow links":       on("-bw 100Gbps"),
		"a slow rank":      base.with(func(s *sim.Settings) { s.SlowRanks = map[int]float64{5: 9} }),
		"the send latency": base.with(func(s *sim.Settings) { s.SendLatency = 20_000 }),
		"the payload":      base.configured("PACKET_PAYLOAD_SIZE 2000"),
		"a system file":    classic,
	} {
		packets, flows := s.finish(t).Summary, s.with(asFlows).finish(t).Summary
		if flows.Finish == usual || math.Abs(float64(flows.Finish)/float64(packets.Finish)-1) > 0.03 || flows.Flows != packets.Flows {
			t.Errorf("%s: %d flows take %d ns, against %d without it; as packets, %d take %d ns", name, flows.Flows, flows.Finish, usual, packets.Flows, packets.Finish)
		}
	}
}

func TestTheEstimateKnowsThatACrowdOfFlowsIsSlow(t *testing.T) {
	exchange := newScenario("--ro -g 256", transformer("256", forward("ALLTOALL", 1e6))).with(func(s *sim.Settings) { s.Workers = 2 })
	packets, _ := exchange.prepare(t)
	flows, _ := exchange.with(asFlows).prepare(t)
	const want = 256 * 255 * 4e-6
	if e := flows.Estimate(); e.Cores != 1 || math.Abs(e.Seconds-want) > 1e-9 || packets.Estimate().FlowSeconds != e.Seconds {
		t.Errorf("got %+v, and %+v for packets; want %g s of flows on one core", e, packets.Estimate(), want)
	}
}

func TestTheEstimateKnowsWhatShortCutsCanSpare(t *testing.T) {
	rings := newScenario("--ro -g 64", transformer("8", "0 ALLREDUCE 1e9 0 NONE 0 0 ALLREDUCE 1e9"))
	for name, c := range map[string]struct {
		scenario
		replays, skips bool
	}{
		"rings":         {rings, true, true},
		"no replay":     {rings.with(func(s *sim.Settings) { s.Replay = false }), false, false},
		"spraying":      {rings.with(func(s *sim.Settings) { s.Routing = "spray" }), true, false},
		"HPCC":          {rings.configured("CC_MODE 3"), true, false},
		"an all-to-all": {newScenario("--ro -g 64", transformer("64", forward("ALLTOALL", 1e9))), false, false},
		"flows":         {rings.with(asFlows), true, false},
	} {
		simulation, _ := c.prepare(t)
		if e := simulation.Estimate(); (e.ReplayedSeconds < e.Seconds) != c.replays || (e.LeastSeconds < e.ReplayedSeconds) != c.skips {
			t.Errorf("%s: got %+v", name, e)
		}
	}
}
