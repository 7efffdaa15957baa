package plan

// transferBlocks sends one flow from one member to another.
func transferBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	p := pipe{node: g.GPU(member), chunks: 1, bytes: spec.Bytes}
	switch member {
	case spec.From:
		p.targets = []int32{g.GPU(spec.To)}
	case spec.To:
		p.sources = []int32{g.GPU(spec.From)}
	}
	return p.appendTo(blocks)
}
