package plan

import "github.com/weftsim/weft/collectives/internal/program"

// directBlocks sends each other member its share, the nearest first. An
// all-reduce does so twice, and its second round waits for all of the first.
func directBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	peers, bytes := g.Size-1, spec.shareBytes(g)
	messages, window := peers, peers
	if spec.Op == program.AllReduce {
		messages *= 2
	}
	if spec.Window > 0 {
		window = min(spec.Window, peers)
	}
	return append(blocks, ThreadBlock{
		// Every receive starts a hop, so the last window of stages is empty.
		Node: g.GPU(member), Stages: messages + window, Window: window,
		Hop: func(index int) Hop { return directHop(spec.Op, index/window, bytes) },
		Stage: func(index int, s *Stage) {
			if index < messages {
				places := 1 + index%peers
				s.exchange(spec.along(g, member, places), spec.along(g, member, -places), index, bytes)
				s.Gate = index == peers
			}
		},
	})
}

// directHop follows ASTRA-sim, which alternates whole windows of outbound and
// inbound hops. With a small window, that leaves out some reductions.
func directHop(op program.Op, block int, bytes int64) Hop {
	switch {
	case block%2 == 0:
		return Hop{Kind: Outbound, Bytes: bytes}
	case op == program.ReduceScatter || op == program.AllReduce && block%4 == 1:
		return Hop{Kind: Inbound, Reduce: Reduction, Bytes: bytes}
	default:
		return Hop{Kind: Inbound, Bytes: bytes}
	}
}
