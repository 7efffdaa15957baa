// Package astra is ASTRA-sim's scheduling model. It takes the operations that
// have classic algorithms, and sends each chunk through the dimensions of a grid
// of ranks, with a phase in each.
package astra

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/system"
)

// maxGatheredBytes keeps the sizes of phases from overflowing.
const maxGatheredBytes = 1 << 60

// Options holds what the model needs beside the system's settings.
type Options struct {
	Dimensions []system.Dimension
	Lockstep   bool
	Boost      bool // System.Boost, where it is exact
}

// model has a level of queues for each dimension of its grid.
type model struct {
	schedule.Input
	grid  *grid
	boost bool

	rotation int   // of RoundRobin
	trees    []int // by dimension: all-reduce phases so far, whose trees alternate

	themis *themis   // nil unless the order of dimensions is greedy
	joins  [2][]bool // see joinsBatch
}

// dimensionOp is an operation in one dimension.
type dimensionOp struct {
	op        program.Op
	dimension int
}

// New returns the model, unless the system's lists of algorithms or the job's
// groups do not fit the dimensions.
func New(in schedule.Input, options Options) (_ schedule.Model, warnings []string, err error) {
	g, warnings, err := newGrid(&in, options.Dimensions)
	if err != nil {
		return nil, nil, err
	}
	m := &model{Input: in, grid: g, boost: options.Boost, trees: make([]int, len(g.dimensions))}
	if order := in.System.DimensionOrder; order >= system.Greedy {
		m.themis, m.joins = newThemis(g.dimensions, order == system.GreedyFlex), joinsBatch(&in.Job, options.Lockstep)
	}
	return m, warnings, nil
}

func (m *model) Takes(call *program.Call) bool { return m.grid.takes(call) }

func (m *model) Levels() int { return len(m.grid.dimensions) }

func (m *model) Size(call *program.Call) (chunks, phasesPerChunk int) {
	return int((call.Bytes-1)/m.chunkBytes(call)) + 1, m.grid.mostPhases(call, m.System.Hierarchical)
}

// chunkBytes returns the size of a call's chunks, except perhaps the last.
func (m *model) chunkBytes(call *program.Call) int64 {
	least := int64(1)
	if m.System.Version2 && call.Op != program.AllGather {
		least = int64(m.Job.Ranks)
	}
	return max(call.Bytes/int64(m.System.Splits), least)
}

func (m *model) Reach(call int32, round int) {
	if m.themis != nil && !m.joins[min(round, 1)][call] {
		m.themis.reset()
	}
}

func (m *model) AppendState(state []byte, round int) []byte {
	state = binary.AppendUvarint(state, uint64(m.rotation))
	for _, phases := range m.trees {
		state = append(state, byte(phases%2))
	}
	if m.themis != nil {
		state = m.themis.appendLoads(append(state, byte(min(round, 1))))
	}
	return state
}

// Add moves RoundRobin on even for a group of one.
func (m *model) Add(call *program.Call, b *schedule.Builder) error {
	t := m.grid.topologyOf(call)
	if err := m.checkTopology(call, t); err != nil && !program.IsFree(call) {
		return err
	}
	b.SetAlgorithm(t.name)
	var phases []schedule.Phase
	for left := call.Bytes; left > 0; {
		order, bytes := m.nextChunk(call, t, left)
		left -= bytes
		if order = slices.DeleteFunc(order, func(d int) bool { return !t.uses(d) }); len(order) == 0 {
			return nil
		}
		phases = phases[:0]
		for _, o := range m.dimensionOps(call.Op, order) {
			a := &t.axes[o.dimension]
			part := m.levelPart(call, o.op)
			if o.op != call.Op && !slices.Contains(a.algorithm.Ops, o.op) {
				b.Warn(fmt.Sprintf("%s: %s has no reduce-scatter or all-gather, so, as in ASTRA-sim, it runs a whole all-reduce for each that localBWAware asks for; "+
					"baseline would run one", t.source, a.algorithm.Name))
				o.op = call.Op
			}
			if err := m.checkAxis(o.op, a); err != nil {
				return fmt.Errorf("%s: %w", t.source, err)
			}
			var p schedule.Phase
			p, bytes = m.newPhase(o, a, bytes)
			p.Queue, p.Spec.Anticlockwise = b.Level(o.dimension).Take(part)
			phases = append(phases, p)
		}
		b.AddChunk(phases...)
	}
	return nil
}

