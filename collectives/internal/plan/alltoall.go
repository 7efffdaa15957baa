package plan

// allToAllLanes sends every other member its share at once, lowest rank first.
func allToAllLanes(spec Spec, g *Group, member int, lanes []Lane) []Lane {
	return append(lanes, Lane{
		Node: g.Rank(member), Stages: 1, Window: 1,
		Hop: func(int) Hop { return Hop{Kind: Release} },
		Stage: func(_ int, s *Stage) {
			for peer := range g.Size {
				if peer != member {
					flow := Flow{Peer: g.Rank(peer), Bytes: share(spec.Bytes, g.Size)}
					s.Sends, s.Receives = append(s.Sends, flow), append(s.Receives, flow)
				}
			}
		},
	})
}
