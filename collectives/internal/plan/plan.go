// Package plan describes communication algorithms as flow plans: what each rank
// sends and receives, and after what. Flows are computed from (rank, channel,
// step) when they are due, never listed. One executor runs every plan. The ends
// of flows are nodes of the network, which a Group has from the placement.
//
// Each algorithm has one file, and one row in the table of algorithms.
package plan

import (
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/engine"
)

// Spec is what an algorithm is asked to do, apart from with whom.
type Spec struct {
	Op           program.Op
	Bytes        int64
	PXN          bool // keep each hop between servers on one rail
	From, To     int  // the indices in the group of a Transfer's ends
	Skew, Fanout int  // as in the call

	// For the classic algorithms.
	Anticlockwise bool // send towards lower indices
	RootFirst     bool // a tree's root is index 0, and not the highest
	Window        int  // the most messages under way at once; 0 for no limit
}

// ThreadBlock is, as in NCCL, a sequential piece of a rank's part in a plan, on
// one channel. A rank's blocks run side by side.
//
// A block is a series of stages. Each begins with a hop, a delay inside the
// rank; when that ends, the stage's flows are handed over and its receives
// posted. The first Window hops start with the block, and each stage, once it is
// through, starts one more.
type ThreadBlock struct {
	// Node sends and receives. It is the rank's GPU, or else one of its
	// NVSwitches or Relays, which are passive and so are run by a rank.
	Node    int32
	Channel int // whose releases this block's hops count towards
	Stages  int
	// Window is at least 1. Above 1, hops may end in any order, each handing
	// over the next stage, and no stage may have more than one receive.
	Window int
	Hop    func(index int) Hop
	// Stage fills in an empty stage.
	Stage func(index int, s *Stage)
}

// Hop is the delay before a stage.
type Hop struct {
	Kind   HopKind
	Reduce Reduce
	Bytes  int64       // moved, unless it is a Release
	Delay  engine.Time // of a Timed hop
}

// HopKind says what a hop costs.
type HopKind uint8

// The kinds of hop.
const (
	Timed HopKind = iota // its Delay, and nothing else
	// Release is a hop of SimAI's NCCL model: the memory bus, and unless it is
	// the zero-latency release of its channel's cycle, perhaps a reduction.
	Release
	// The rest are the hops of the classic algorithms. They differ only on a
	// shared bus.
	Outbound  // from memory to the network adapter
	Inbound   // from the adapter to memory
	Returning // from the adapter to memory and back
)

// Reduce says whether a hop pays for a reduction.
type Reduce uint8

// The rules for a reduction.
const (
	NoReduction Reduce = iota
	Reduction
	ReductionWhileToggled // the toggle flips whenever a channel begins a cycle
)

// Stage is one step of a block. It is through when all its receives are, and
// one without receives never is, unless AwaitSent or Passes is set.
type Stage struct {
	Sends, Receives []Flow
	AwaitSent       bool // through when its one send has left
	Passes          bool // through at once; it has no receives
	Unawaited       bool // a later stage cannot end before its sends have left
	Signals         bool // its flows have no bytes, use no link, and take SignalTime
	Gate            bool // not handed over while a receive is outstanding
}

// SignalTime is how long a signal of a plan takes. It bounds the look-ahead.
const SignalTime = 500 * engine.Nanosecond

// Flows returns the sends that use the network.
func (s *Stage) Flows() []Flow {
	if s.Signals {
		return nil
	}
	return s.Sends
}

// Reset empties a stage and keeps its storage.
func (s *Stage) Reset() { *s = Stage{Sends: s.Sends[:0], Receives: s.Receives[:0]} }

// Flow is a message as one of its ends sees it. Between two nodes, channel and
// step tell it from the plan's others.
type Flow struct {
	Peer    int32
	Channel int // below MaxBlocks
	Step    int
	Bytes   int64
	// For the sender, as in netmodel.Message.
	Connection uint32
	Limit      float32
}

// MaxBlocks bounds a rank's blocks in one plan, and the channels of its flows.
const MaxBlocks = 1<<14 - 2

// Algorithm turns a Spec into thread blocks.
type Algorithm struct {
	Name string
	Ops  []program.Op
	// Unfit, if not nil, says why the algorithm cannot run on a group, or "".
	Unfit func(g *Group) string
	// Blocks appends the blocks of the group's member with the given index. In a
	// group within one server, they may depend on GPUs only through indices.
	Blocks func(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock
	// Upstream is nil if no member can end before all have begun. Otherwise a
	// member cannot end before those below below, and those from from on, have.
	Upstream func(g *Group, member int) (below, from int)
	// Varies says that the ends of its flows depend on the size, and Relays that they
	// may be GPUs outside the set.
	Varies, Relays bool
}

// SimAI returns the algorithms of SimAI's model of NCCL. The first that has an
// operation is its default.
func SimAI() []Algorithm {
	return []Algorithm{
		{Name: "ring", Ops: []program.Op{program.AllReduce, program.AllGather, program.ReduceScatter}, Blocks: ringBlocks},
		{Name: "direct", Ops: []program.Op{program.AllToAll}, Blocks: allToAllBlocks},
		{Name: "chain", Ops: []program.Op{program.Broadcast}, Blocks: chainBlocks, Upstream: chainUpstream},
		{Name: "send", Ops: []program.Op{program.Transfer}, Blocks: transferBlocks},
		{Name: "tree", Ops: []program.Op{program.AllReduce}, Blocks: treeBlocks},
		{Name: "nvls", Ops: []program.Op{program.AllReduce}, Unfit: nvlsUnfit, Blocks: nvlsBlocks},
		{Name: "nvls-tree", Ops: []program.Op{program.AllReduce}, Unfit: nvlsTreeUnfit, Blocks: nvlsTreeBlocks},
	}
}

// share divides bytes, dropping the remainder but never everything.
func share(bytes int64, parts int) int64 { return max(1, bytes/int64(parts)) }
