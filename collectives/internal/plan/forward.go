package plan

// A forwarded flow is two legs: to the relay over NVLink, and on from there. They
// have channels above those of any algorithm, which keeps their tags apart from
// other flows' between the same nodes.
const (
	SecondLegChannels = 2 * maxChannels // plus the flow's own channel
	FirstLegChannels  = 4 * maxChannels // plus the number of the relay's block

	// MaxForwardedPeers keeps a rank's relay blocks, and their channels, below MaxBlocks.
	MaxForwardedPeers = 1 << 13
)

// EndsAtRelay reports whether a channel is that of a first leg. The sender's rank
// receives it, whatever rank is on the relay.
func EndsAtRelay(channel int) bool { return channel >= FirstLegChannels }

// StartsAtRelay reports whether a channel is that of a second leg, which the rank
// on the relay knows nothing of.
func StartsAtRelay(channel int) bool {
	return channel >= SecondLegChannels && channel < FirstLegChannels
}

// Relays says how PXN joins GPUs that have no route between them: through another
// GPU of the sender's server. It is settled before the run, so both ends agree on
// it even if a link fails, and LPs share it.
//
// A relay only lends its NIC. It need not be in the group or have issued the call,
// so, like an NVSwitch, it is run by the sender's rank.
type Relays struct {
	GPUsPerServer int
	Through       map[int32]map[int32]int32 // by sender and receiver
}

// Forward reroutes those flows of one member's blocks that need a relay, and
// appends the relays' blocks. It serves any algorithm.
func (r *Relays) Forward(blocks []ThreadBlock) []ThreadBlock {
	own := len(blocks)
	for i := range own {
		block := blocks[i]
		channels := map[int32]int{} // of the first legs, by receiver
		for _, flows := range r.unroutedSends(block) {
			channel := FirstLegChannels + len(blocks) - own
			channels[flows[0].Peer], blocks = channel, append(blocks, r.relayBlock(block.Node, flows, channel))
		}
		blocks[i].Stage = r.rerouted(block, channels)
	}
	return blocks
}

// unroutedSends returns a list for each receiver, all in the order of sending.
func (r *Relays) unroutedSends(block ThreadBlock) (lists [][]Flow) {
	through, listOf := r.Through[block.Node], map[int32]int{}
	var stage Stage
	for index := 0; index < block.Stages && len(through) > 0; index++ {
		stage.Reset()
		block.Stage(index, &stage)
		for _, flow := range stage.Flows() {
			if list, listed := listOf[flow.Peer]; listed {
				lists[list] = append(lists[list], flow)
			} else if _, needsRelay := through[flow.Peer]; needsRelay {
				listOf[flow.Peer], lists = len(lists), append(lists, []Flow{flow})
			}
		}
	}
	return lists
}

func (r *Relays) rerouted(block ThreadBlock, firstLegs map[int32]int) func(int, *Stage) {
	return func(index int, s *Stage) {
		if block.Stage(index, s); s.Signals {
			return
		}
		for i, flow := range s.Sends {
			if channel, forwarded := firstLegs[flow.Peer]; forwarded {
				s.Sends[i] = firstLeg(flow, r.Through[block.Node][flow.Peer], channel)
			}
		}
		for i, flow := range s.Receives {
			if relay, forwarded := r.Through[flow.Peer][block.Node]; forwarded {
				s.Receives[i] = r.secondLeg(flow, flow.Peer, relay)
			}
		}
	}
}

// relayBlock passes on a sender's flows to one receiver, each once it has arrived.
// The data never enters the relay's processor, so its hops are free.
func (r *Relays) relayBlock(sender int32, flows []Flow, channel int) ThreadBlock {
	receiver := flows[0].Peer
	return ThreadBlock{
		Node: r.Through[sender][receiver], Stages: len(flows) + 1, Window: 1,
		Hop: func(int) Hop { return Hop{} },
		Stage: func(index int, s *Stage) {
			if index > 0 {
				s.Sends = append(s.Sends, r.secondLeg(flows[index-1], sender, receiver))
			}
			if index < len(flows) {
				s.Receives = append(s.Receives, firstLeg(flows[index], sender, channel))
			}
		},
	}
}

func firstLeg(flow Flow, peer int32, channel int) Flow {
	return Flow{Peer: peer, Channel: channel, Step: flow.Step, Bytes: flow.Bytes}
}

// secondLeg tells by its step whose flow it is, as a relay serves its whole server.
func (r *Relays) secondLeg(flow Flow, sender, peer int32) Flow {
	flow.Peer, flow.Channel, flow.Step = peer, SecondLegChannels+flow.Channel, flow.Step*r.GPUsPerServer+int(sender)%r.GPUsPerServer
	return flow
}
