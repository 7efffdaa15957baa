// Package preflight goes through a schedule's flows without running them: to
// refuse a job that cannot run, and to say how much traffic there will be.
package preflight

import (
	"cmp"
	"fmt"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/netmodel"
)

// maxFlowsAtOnce bounds the flows that one call starts together. They are all
// made in one instant of simulated time, during which a run cannot be stopped.
const maxFlowsAtOnce = 1 << 24

// maxFabricBytes leaves room, within the 56 bits in which a fabric keeps a message's size,
// for a ring's merged steps and its protocol's flags.
const maxFabricBytes = 1 << 53

// Options holds those of collectives.Options that bear on the checks.
type Options struct{ PXN, Reference bool }

// Check refuses a schedule whose flows are too large, too many, or cannot arrive, and
// returns the forwarding without which some would not. Only the last check takes time: it
// looks at each pattern of flows once, or in reference mode at every flow.
func Check(s *schedule.Schedule, network netmodel.Network, options Options) (schedule.Forwarding, error) {
	if err := cmp.Or(checkSizes(s, network), checkFlowsAtOnce(s)); err != nil || network.Layout().FullyConnected {
		return schedule.Forwarding{}, err
	}
	if s.Job.Traffic != nil {
		return schedule.Forwarding{}, checkTrafficRoutes(s, network)
	}
	return checkRoutes(s, network, options)
}

// pattern holds all that decides a phase's flows.
type pattern struct {
	shape schedule.Shape
	group program.Group
}

// endsOf returns what decides between which nodes a phase's flows run.
func endsOf(p *schedule.Phase) pattern {
	key := pattern{p.Shape, p.Group}
	if key.shape.Cycle = 0; !p.Algorithm.Varies {
		key.shape.Spec.Bytes = 0
	}
	return key
}

func checkSizes(s *schedule.Schedule, network netmodel.Network) error {
	if _, isAnalytical := network.(*netmodel.Analytical); isAnalytical {
		return nil
	}
	for i := range s.Phases {
		if p := &s.Phases[i]; p.LargestBytes > maxFabricBytes {
			return fmt.Errorf("%s: a chunk of its buffer has %.3g bytes, over the limit of 2^53 on a fabric", s.CallName(p.Call), float64(p.LargestBytes))
		}
	}
	return nil
}

func checkFlowsAtOnce(s *schedule.Schedule) error {
	opening := map[pattern]int{}
	for i := range s.Phases {
		p := &s.Phases[i]
		if p.Algorithm == nil || p.Spec.Op == program.Transfer {
			continue
		}
		ranks, chunks := sendingRanks(s, p), chunksAtOnce(s, p)
		if ranks*chunks*p.Group.Size <= maxFlowsAtOnce { // even with a flow to every member
			continue
		}
		key := endsOf(p)
		if _, known := opening[key]; !known {
			opening[key] = openingFlows(s, p)
		}
		if flows := ranks * chunks * opening[key]; flows > maxFlowsAtOnce {
			return fmt.Errorf("%s: groups of %d on %d ranks would have %d flows in flight at once, over the limit of %d; use smaller groups",
				s.CallName(p.Call), p.Group.Size, s.Job.Ranks, flows, maxFlowsAtOnce)
		}
	}
	return nil
}

func sendingRanks(s *schedule.Schedule, p *schedule.Phase) int {
	if p.Boosted {
		return min(s.Job.Ranks, p.Group.Size*len(s.Job.Scripts))
	}
	return program.Covered(p.Group, s.Job.Ranks)
}

// chunksAtOnce returns how many chunks of a phase's call a rank can run together.
func chunksAtOnce(s *schedule.Schedule, p *schedule.Phase) int {
	return min(len(s.Calls[p.Call].Chunks), s.QueueSlots[p.Queue]*s.System.Queues)
}

// openingFlows returns how many flows the first rank sends in a phase before it has received any.
func openingFlows(s *schedule.Schedule, p *schedule.Phase) (flows int) {
	var stage plan.Stage
	for _, block := range s.Blocks(p, program.RankAt(p.Group, 0), nil) {
		for index, end := 0, block.Window; index < min(end, block.Stages); index++ {
			stage.Reset()
			if block.Stage(index, &stage); stage.Signals {
				end++
			}
			flows += len(stage.Flows())
		}
	}
	return flows
}

// eachSend yields the flows that a rank's part of a phase sends.
func eachSend(s *schedule.Schedule, p *schedule.Phase, rank int32, yield func(from int32, flow plan.Flow)) {
	var stage plan.Stage
	for _, block := range s.Blocks(p, rank, nil) {
		for index := range block.Stages {
			stage.Reset()
			block.Stage(index, &stage)
			for _, flow := range stage.Flows() {
				yield(block.Node, flow)
			}
		}
	}
}
