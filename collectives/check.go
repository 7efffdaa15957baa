package collectives

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/engine"
)

// longestScript leaves a run's communication half of the engine's range of time.
const longestScript = 1 << 60

func (r *Runtime) checkJob() error {
	job := &r.job
	if job.Ranks < 1 || job.Ranks > r.layout.Ranks || len(job.Scripts) == 0 || job.Ranks%len(job.Scripts) != 0 {
		return fmt.Errorf("a job of %d ranks in %d scripts does not fit a network of %d ranks", job.Ranks, len(job.Scripts), r.layout.Ranks)
	}
	for _, id := range append(slices.Sorted(maps.Keys(job.Slowdown)), r.options.Record...) {
		if id < 0 || id >= job.Ranks {
			return fmt.Errorf("there is no rank %d: the ranks are 0 to %d", id, job.Ranks-1)
		}
	}
	for i := range job.Calls {
		c := &job.Calls[i]
		if c.Group.Stride < 1 || c.Group.Size < 1 || job.Ranks%(c.Group.Stride*c.Group.Size) != 0 {
			return fmt.Errorf("%s: groups of %d ranks, %d apart, do not divide %d ranks", r.options.CallName(int32(i)), c.Group.Size, c.Group.Stride, job.Ranks)
		}
		if c.Bytes < 0 || c.UpdateDelay < 0 || c.Queue < 0 || c.Queue >= ncclQueues {
			return fmt.Errorf("%s: the size, the update delay or the queue is out of range", r.options.CallName(int32(i)))
		}
	}
	return r.checkScripts()
}

func (r *Runtime) checkScripts() error {
	least, most := r.slowdownRange()
	if !(least >= 0) {
		return errors.New("a rank's slowdown is negative")
	}
	for _, script := range r.job.Scripts {
		var total float64
		for _, step := range script {
			if total += float64(step.Duration) * most; step.Duration < 0 || total > longestScript {
				return errors.New("a rank's compute time is negative, or passes the limit of 36 years")
			}
		}
	}
	return nil
}

// checkSignals comes after the schedule, which may find more calls to be free.
func (r *Runtime) checkSignals() error {
	if r.signalLead() < 1 {
		return errors.New("a transfer of no bytes needs at least 1 ns to pass just before it")
	}
	return nil
}

func (r *Runtime) slowdownRange() (least, most float64) {
	least, most = 1, 1
	for _, factor := range r.job.Slowdown {
		least, most = min(least, factor), max(most, factor)
	}
	return least, most
}

// signalLead returns how long before a signal its sender surely knows of it. A
// script runs ahead of simulated time until it issues a call or is blocked.
func (r *Runtime) signalLead() engine.Time {
	least, _ := r.slowdownRange()
	lead := engine.Never
	for part, script := range r.job.Scripts {
		rank := int32(part * r.job.ranksPerScript())
		var ahead engine.Time
		lastIssued := notBlocked
		for _, step := range script {
			if step.Kind == Compute || step.Kind == Idle {
				ahead += step.length(least)
				continue
			}
			switch call := &r.job.Calls[step.Call]; {
			case call.isFree():
			case step.Kind == Issue && call.isSignal() && call.Group.index(rank) == call.From:
				lead = min(lead, ahead)
			case step.Kind == Issue:
				ahead, lastIssued = 0, step.Call
			case step.Call == lastIssued && ahead == 0: // it cannot have been done before
				ahead = call.UpdateDelay
			default:
				ahead = min(ahead, call.UpdateDelay)
			}
		}
	}
	return lead
}

// checkRoutes looks for a flow whose ends cannot reach each other.
func (r *Runtime) checkRoutes() error {
	if r.layout.FullyConnected {
		return nil
	}
	checked := map[route]bool{}
	for i := range r.schedule.phases {
		p := &r.schedule.phases[i]
		key := route{p.shape, p.group}
		key.spec.Bytes, key.cycle = 0, 0
		if p.algorithm == nil || checked[key] || r.job.Calls[p.call].isSignal() {
			continue
		}
		checked[key] = true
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

func (r *Runtime) checkRoutesFrom(p *phase, rank int32) (err error) {
	reached := [2]int32{-1, -1} // spares a ring one question for each step
	r.eachSend(p, rank, func(from int32, flow plan.Flow) {
		if ends := [2]int32{from, flow.Peer}; ends != reached && err == nil {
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
	for _, lane := range p.algorithm.Lanes(p.spec, r.set(p.group, rank), p.group.index(rank), nil) {
		for index := range lane.Stages {
			stage.Reset()
			lane.Stage(index, &stage)
			for _, flow := range stage.Sends {
				visit(lane.Node, flow)
			}
		}
	}
}
