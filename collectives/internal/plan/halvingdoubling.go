package plan

import (
	"math/bits"

	"github.com/weftsim/weft/collectives/internal/program"
)

// halvingDoublingBlocks pairs members whose indices differ in one bit. A
// reduce-scatter halves the message as the distance doubles, an all-gather does
// the reverse, and an all-reduce does one and then the other.
func halvingDoublingBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	rounds := bits.Len(uint(g.Size)) - 1
	messages := rounds
	if spec.Op == program.AllReduce {
		messages *= 2
	}
	return append(blocks, ThreadBlock{
		Node: g.GPU(member), Stages: messages + 1, Window: 1,
		Hop: func(index int) Hop {
			_, bytes := halvingDoublingMessage(spec, rounds, index)
			return cyclicHop(spec.Op, index, rounds, bytes)
		},
		Stage: func(index int, s *Stage) {
			if index < messages {
				distance, bytes := halvingDoublingMessage(spec, rounds, index)
				peer := g.GPU(member ^ distance)
				s.exchange(peer, peer, index, bytes)
			}
		},
	})
}

// halvingDoublingMessage also answers for the index after the last message.
func halvingDoublingMessage(spec Spec, rounds, index int) (distance int, bytes int64) {
	bytes = spec.Bytes
	switch {
	case spec.Op == program.AllGather:
	case spec.Op == program.ReduceScatter || index < rounds:
		return 1 << index, bytes >> (index + 1)
	default: // ASTRA-sim halves once more before it turns round
		bytes, index = bytes>>(rounds+1)<<1, index-rounds
	}
	return 1 << rounds >> (index + 1), bytes << index
}
