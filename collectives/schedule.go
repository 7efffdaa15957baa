package collectives

import (
	"fmt"
	"math"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/engine"
)

// SimAI's fixed system layer.
const (
	ncclQueues     = 2
	memoryBusDelay = 10 * engine.Nanosecond
	reductionDelay = 30 * engine.Nanosecond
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
	hopDelay   engine.Time
}

type scheduledCall struct {
	chunks    []uint32 // the first phase of each; none if the call is free
	algorithm string
}

type phase struct {
	shape
	group Group
	call  int32
	queue int
	next  uint32 // of the same chunk, or 0
}

// shape is what a phase does, apart from where.
type shape struct {
	algorithm *plan.Algorithm
	spec      plan.Spec
	cycle     int
}

func (s *schedule) transferQueue() int { return len(s.queueSlots) - 1 }

// add appends a phase and returns its id.
func (s *schedule) add(p phase) (uint32, error) {
	if len(s.phases) >= maxPhases {
		return 0, fmt.Errorf("the job has more than %d phases of collectives", maxPhases)
	}
	s.phases = append(s.phases, p)
	return uint32(len(s.phases) - 1), nil
}

// makeSchedule runs each call unsplit, in the queue that it names.
func (r *Runtime) makeSchedule() (*schedule, []string, error) {
	choose, err := newChooser(r)
	if err != nil {
		return nil, nil, err
	}
	s := &schedule{
		phases: make([]phase, 1), calls: make([]scheduledCall, len(r.job.Calls)),
		queueSlots: []int{1, 1, math.MaxInt}, hopDelay: memoryBusDelay,
	}
	for i := range r.job.Calls {
		call := &r.job.Calls[i]
		if call.isFree() {
			continue
		}
		p := phase{group: call.Group, call: int32(i), queue: call.Queue, shape: shape{
			algorithm: choose.algorithm(call),
			spec:      plan.Spec{Op: plan.Op(call.Op), Bytes: call.Bytes, PXN: r.options.PXN, From: call.From, To: call.To},
			cycle:     max(call.Cycle, 1),
		}}
		if call.Op == Transfer {
			p.queue = s.transferQueue()
		}
		id, err := s.add(p)
		if err != nil {
			return nil, nil, err
		}
		s.calls[i] = scheduledCall{[]uint32{id}, p.algorithm.Name}
	}
	return s, choose.warnings, nil
}
