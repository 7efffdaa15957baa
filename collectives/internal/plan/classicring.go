package plan

import "github.com/weftsim/weft/collectives/internal/program"

// classicRingBlocks sends every message to the next member, once the one before
// it has come from the previous member. An all-to-all forwards each share until
// it is home.
func classicRingBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	op, size, messages := spec.Op, g.Size, g.Size-1
	switch op {
	case program.AllReduce:
		messages *= 2
	case program.AllToAll:
		messages = messages * size / 2
	}
	to, from, bytes := spec.along(g, member, 1), spec.along(g, member, -1), spec.shareBytes(g)
	return append(blocks, ThreadBlock{
		Node: g.GPU(member), Stages: messages + 1, Window: 1,
		Hop: func(index int) Hop { return cyclicHop(op, index, size, bytes) },
		Stage: func(index int, s *Stage) {
			if index < messages {
				s.exchange(to, from, index, bytes)
			}
		},
	})
}
