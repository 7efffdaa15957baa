package plan

// ringLanes gives each channel a ring through all members. In every step a rank
// sends one share to the next, once it has the last step's from the previous.
//
// With PXN a server's tail sends to its own head, which relays to the next
// server's head on the same rail.
func ringLanes(spec Spec, g *Group, member int, lanes []Lane) []Lane {
	steps, reduce := g.Size-1, NoReduction
	switch spec.Op {
	case AllReduce:
		steps, reduce = 2*steps, ReductionWhileToggled
	case ReduceScatter:
		reduce = Reduction
	}
	bytes := share(spec.Bytes, g.Size*g.channels())
	for channel := range g.channels() {
		own := g.seatOf(member, channel)
		from, to := own.previous().rank(), own.next().rank()
		if spec.PXN && g.Servers() > 1 {
			switch {
			case own.isHead():
				from = own.headOf(own.server - 1).rank()
				lanes = relay(own, pipe{chunks: steps, bytes: bytes, reduce: reduce}, lanes)
			case own.isTail():
				to = own.at(0).rank()
			}
		}
		lanes = append(lanes, Lane{
			Node: own.rank(), Channel: channel, Stages: steps, Window: 1,
			Hop: func(int) Hop { return Hop{Kind: Release, Reduce: reduce} },
			Stage: func(step int, s *Stage) {
				s.Sends = append(s.Sends, Flow{Peer: to, Channel: channel, Step: step, Bytes: bytes, Pinned: true})
				s.Receives = append(s.Receives, Flow{Peer: from, Channel: channel, Step: step, Bytes: bytes})
			},
		})
	}
	return lanes
}

// relay adds a head's PXN lane, unless it is its server's only member.
func relay(head seat, p pipe, lanes []Lane) []Lane {
	if head.isTail() {
		return lanes
	}
	p.node, p.channel = head.rank(), head.channel
	return p.between([]int32{head.at(head.count() - 1).rank()}, []int32{head.headOf(head.server + 1).rank()}).appendTo(lanes)
}
