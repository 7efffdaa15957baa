package collectives

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weftsim/weft/collectives/internal/plan"
)

// ncclQueues is the number of the NCCL model's levels of queues.
const ncclQueues = 2

// Limits that keep a schedule, and the streams of one call, to a few GB.
const (
	maxSplitPhases = 1 << 24 // of a job, beyond one for each call
	maxCallStreams = 1 << 24 // chunks times ranks
)

// schedule says how each call is cut up and queued. It is the same for every
// rank and does not change during the run.
//
// A call is one or more chunks, and a chunk a series of phases. A phase runs one
// algorithm on one group, and waits for it in one queue.
type schedule struct {
	phases []phase // phase 0 is unused, as its tag belongs to the scripts
	calls  []scheduledCall
	// queueSlots holds how many phases each queue runs at once. The last queue
	// is that of transfers, and has no limit.
	queueSlots []int
	queueOrder QueueOrder
	hopCosts
}

type scheduledCall struct {
	chunks    []uint32 // the first phase of each; none if the call is free
	algorithm string
	order     Order // DefaultOrder for a call that takes no priority
}

type phase struct {
	shape
	group        Group
	call         int32
	next         uint32 // of the same chunk, or 0
	queue        int
	later        int   // phases of the chunk after this one
	largestBytes int64 // of its input and output
}

// shape is what a phase does, apart from where.
type shape struct {
	algorithm *plan.Algorithm
	spec      plan.Spec
	cycle     int
}

func (s *schedule) transferQueue() int { return len(s.queueSlots) - 1 }

// scheduler makes a schedule. Chunks, orders of dimensions and turns at the
// queues depend only on the order of the calls, so no rank has to work them out.
type scheduler struct {
	*schedule
	runtime *Runtime
	system  *System
	choose  *chooser
	grid    *grid
	levels  []level // of the grid's dimensions, then of the NCCL model if it is used

	rotation int // of RoundRobin
	themis   *themis
	together []bool // by call: issued at the same time as the call before it
}

func (r *Runtime) makeSchedule() (*schedule, []string, error) {
	system := r.options.System
	choose, chooserErr := newChooser(r)
	grid, warnings, gridErr := newGrid(r)
	if err := errors.Join(chooserErr, gridErr); err != nil {
		return nil, nil, err
	}
	s := &scheduler{runtime: r, system: system, choose: choose, grid: grid, schedule: &schedule{
		phases: make([]phase, 1, 1+len(r.job.Calls)), calls: make([]scheduledCall, len(r.job.Calls)),
		queueOrder: system.QueueOrder, hopCosts: hopCosts{system.HopDelay, system.MemoryBandwidth, system.Bus},
	}}
	if err := s.checkSize(); err != nil {
		return nil, nil, err
	}
	s.makeLevels()
	if system.DimensionOrder >= Greedy && len(system.Classic) > 0 {
		s.themis, s.together = newThemis(grid.dimensions, system.DimensionOrder == GreedyFlex), r.issuedTogether()
	}
	for id := range int32(len(r.job.Calls)) {
		if err := s.addCall(id); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", r.options.CallName(id), err)
		}
	}
	s.freeEmptyCalls()
	return s.schedule, append(warnings, choose.warnings...), nil
}

// checkSize refuses too large a schedule before any of it is made.
func (s *scheduler) checkSize() error {
	job, phases := &s.runtime.job, 0
	for i := range job.Calls {
		call := &job.Calls[i]
		if call.isFree() || call.Op == Transfer {
			continue
		}
		chunkBytes := s.chunkBytes(call)
		chunks, perChunk := int((call.Bytes-1)/chunkBytes)+1, 1
		if s.system.isClassic(call) {
			perChunk = s.grid.mostPhases(call, s.system.Hierarchical)
		}
		if chunks > 1 && chunks*job.Ranks > maxCallStreams {
			return fmt.Errorf("%s: %d chunks on each of %d ranks are over the limit of %d in all; use fewer splits",
				s.runtime.options.CallName(int32(i)), chunks, job.Ranks, maxCallStreams)
		}
		phases += max(chunks*perChunk-1, 0)
	}
	if phases > maxSplitPhases || phases+len(job.Calls) >= maxPhases {
		return fmt.Errorf("the job has up to %d phases of collectives, over the limit of %d; use fewer splits or passes",
			phases+len(job.Calls), min(maxSplitPhases+len(job.Calls), maxPhases-1))
	}
	return nil
}

