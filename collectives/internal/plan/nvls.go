package plan

import "slices"

const nvlsChunks = 4

// nvlsBlocks sends the buffer to the server's NVSwitch in chunks, and gets each
// back reduced. Several NVSwitches take equal shares.
func nvlsBlocks(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
	gpu := g.GPU(member)
	switches := g.Cluster.NVSwitches(gpu)
	switches = switches[:min(len(switches), maxChannels)]
	for channel, node := range switches {
		p := pipe{node: gpu, channel: channel, chunks: nvlsChunks, bytes: share(spec.Bytes, nvlsChunks*len(switches))}
		blocks = upAndDown(p, []int32{node}, nil, blocks)
		if member == 0 {
			p.node = node
			members := append([]int32{gpu}, g.positionOf(0, 0).others()...)
			blocks = p.between(members, members).appendTo(blocks)
		}
	}
	return blocks
}

func nvlsUnfit(g *Group) string {
	if g.Servers() > 1 {
		return "the group spans servers"
	}
	return switchesUnfit(g)
}

// switchesUnfit says why a server's members cannot reduce in their NVSwitches.
func switchesUnfit(g *Group) string {
	if !g.Cluster.NVLS {
		return "the GPU type is neither H100 nor H800"
	}
	for member := range g.Size {
		own := g.Cluster.NVSwitches(g.GPU(member))
		if len(own) == 0 || !slices.Equal(own, g.Cluster.NVSwitches(g.positionOf(member, 0).at(0).gpu())) {
			return "the GPUs of a server do not share NVSwitches"
		}
	}
	return ""
}
