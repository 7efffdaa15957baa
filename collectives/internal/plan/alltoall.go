package plan

// allToAllBlocks sends every other member its share at once, lowest rank first.
func allToAllBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	return append(blocks, ThreadBlock{
		Node: g.GPU(member), Stages: 1, Window: 1,
		Hop: func(int) Hop { return Hop{Kind: Release} },
		Stage: func(_ int, s *Stage) {
			for peer := range g.Size {
				if peer != member {
					flow := Flow{Peer: g.GPU(peer), Bytes: share(spec.Bytes, g.Size)}
					s.Sends, s.Receives = append(s.Sends, flow), append(s.Receives, flow)
				}
			}
		},
	})
}
