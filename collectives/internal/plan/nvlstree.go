package plan

// nvlsTreeLanes is the tree with an NVSwitch in place of each server's chain:
// the other members hang under the switch, and the switch under the head. A
// channel's share goes as one chunk.
func nvlsTreeLanes(spec Spec, g *Group, member int, lanes []Lane) []Lane {
	switches := g.Cluster.NVSwitches(g.Rank(member))
	for channel := range 2 * g.channels() {
		own := g.seatOf(member, channel/2)
		hub := []int32{switches[channel%len(switches)]}
		p := pipe{node: own.rank(), channel: channel, chunks: 1, bytes: share(spec.Bytes, 2*g.channels())}
		if !own.isHead() {
			lanes = upAndDown(p, hub, nil, lanes)
			continue
		}
		parent, children := treeNeighbours(own, channel%2)
		if own.count() > 1 {
			children = append(children, hub...)
			inSwitch := p
			inSwitch.node = hub[0]
			lanes = inSwitch.between(own.others(), []int32{own.rank()}).appendTo(lanes)
			lanes = inSwitch.between([]int32{own.rank()}, own.others()).appendTo(lanes)
		}
		lanes = upAndDown(p, parent, children, lanes)
	}
	return lanes
}

func nvlsTreeUnfit(g *Group) string {
	if g.Servers() == 1 {
		return "the group lies in one server"
	}
	return switchesUnfit(g)
}
