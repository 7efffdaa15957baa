package plan

import (
	"math/bits"

	"github.com/weftsim/weft/collectives/internal/program"
)

// ClassicAlgorithm is one of ASTRA-sim's algorithms. Each has one block, and
// takes the size of an all-gather to be one rank's contribution.
type ClassicAlgorithm struct {
	Algorithm
	Flat     bool // it runs on all ranks at once, and not on one dimension
	Windowed bool // it heeds Spec.Window
}

// Classic returns the algorithms that a system file can name.
func Classic() []ClassicAlgorithm {
	all := []program.Op{program.AllReduce, program.ReduceScatter, program.AllGather, program.AllToAll}
	return []ClassicAlgorithm{
		{Algorithm: Algorithm{Name: "ring", Ops: all, Blocks: classicRingBlocks}},
		{Algorithm: Algorithm{Name: "direct", Ops: all, Blocks: directBlocks}, Windowed: true},
		{Algorithm: Algorithm{Name: "halvingDoubling", Ops: all[:3], Unfit: needsPowerOfTwo, Blocks: halvingDoublingBlocks}},
		{Algorithm: Algorithm{Name: "doubleBinaryTree", Ops: all[:1], Unfit: needsPowerOfTwo, Blocks: binaryTreeBlocks}},
		{Algorithm: Algorithm{Name: "oneRing", Ops: all, Blocks: classicRingBlocks}, Flat: true},
		{Algorithm: Algorithm{Name: "oneDirect", Ops: all, Blocks: directBlocks}, Flat: true, Windowed: true},
		{Algorithm: Algorithm{Name: "oneHalvingDoubling", Ops: all[:3], Unfit: needsPowerOfTwo, Blocks: halvingDoublingBlocks}, Flat: true},
	}
}

func needsPowerOfTwo(g *Group) string {
	if bits.OnesCount(uint(g.Size)) != 1 {
		return "it needs a power of two"
	}
	return ""
}

// along returns the GPU that lies some places after a member, in the spec's
// direction. Places may be as low as -g.Size.
func (spec Spec) along(g *Group, member, places int) int32 {
	if spec.Anticlockwise {
		places = -places
	}
	return g.GPU((member + places + g.Size) % g.Size)
}

// shareBytes returns the size of a message that carries one rank's share.
func (spec Spec) shareBytes(g *Group) int64 {
	if spec.Op == program.AllGather {
		return spec.Bytes
	}
	return spec.Bytes / int64(g.Size)
}

// cyclicHop is the hop before message index of an algorithm that sends one
// message at a time. Each cycle begins with data from memory.
func cyclicHop(op program.Op, index, cycle int, bytes int64) Hop {
	hop := Hop{Kind: Returning, Bytes: bytes}
	switch index % cycle {
	case 0:
		hop.Kind = Outbound
		return hop
	case cycle - 1:
		hop.Kind = Inbound
	}
	if op == program.ReduceScatter || op == program.AllReduce && index < cycle {
		hop.Reduce = Reduction
	}
	return hop
}

// exchange makes a stage send one message and wait for one of the same size. A
// share that was rounded down to nothing still takes a byte.
func (s *Stage) exchange(to, from int32, step int, bytes int64) {
	bytes = max(bytes, 1)
	s.Sends = append(s.Sends, Flow{Peer: to, Step: step, Bytes: bytes})
	s.Receives = append(s.Receives, Flow{Peer: from, Step: step, Bytes: bytes})
}
