package plan

// chainBlocks broadcasts from the lowest rank: each channel passes its share
// along its ring, up to the rank before the root.
func chainBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	for channel := range g.channels() {
		own := g.positionOf(member, channel)
		p := pipe{node: own.gpu(), channel: channel, chunks: 1, bytes: share(spec.Bytes, g.channels())}
		if member != 0 {
			p.sources = []int32{own.previous().gpu()}
		}
		if next := own.next().gpu(); next != g.GPU(0) {
			p.targets = []int32{next}
		}
		blocks = p.appendTo(blocks)
	}
	return blocks
}

// chainUpstream returns the members that come before one on some channel. Channel
// 0 passes them in order, and the others enter each server by a later member.
func chainUpstream(g *Group, member int) (below, from int) {
	own := g.positionOf(member, 0)
	switch {
	case own.server > 0 && own.place+1 < g.channels():
		return g.starts[own.server+1], g.Size
	case own.server == 0 && member > 0 && g.channels() > 1:
		return member + 1, g.starts[1]
	default:
		return member + 1, g.Size
	}
}
