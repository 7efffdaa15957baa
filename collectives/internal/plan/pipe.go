package plan

// pipe is a block that passes chunks on: once chunk k has come from every
// source, it goes to every target. Without sources, each chunk goes when the
// one before it has left.
type pipe struct {
	node             int32
	channel          int
	sources, targets []int32
	chunks           int
	bytes            int64 // of a chunk
	reduce           Reduce
}

// appendTo adds the pipe's block, unless it has nothing to do.
func (p pipe) appendTo(blocks []ThreadBlock) []ThreadBlock {
	if len(p.sources)+len(p.targets) == 0 {
		return blocks
	}
	// Stage k posts the receives of chunk k, so chunk k is sent a stage later.
	lag := min(len(p.sources), len(p.targets), 1)
	return append(blocks, ThreadBlock{
		Node: p.node, Channel: p.channel, Stages: p.chunks + lag, Window: 1,
		Hop: func(index int) Hop {
			if index < lag || len(p.targets) == 0 {
				return Hop{}
			}
			return Hop{Kind: Release, Reduce: p.reduce}
		},
		Stage: func(index int, s *Stage) {
			if index >= lag {
				s.Sends = p.flows(s.Sends, p.targets, index-lag)
			}
			if index < p.chunks {
				s.Receives = p.flows(s.Receives, p.sources, index)
			}
			s.AwaitSent = len(p.sources) == 0 && index+1 < p.chunks
		},
	})
}

func (p *pipe) flows(flows []Flow, peers []int32, chunk int) []Flow {
	for _, peer := range peers {
		flows = append(flows, Flow{Peer: peer, Channel: p.channel, Step: chunk, Bytes: p.bytes})
	}
	return flows
}

// between returns the pipe with other ends.
func (p pipe) between(sources, targets []int32) pipe {
	p.sources, p.targets = sources, targets
	return p
}
