package collectives

import (
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives/internal/plan"
)

// maxGatheredBytes keeps the sizes of phases from overflowing.
const maxGatheredBytes = 1 << 60

// visit is an operation in one dimension.
type visit struct {
	op        Op
	dimension int
}

// addClassic cuts a call into chunks, each with a phase for every visit.
func (s *scheduler) addClassic(id int32, call *Call) error {
	c := s.grid.courseOf(call)
	if err := s.checkCourse(call, c); err != nil && !call.isFree() {
		return err
	}
	s.calls[id].algorithm = c.name
	var phases []phase
	for left := call.Bytes; left > 0; {
		order, bytes := s.nextChunk(call, c, left)
		left -= bytes
		if order = slices.DeleteFunc(order, func(d int) bool { return !c.uses(d) }); len(order) == 0 {
			return nil
		}
		phases = phases[:0]
		for _, v := range s.visits(call.Op, order) {
			a := &c.axes[v.dimension]
			if err := s.checkAxis(call, v.op, a); err != nil {
				return fmt.Errorf("%s: %w", c.source, err)
			}
			p, output := s.newPhase(call, v, a, bytes)
			p.call, bytes = id, output
			phases = append(phases, p)
		}
		s.addChunk(phases...)
	}
	return nil
}

func (s *scheduler) checkCourse(call *Call, c *course) error {
	gathered := float64(call.Bytes)
	for _, a := range c.axes {
		switch everyone := s.runtime.job.ranksPerScript(); {
		case a.algorithm.Flat && call.Group.Size != everyone:
			return fmt.Errorf("%s: %s runs on all %d ranks, and this collective has groups of %d; name an algorithm for each dimension",
				c.source, a.algorithm.Name, everyone, call.Group.Size)
		case a.algorithm.Flat && s.isGreedy(call):
			return fmt.Errorf("%s: %s leaves no dimensions for a greedy inter-dimension-scheduling to order", c.source, a.algorithm.Name)
		case a.used && call.Op == AllGather:
			gathered *= float64(a.group.Size)
		}
	}
	if gathered > maxGatheredBytes {
		return fmt.Errorf("its buffer has %.3g bytes, over the limit of 2^60", gathered)
	}
	return nil
}

func (s *scheduler) checkAxis(call *Call, op Op, a *axis) error {
	switch {
	case !slices.Contains(a.algorithm.Ops, plan.Op(op)) && op != call.Op:
		return fmt.Errorf("%s cannot run the %s that localBWAware puts in its dimension; use baseline, or another algorithm there", a.algorithm.Name, op)
	case !slices.Contains(a.algorithm.Ops, plan.Op(op)):
		return fmt.Errorf("%s cannot run %s", a.algorithm.Name, op)
	case a.algorithm.Unfit != nil:
		if reason := a.algorithm.Unfit(s.runtime.set(a.group, 0)); reason != "" {
			return fmt.Errorf("%s cannot run on a dimension of %d ranks: %s", a.algorithm.Name, a.group.Size, reason)
		}
	}
	return nil
}

func (s *scheduler) isGreedy(call *Call) bool { return s.themis != nil && call.Op != AllToAll }

// nextChunk returns the order of dimensions, used or not, and the size of a
// call's next chunk.
func (s *scheduler) nextChunk(call *Call, c *course, leftBytes int64) (order []int, bytes int64) {
	if s.isGreedy(call) {
		return s.themis.nextChunk(c, call.Op == AllGather, s.chunkBytes(call), leftBytes)
	}
	order = ascending(len(c.axes))
	if call.Op == AllGather {
		slices.Reverse(order)
	}
	if s.system.DimensionOrder == RoundRobin && len(order) > 0 {
		start := s.rotation % len(order)
		order, s.rotation = slices.Concat(order[start:], order[:start]), (start+1)%len(order)
	}
	return order, min(s.chunkBytes(call), leftBytes)
}

func ascending(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

// visits lists what a chunk does on its way through the dimensions.
func (s *scheduler) visits(op Op, order []int) []visit {
	var scattered []int // dimensions that are left for later and gathered at the end
	switch {
	case op != AllReduce || !s.system.Hierarchical:
	case s.themis != nil:
		scattered = order
	default:
		scattered = order[:len(order)-1]
	}
	var visits []visit
	for _, d := range scattered {
		visits = append(visits, visit{ReduceScatter, d})
	}
	for _, d := range order[len(scattered):] {
		visits = append(visits, visit{op, d})
	}
	for _, d := range slices.Backward(scattered) {
		visits = append(visits, visit{AllGather, d})
	}
	return visits
}

// newPhase takes a turn at the dimension's queues.
func (s *scheduler) newPhase(call *Call, v visit, a *axis, bytes int64) (p phase, outputBytes int64) {
	p = phase{group: a.group, shape: shape{algorithm: &a.algorithm.Algorithm, spec: plan.Spec{Op: plan.Op(v.op), Bytes: bytes, Window: a.window}}}
	level, part := &s.levels[v.dimension], allQueues
	if s.system.Version2 && s.system.Hierarchical && call.Op == AllReduce {
		if part = lowerQueues; v.op == AllGather {
			part = upperQueues
		}
	}
	p.queue, p.spec.Anticlockwise = level.take(part)
	outputBytes = bytes
	switch v.op {
	case ReduceScatter:
		outputBytes /= int64(a.group.Size)
	case AllGather:
		outputBytes *= int64(a.group.Size)
	case AllReduce:
		p.spec.RootFirst = level.trees%2 == 1
		level.trees++
	}
	p.largestBytes = max(bytes, outputBytes)
	return p, outputBytes
}
