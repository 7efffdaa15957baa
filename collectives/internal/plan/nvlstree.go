package plan

// nvlsTreeBlocks is the tree with an NVSwitch in place of each server's chain:
// the other members hang under the switch, and the switch under the head. A
// channel's share goes as one chunk.
func nvlsTreeBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	switches := g.Cluster.NVSwitches(g.GPU(member))
	for channel := range 2 * g.channels() {
		own := g.positionOf(member, channel/2)
		hub := []int32{switches[channel%len(switches)]}
		p := pipe{node: own.gpu(), channel: channel, chunks: 1, bytes: share(spec.Bytes, 2*g.channels())}
		if !own.isHead() {
			blocks = upAndDown(p, hub, nil, blocks)
			continue
		}
		parent, children := treeNeighbours(own, channel%2)
		if own.count() > 1 {
			children = append(children, hub...)
			inSwitch := p
			inSwitch.node = hub[0]
			blocks = inSwitch.between(own.others(), []int32{own.gpu()}).appendTo(blocks)
			blocks = inSwitch.between([]int32{own.gpu()}, own.others()).appendTo(blocks)
		}
		blocks = upAndDown(p, parent, children, blocks)
	}
	return blocks
}

func nvlsTreeUnfit(g *Group) string {
	if g.Servers() == 1 {
		return "the group lies in one server"
	}
	return switchesUnfit(g)
}
