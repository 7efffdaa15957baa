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
}

// Schedule is the same for every rank, and does not change during the run.
//
// A call is one or more chunks, and a chunk a series of phases. A phase runs one
// algorithm on one group, and waits for it in one queue.
type Schedule struct {
	// Input is as it was given, except that a call that got no phase has no bytes.
	Input
	Phases []Phase // phase 0 is unused, as its tags belong to no collective
	Calls  []Call
	// QueueSlots holds how many phases each queue runs at once. The last queue
	// is that of transfers, and has no limit.
	QueueSlots []int
}

// Call is how one of the job's calls runs.
type Call struct {
	Chunks    []uint32 // the first phase of each; none if the call is free
	Algorithm string
	Order     program.Order // DefaultOrder for a call that takes no priority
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
	Call  int32
	Next  uint32 // of the same chunk, or 0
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

// Blocks appends the thread blocks of a rank's part in a phase.
func (s *Schedule) Blocks(p *Phase, rank int32, blocks []plan.ThreadBlock) []plan.ThreadBlock {
	return p.Algorithm.Blocks(p.Spec, s.Cluster.Set(p.Group, rank), program.Index(p.Group, rank), blocks)
}
