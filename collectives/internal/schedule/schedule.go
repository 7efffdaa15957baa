// Package schedule says how each call of a job is cut up and queued. A Model
// decides that for the calls that it takes; the executor sees only the result.
package schedule

import (
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/system"
)

// Input is what a schedule is made for.
type Input struct {
	Job      program.Job
	System   system.System
	Cluster  *plan.Cluster
	CallName func(call int32) string // for messages
	// PlansSignal says that a model's plans have stages of signals.
	PlansSignal bool
}

// Schedule is the same for every rank, and does not change during the run.
//
// A call is one or more chunks, and a chunk a series of phases. A phase runs one
// algorithm on one group, and waits for it in one queue. Rounds that run alike
// share their phases, but in each round a phase has an id of its own, for its tags.
type Schedule struct {
	// Input is as it was given, except that a call that got no phase has no bytes.
	Input
	Phases []Phase // phase 0 is unused, as its tags belong to no collective
	// Calls begins with the first round of the job's calls. Issue finds the others.
	Calls  []Call
	series []series
	// QueueSlots holds how many phases each queue runs at once. The last queue
	// is that of transfers, and has no limit.
	QueueSlots []int
	Forwarding Forwarding // filled in last, once the flows are known
}

// Forwarding says which flows PXN has to take round a missing route.
type Forwarding struct {
	Relays plan.Relays
	Groups map[program.Group]bool // of the phases that have such flows
}

// Call is how one of the job's calls runs.
type Call struct {
	Chunks    []uint32 // the index of the first phase of each; none if the call is free
	Algorithm string
	Order     program.Order // DefaultOrder for a call that takes no priority
	series    int32
}

// Phase is one algorithm on one group.
type Phase struct {
	Shape
	Group        program.Group
	Queue        int
	LargestBytes int64 // of its input and output
	// Boosted lets the set of each script's first rank stand for all the sets.
	Boosted bool

	// Builder.AddChunk fills in the rest.
	Call  int32  // index into Job.Calls
	Next  uint32 // index of the same chunk's next phase, whose id is the next; or 0
	Later int    // phases of the chunk after this one
}

// Shape is what a phase does, apart from where.
type Shape struct {
	Algorithm *plan.Algorithm
	Spec      plan.Spec
	Cycle     int // see program.Call
}

// TransferQueue returns the queue in which nothing waits.
func (s *Schedule) TransferQueue() int { return len(s.QueueSlots) - 1 }

// IsForwarded reports whether some flows of a call may pass through a relay, and
// so over the NVLink of a GPU that takes no part in it.
func (s *Schedule) IsForwarded(number int32) bool {
	call, _ := s.Issue(number)
	for _, first := range call.Chunks {
		for id := first; id != 0; id = s.Phases[id].Next {
			if p := &s.Phases[id]; p.Algorithm.Relays || len(s.Forwarding.Groups) > 0 && s.Forwarding.Groups[p.Group] {
				return true
			}
		}
	}
	return false
}

// Blocks appends the thread blocks of a rank's part in a phase.
func (s *Schedule) Blocks(p *Phase, rank int32, blocks []plan.ThreadBlock) []plan.ThreadBlock {
	set, member := s.Cluster.Set(p.Group, rank), program.Index(p.Group, rank)
	if set.Servers() > 1 && s.Forwarding.Groups[p.Group] && !program.IsSignal(&s.Job.Calls[p.Call]) {
		return append(blocks, s.Forwarding.Relays.Forward(p.Algorithm.Blocks(p.Spec, set, member, nil))...)
	}
	return p.Algorithm.Blocks(p.Spec, set, member, blocks)
}
