package plan

// chainBlocks broadcasts from the lowest rank: each channel passes its share
// along its ring, up to the rank before the root.
func chainBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	for channel := range g.channels() {
		own := g.positionOf(member, channel)
		p := pipe{node: own.gpu(), channel: channel, chunks: 1, bytes: share(spec.Bytes, g.channels()), pinned: true}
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
