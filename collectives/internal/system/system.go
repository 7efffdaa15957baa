// Package system holds the settings of the system layer, which lies between a
// job's calls and the network, and checks them.
//
// Package collectives exports these types by alias, so what only the simulator
// needs of them is a function here, and not a method.
package system

import (
	"errors"
	"fmt"
	"math"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/engine"
)

// System says how calls are cut into chunks and phases, which algorithms run
// them and how they share the queues. It is the content of ASTRA-sim's system
// file. Start from Default.
type System struct {
	// Classic holds the classic algorithms of an operation. For these, the size
	// of an all-gather is one rank's contribution. SimAI's model runs every
	// operation that has no entry.
	Classic map[program.Op]Implementation
	// Hierarchical runs a classic all-reduce as reduce-scatters, one all-reduce
	// and all-gathers, instead of one all-reduce in each dimension.
	Hierarchical bool
	// Splits is the number of chunks in a call. A remainder makes more.
	Splits int

	Policy         program.Order // LIFO or FIFO
	QueueOrder     QueueOrder
	DimensionOrder DimensionOrder
	// Queues is the number of queues in each level: one level for each
	// dimension, and two or three for SimAI's model. Phases take them round robin, and rings
	// in the upper half run anticlockwise.
	Queues int
	// ActiveChunks is how many phases a level runs at once, rounded up to a
	// multiple of Queues.
	ActiveChunks int
	// Version2 follows ASTRA-sim 2. A hierarchical all-reduce reduces in the
	// lower half of a level and gathers in the upper, and a classic chunk that is
	// not gathered has at least a byte for each rank.
	Version2 bool

	// HopDelay is the time to move a message between memory and network adapter.
	HopDelay engine.Time
	// Bus, if not nil, replaces HopDelay.
	Bus *Bus
	// MemoryBandwidth, in bytes per ns, gives the time of a classic reduction.
	MemoryBandwidth float64

	// Boost simulates one set of ranks in place of all. It needs lockstep.
	Boost bool
}

// Default returns SimAI's fixed system layer: its model of NCCL runs each
// call whole, one at a time in each of two queues, the most recent first.
func Default() System {
	return System{Splits: 1, Policy: program.LIFO, Queues: 1, ActiveChunks: 1, HopDelay: 10, MemoryBandwidth: 500_000}
}

// Limits on a System.
const (
	MaxSplits = 1 << 14
	MaxQueues = 64
)

// Implementation lists the classic algorithms of one operation.
type Implementation struct {
	Source string // names the list in messages
	// Algorithms has an entry for each Dimension. The operation
	// leaves out the dimensions that have none.
	Algorithms []Algorithm
}

// Algorithm is a classic algorithm.
type Algorithm struct {
	Name   string // one of plan.Classic
	Window int    // the most messages under way at once; 0 for no limit
}

// String returns the algorithm as a system file spells it.
func (a Algorithm) String() string {
	if a.Window > 0 {
		return fmt.Sprint(a.Name, a.Window)
	}
	return a.Name
}

// Dimension is one axis of the grid of ranks. The first varies fastest.
type Dimension struct {
	Size int
	// Bandwidth is what one rank has in this dimension, in any unit. The greedy
	// orders weigh the dimensions by it.
	Bandwidth float64
}

// QueueOrder says where a reduce-scatter or all-gather phase joins its queue.
// Other phases always join ByPriority.
type QueueOrder uint8

// The orders within a queue.
const (
	ByPriority QueueOrder = iota
	// KeepPairs is by priority too, but never displaces the next phase of a busy
	// queue or parts a reduce-scatter from an all-gather beside it.
	KeepPairs
	SmallestFirst
	FewestPhasesFirst // that the chunk has left
)

// DimensionOrder says in which order a chunk goes through the dimensions.
type DimensionOrder uint8

// The orders of dimensions.
const (
	Ascending  DimensionOrder = iota // but descending for an all-gather
	RoundRobin                       // each chunk starts one dimension further on
	Greedy                           // Themis: the least loaded dimension first
	GreedyFlex                       // Themis, with chunks sized to even out the loads
)

// LongestDelay is past the engine's limit of time, and safe to add to any time.
// Delays that follow from these settings are cut to it.
const LongestDelay = 1 << 62

// Bus holds the LogGP parameters of a rank's buses to memory and to its adapter.
type Bus struct {
	Latency, Overhead, Gap engine.Time
	NsPerByte              float64     // of the bus to the adapter
	ReductionDelay         engine.Time // for each 100 bytes
}

// Check says why a system cannot run a job of so many ranks, arranged in the
// given dimensions.
func Check(s *System, dimensions []Dimension, jobRanks int) error {
	ranks := 1.0
	for _, d := range dimensions {
		if ranks *= float64(max(d.Size, 0)); d.Size > 1 && !IsPositive(d.Bandwidth) {
			return errors.New("a dimension needs a positive bandwidth")
		}
	}
	switch {
	case ranks != float64(jobRanks):
		return fmt.Errorf("the dimensions hold %.0f ranks, and the job has %d", ranks, jobRanks)
	case s.Splits < 1 || s.Splits > MaxSplits || s.Queues < 1 || s.Queues > MaxQueues || s.ActiveChunks < 1:
		return errors.New("the system's splits, queues or active chunks are out of range")
	case s.Policy != program.LIFO && s.Policy != program.FIFO:
		return errors.New("the system's policy is neither LIFO nor FIFO")
	case s.HopDelay < 0 || s.HopDelay > program.LongestScript || !IsPositive(s.MemoryBandwidth) || s.Bus != nil && !s.Bus.isValid():
		return errors.New("the system's delays or memory bandwidth are out of range")
	}
	return nil
}

func (b *Bus) isValid() bool {
	return min(b.Latency, b.Overhead, b.Gap, b.ReductionDelay) >= 0 && (b.NsPerByte == 0 || IsPositive(b.NsPerByte))
}

// IsPositive reports whether a number is above 0 and finite.
func IsPositive(x float64) bool { return x > 0 && !math.IsInf(x, 1) }
