package plan

import "github.com/weftsim/weft/collectives/internal/program"

// ringBlocks gives each channel a ring through all members. In every step a rank
// sends one share to the next, once it has the last step's from the previous.
//
// With PXN a server's tail sends to its own head, which relays to the next
// server's head on the same rail.
func ringBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	steps, reduce := g.Size-1, NoReduction
	switch spec.Op {
	case program.AllReduce:
		steps, reduce = 2*steps, ReductionWhileToggled
	case program.ReduceScatter:
		reduce = Reduction
	}
	bytes := share(spec.Bytes, g.Size*g.channels())
	for channel := range g.channels() {
		own := g.positionOf(member, channel)
		from, to := own.previous().gpu(), own.next().gpu()
		if spec.PXN && g.Servers() > 1 {
			switch {
			case own.isHead():
				from = own.headOf(own.server - 1).gpu()
				blocks = relay(own, pipe{chunks: steps, bytes: bytes, reduce: reduce}, blocks)
			case own.isTail():
				to = own.at(0).gpu()
			}
		}
		blocks = append(blocks, ThreadBlock{
			Node: own.gpu(), Channel: channel, Stages: steps, Window: 1,
			Hop: func(int) Hop { return Hop{Kind: Release, Reduce: reduce} },
			Stage: func(step int, s *Stage) {
				s.Sends, s.Unawaited = append(s.Sends, Flow{Peer: to, Channel: channel, Step: step, Bytes: bytes}), step+1 < steps
				s.Receives = append(s.Receives, Flow{Peer: from, Channel: channel, Step: step, Bytes: bytes})
			},
		})
	}
	return blocks
}

// relay adds a head's PXN block, unless it is its server's only member.
func relay(head position, p pipe, blocks []ThreadBlock) []ThreadBlock {
	if head.isTail() {
		return blocks
	}
	p.node, p.channel = head.gpu(), head.channel
	return p.between([]int32{head.at(head.count() - 1).gpu()}, []int32{head.headOf(head.server + 1).gpu()}).appendTo(blocks)
}