func (s *scheduler) makeLevels() {
	levels := len(s.grid.dimensions)
	usesNCCL := func(c Call) bool { return c.Op != Transfer && !s.system.isClassic(&c) }
	if levels == 0 || slices.ContainsFunc(s.runtime.job.Calls, usesNCCL) {
		levels += ncclQueues
	}
	queues := s.system.Queues
	for i := range levels {
		s.levels = append(s.levels, level{first: i * queues, queues: queues})
	}
	slots := (s.system.ActiveChunks-1)/queues + 1
	s.queueSlots = append(slices.Repeat([]int{slots}, levels*queues), math.MaxInt)
}

// chunkBytes returns the size of a call's chunks, except perhaps the last.
func (s *scheduler) chunkBytes(call *Call) int64 {
	least := int64(1)
	if s.system.Version2 && call.Op != AllGather && s.system.isClassic(call) {
		least = int64(s.runtime.job.Ranks)
	}
	return max(call.Bytes/int64(s.system.Splits), least)
}

func (s *scheduler) addCall(id int32) error {
	call := &s.runtime.job.Calls[id]
	if s.themis != nil && !s.together[id] {
		s.themis.reset()
	}
	if call.Op != Transfer && call.Bytes > 0 {
		s.calls[id].order = cmp.Or(call.Order, s.system.Policy)
	}
	if s.system.isClassic(call) { // even on a group of one, it takes a turn of RoundRobin
		return s.addClassic(id, call)
	}
	if !call.isFree() {
		s.addNCCL(id, call)
	}
	return nil
}

// addNCCL gives each chunk one phase, on the call's whole group.
func (s *scheduler) addNCCL(id int32, call *Call) {
	p := phase{group: call.Group, call: id, queue: s.transferQueue(), shape: shape{
		algorithm: s.choose.algorithm(call),
		spec:      plan.Spec{Op: plan.Op(call.Op), Bytes: call.Bytes, PXN: s.runtime.options.PXN, From: call.From, To: call.To},
		cycle:     max(call.Cycle, 1),
	}}
	s.calls[id].algorithm = p.algorithm.Name
	if call.Op == Transfer {
		s.addChunk(p)
		return
	}
	for left, chunkBytes := call.Bytes, s.chunkBytes(call); left > 0; left -= chunkBytes {
		p.spec.Bytes = min(left, chunkBytes)
		p.largestBytes = p.spec.Bytes
		p.queue, _ = s.levels[len(s.grid.dimensions)+call.Queue].take(allQueues)
		s.addChunk(p)
	}
}

// addChunk links the phases of one chunk.
func (s *schedule) addChunk(phases ...phase) {
	call := &s.calls[phases[0].call]
	call.chunks = append(call.chunks, uint32(len(s.phases)))
	for i, p := range phases {
		if p.later = len(phases) - 1 - i; p.later > 0 {
			p.next = uint32(len(s.phases) + 1)
		}
		s.phases = append(s.phases, p)
	}
}

// freeEmptyCalls takes the bytes from the calls that got no phase, in a copy of
// the caller's table.
func (s *scheduler) freeEmptyCalls() {
	job, copied := &s.runtime.job, false
	for id := range job.Calls {
		if len(s.calls[id].chunks) > 0 || job.Calls[id].isFree() {
			continue
		}
		if !copied {
			job.Calls, copied = slices.Clone(job.Calls), true
		}
		job.Calls[id].Bytes = 0
	}
}
