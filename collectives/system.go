package collectives

import (
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/system"
)

// System says how calls are cut into chunks and phases, which algorithms run
// them and how they share the queues. It is the content of ASTRA-sim's system
// file. Start from [DefaultSystem]. Its fields:
//
//   - Classic map[Op]Implementation holds the classic algorithms of an operation.
//     For these, the size of an all-gather is one rank's contribution. The NCCL
//     model runs every operation that has no entry.
//   - Hierarchical bool runs a classic all-reduce as reduce-scatters, one
//     all-reduce and all-gathers, instead of one all-reduce in each dimension.
//   - Splits int is the number of chunks in a call. A remainder makes more.
//   - Policy Order is LIFO or FIFO.
//   - QueueOrder QueueOrder and DimensionOrder DimensionOrder: see those types.
//   - Queues int is the number of queues in each level: one level for each
//     dimension, and two or three for SimAI's model. Phases take them round robin, and
//     rings in the upper half run anticlockwise.
//   - ActiveChunks int is how many phases a level runs at once, rounded up to a
//     multiple of Queues.
//   - Version2 bool follows ASTRA-sim 2. A hierarchical all-reduce reduces in the
//     lower half of a level and gathers in the upper, and a classic chunk that is
//     not gathered has at least a byte for each rank.
//   - HopDelay engine.Time is the time to move a message between memory and
//     network adapter.
//   - Bus *Bus, if not nil, replaces HopDelay.
//   - MemoryBandwidth float64, in bytes per ns, gives the time of a classic
//     reduction.
//   - Boost bool simulates one set of ranks in place of all. It needs
//     [Options.Lockstep].
type System = system.System

// DefaultSystem returns SimAI's fixed system layer: its model of NCCL runs each
// call whole, one at a time in each of two queues, the most recent first.
func DefaultSystem() System { return system.Default() }

// Limits on a System.
const (
	MaxSplits = system.MaxSplits // 16,384
	MaxQueues = system.MaxQueues // 64
)

// Implementation lists the classic algorithms of one operation. Its fields:
//
//   - Source string names the list in messages.
//   - Algorithms []Algorithm has an entry for each of [Options.Dimensions]. The
//     operation leaves out the dimensions that have none.
type Implementation = system.Implementation

// Algorithm is a classic algorithm. Its String method spells it as a system file
// does. Its fields:
//
//   - Name string is one of [ClassicAlgorithms].
//   - Window int is the most messages under way at once, or 0 for no limit.
type Algorithm = system.Algorithm

// ClassicAlgorithms returns the names of the classic algorithms, and of those
// among them that can have a window.
func ClassicAlgorithms() (names, windowed []string) {
	for _, a := range plan.Classic() {
		if names = append(names, a.Name); a.Windowed {
			windowed = append(windowed, a.Name)
		}
	}
	return names, windowed
}

// Dimension is one axis of the grid of ranks. The first varies fastest. Its fields:
//
//   - Size int is the number of ranks along it.
//   - Bandwidth float64 is what one rank has in this dimension, in any unit. The
//     greedy orders weigh the dimensions by it.
type Dimension = system.Dimension

// QueueOrder says where a reduce-scatter or all-gather phase joins its queue.
// Other phases always join ByPriority.
type QueueOrder = system.QueueOrder

// The orders within a queue.
const (
	ByPriority QueueOrder = system.ByPriority
	// KeepPairs is by priority too, but never displaces the next phase of a busy
	// queue or parts a reduce-scatter from an all-gather beside it.
	KeepPairs         QueueOrder = system.KeepPairs
	SmallestFirst     QueueOrder = system.SmallestFirst
	FewestPhasesFirst QueueOrder = system.FewestPhasesFirst // that the chunk has left
)

// DimensionOrder says in which order a chunk goes through the dimensions.
type DimensionOrder = system.DimensionOrder

// The orders of dimensions.
const (
	Ascending  DimensionOrder = system.Ascending  // but descending for an all-gather
	RoundRobin DimensionOrder = system.RoundRobin // each chunk starts one dimension further on
	Greedy     DimensionOrder = system.Greedy     // Themis: the least loaded dimension first
	GreedyFlex DimensionOrder = system.GreedyFlex // Themis, with chunks sized to even out the loads
)

// Bus holds the LogGP parameters of a rank's buses to memory and to its adapter.
// Its fields:
//
//   - Latency, Overhead, Gap engine.Time are LogGP's L, o and g.
//   - NsPerByte float64 is G, of the bus to the adapter.
//   - ReductionDelay engine.Time is for each 100 bytes.
type Bus = system.Bus
