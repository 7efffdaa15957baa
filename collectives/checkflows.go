package collectives

import (
	"fmt"

	"github.com/weftsim/weft/collectives/internal/plan"
)

// maxFlowsAtOnce bounds the flows that one call starts together. They are all
// made in one instant of simulated time, during which a run cannot be stopped.
const maxFlowsAtOnce = 1 << 24

// checkFlows refuses a schedule whose flows are too many, or cannot arrive. The
// first check is quick, and the second visits every flow.
func (r *Runtime) checkFlows() error {
	if err := r.checkFlowsAtOnce(); err != nil {
		return err
	}
	return r.checkRoutes()
}

func (r *Runtime) checkFlowsAtOnce() error {
	opening := map[route]int{}
	for i := range r.schedule.phases {
		p := &r.schedule.phases[i]
		if p.algorithm == nil || p.spec.Op == plan.Transfer {
			continue
		}
		ranks := r.job.Ranks
		if r.barrier.boosts(p) {
			ranks = min(ranks, p.group.Size*len(r.job.Scripts))
		}
		chunks := min(len(r.schedule.calls[p.call].chunks), r.schedule.queueSlots[p.queue]*r.options.System.Queues)
		if ranks*chunks*p.group.Size <= maxFlowsAtOnce { // even with a flow to every member
			continue
		}
		key := p.ends()
		if _, known := opening[key]; !known {
			opening[key] = r.openingFlows(p)
		}
		if flows := ranks * chunks * opening[key]; flows > maxFlowsAtOnce {
			return fmt.Errorf("%s: groups of %d on %d ranks would have %d flows in flight at once, over the limit of %d; use smaller groups",
				r.options.CallName(p.call), p.group.Size, r.job.Ranks, flows, maxFlowsAtOnce)
		}
	}
	return nil
}

// openingFlows returns how many flows rank 0 sends in a phase before it has received any.
func (r *Runtime) openingFlows(p *phase) (flows int) {
	var stage plan.Stage
	for _, lane := range p.algorithm.Blocks(p.spec, r.set(p.group, 0), 0, nil) {
		for index := range min(lane.Window, lane.Stages) {
			stage.Reset()
			lane.Stage(index, &stage)
			flows += len(stage.Sends)
		}
	}
	return flows
}

// checkRoutes looks for a flow whose ends cannot reach each other.
func (r *Runtime) checkRoutes() error {
	if r.layout.FullyConnected {
		return nil
	}
	checked := map[route]bool{}
	for i := range r.schedule.phases {
		p := &r.schedule.phases[i]
		key := p.ends()
		if p.algorithm == nil || checked[key] || r.job.Calls[p.call].isSignal() {
			continue
		}
		checked[key] = !r.options.Reference
		for rank := range int32(r.job.Ranks) {
			if err := r.checkRoutesFrom(p, rank); err != nil {
				return err
			}
		}
	}
	return nil
}

// route holds all that decides a phase's flows.
type route struct {
	shape
	group Group
}

// ends returns what decides between which ranks a phase's flows run.
func (p *phase) ends() route {
	key := route{p.shape, p.group}
	key.spec.Bytes, key.cycle = 0, 0
	return key
}

func (r *Runtime) checkRoutesFrom(p *phase, rank int32) (err error) {
	reached := [2]int32{-1, -1} // spares a ring one question for each step
	r.eachSend(p, rank, func(from int32, flow plan.Flow) {
		if ends := [2]int32{from, flow.Peer}; (ends != reached || r.options.Reference) && err == nil {
			if reached = ends; !r.network.Reaches(from, flow.Peer) {
				err = fmt.Errorf("%s: rank %d must send to rank %d, and the topology has no route between them",
					r.options.CallName(p.call), from, flow.Peer)
			}
		}
	})
	return err
}

// eachSend visits the flows that a rank's part of a phase sends.
func (r *Runtime) eachSend(p *phase, rank int32, visit func(from int32, flow plan.Flow)) {
	var stage plan.Stage
	for _, lane := range p.algorithm.Blocks(p.spec, r.set(p.group, rank), p.group.index(rank), nil) {
		for index := range lane.Stages {
			stage.Reset()
			lane.Stage(index, &stage)
			for _, flow := range stage.Sends {
				visit(lane.Node, flow)
			}
		}
	}
}
