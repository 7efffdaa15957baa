package nccl

import (
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/tuning"
)

// chooseMessage also returns the GPU by whose NIC a transfer leaves, or else its sender.
func (m *Model) chooseMessage(spec plan.Spec, g *plan.Group) (choice tuning.Choice, origin int32) {
	origin, to, perServer := g.GPU(spec.From), g.GPU(spec.To), int32(m.GPUsPerServer)
	crosses := int(origin)/m.Domain != int(to)/m.Domain
	if relay := origin + to%perServer - origin%perServer; crosses && m.usesPXN() && m.cluster.Placement.MayRelayThrough(relay) {
		origin = relay
	}
	delay, _ := m.Path(origin, to)
	choice = m.Message(m.setOf(g), spec.Bytes, crosses, float64(delay))
	choice.Latency -= flowLatency(float64(delay))
	return choice, origin
}

// transferBlocks gives the sender all the latency, and does not make it wait for the receiver.
func (m *Model) transferBlocks(spec plan.Spec, g *plan.Group, member int, blocks []plan.ThreadBlock) []plan.ThreadBlock {
	choice, origin := m.chooseMessage(spec, g)
	w, from, to := wiring{Model: m, choice: choice, rounds: 1}, g.GPU(spec.From), g.GPU(spec.To)
	flowsWith := func(peer int32) (flows []plan.Flow) {
		if choice.Network.Bytes == 0 {
			return append(flows, w.flow(peer, &choice.NVLink, 1))
		}
		flows = w.connect(flows, origin+to-peer, peer, int(from)%m.GPUsPerServer*choice.Channels, choice.Channels, 1)
		for i := 0; origin != from && i < len(flows); i++ {
			flows[i].Channel = plan.SecondLegChannels
		}
		return flows
	}
	switch {
	case member == spec.To:
		return append(blocks, oneStage(to, 0, nil, flowsWith(origin)))
	case member != spec.From:
		return blocks
	case origin == from:
		return append(blocks, oneStage(from, choice.Latency, flowsWith(to), nil))
	}
	// The message streams through the relay, so the first leg keeps the pace of the second.
	w.choice.Pace, choice.NVLink.Limit = choice.Streaming(), choice.NVLink.Most
	sent := w.flow(origin, &choice.NVLink, 1)
	sent.Channel, w.choice.Pace = plan.FirstLegChannels, 0
	received := sent
	received.Peer = from
	return append(blocks, oneStage(from, choice.Latency, []plan.Flow{sent}, nil), oneStage(origin, choice.Latency, flowsWith(to), []plan.Flow{received}))
}

func oneStage(node int32, latency float64, sends, receives []plan.Flow) plan.ThreadBlock {
	return plan.ThreadBlock{Node: node, Stages: 1, Window: 1, Hop: firstHop(latency), Stage: func(_ int, s *plan.Stage) {
		s.Sends, s.Receives = append(s.Sends, sends...), append(s.Receives, receives...)
	}}
}