func (m *model) checkTopology(call *program.Call, t *topology) error {
	gathered := float64(call.Bytes)
	for _, a := range t.axes {
		switch everyone := program.RanksPerScript(&m.Job); {
		case a.algorithm.Flat && call.Group.Size != everyone && !program.IsListed(call.Group):
			return fmt.Errorf("%s: %s runs on all %d ranks, and this collective has groups of %d; name an algorithm for each dimension",
				t.source, a.algorithm.Name, everyone, call.Group.Size)
		case a.algorithm.Flat && m.isGreedy(call):
			return fmt.Errorf("%s: %s leaves no dimensions for a greedy inter-dimension-scheduling to order", t.source, a.algorithm.Name)
		case a.used && call.Op == program.AllGather:
			gathered *= float64(a.group.Size)
		}
	}
	if gathered > maxGatheredBytes {
		return fmt.Errorf("its buffer has %.3g bytes, over the limit of 2^60", gathered)
	}
	return nil
}

func (m *model) checkAxis(op program.Op, a *axis) error {
	switch {
	case !slices.Contains(a.algorithm.Ops, op):
		return fmt.Errorf("%s cannot run %s", a.algorithm.Name, op)
	case a.algorithm.Unfit != nil:
		if reason := a.algorithm.Unfit(m.Cluster.FirstSet(a.group)); reason != "" {
			return fmt.Errorf("%s cannot run on a dimension of %d ranks: %s", a.algorithm.Name, a.group.Size, reason)
		}
	}
	return nil
}

func (m *model) isGreedy(call *program.Call) bool {
	return m.themis != nil && call.Op != program.AllToAll
}

// nextChunk returns the order of dimensions, used or not, and the size of a
// call's next chunk.
func (m *model) nextChunk(call *program.Call, t *topology, leftBytes int64) (order []int, bytes int64) {
	if m.isGreedy(call) {
		return m.themis.nextChunk(t, call.Op == program.AllGather, m.chunkBytes(call), leftBytes)
	}
	order = ascending(len(t.axes))
	if call.Op == program.AllGather {
		slices.Reverse(order)
	}
	if m.System.DimensionOrder == system.RoundRobin && len(order) > 0 {
		start := m.rotation % len(order)
		order, m.rotation = slices.Concat(order[start:], order[:start]), (start+1)%len(order)
	}
	return order, min(m.chunkBytes(call), leftBytes)
}

func ascending(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

// dimensionOps lists what a chunk does on its way through the dimensions.
func (m *model) dimensionOps(op program.Op, order []int) []dimensionOp {
	var scattered []int // dimensions that are left for later and gathered at the end
	switch {
	case op != program.AllReduce || !m.System.Hierarchical:
	case m.themis != nil:
		scattered = order
	default:
		scattered = order[:len(order)-1]
	}
	var ops []dimensionOp
	for _, d := range scattered {
		ops = append(ops, dimensionOp{program.ReduceScatter, d})
	}
	for _, d := range order[len(scattered):] {
		ops = append(ops, dimensionOp{op, d})
	}
	for _, d := range slices.Backward(scattered) {
		ops = append(ops, dimensionOp{program.AllGather, d})
	}
	return ops
}

func (m *model) newPhase(o dimensionOp, a *axis, bytes int64) (p schedule.Phase, outputBytes int64) {
	p = schedule.Phase{Group: a.group, Boosted: m.boost, Shape: schedule.Shape{
		Algorithm: &a.algorithm.Algorithm, Spec: plan.Spec{Op: o.op, Bytes: bytes, Window: a.window},
	}}
	outputBytes = bytes
	switch o.op {
	case program.ReduceScatter:
		outputBytes /= int64(a.group.Size)
	case program.AllGather:
		outputBytes *= int64(a.group.Size)
	case program.AllReduce:
		p.Spec.RootFirst = m.trees[o.dimension]%2 == 1
		m.trees[o.dimension]++
	}
	p.LargestBytes = max(bytes, outputBytes)
	return p, outputBytes
}

// levelPart returns the queues that one of a call's phases may take.
func (m *model) levelPart(call *program.Call, op program.Op) schedule.LevelPart {
	switch {
	case !m.System.Version2 || !m.System.Hierarchical || call.Op != program.AllReduce:
		return schedule.AllQueues
	case op == program.AllGather:
		return schedule.UpperQueues
	default:
		return schedule.LowerQueues
	}
}
