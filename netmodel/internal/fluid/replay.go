package fluid

import (
	"encoding/binary"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/blueprint"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/replay"
)

// This file makes a site a netmodel.Replayer. A link without flows has no state.

// nvlink returns a rank's only link within its site, if that leads to an NVSwitch
// whose links all last and lead to GPUs.
func (s *site) nvlink(rank int32) (link end, found bool) {
	l := s.network.links
	if l.Sites.Of[rank] != s.id {
		return link, false
	}
	for i := range l.Graph.Ports[rank] {
		if e := (end{rank, int32(i)}); l.ownerOf[l.at(e).link/2] == inSite {
			if found {
				return link, false
			}
			link, found = e, true
		}
	}
	return link, found && l.Graph.NVSwitch[l.port(link).Peer] && l.condition(link) == blueprint.Healthy()
}

// Describe implements netmodel.Replayer.
func (s *site) Describe(ranks []int32, key []byte) ([]byte, bool) {
	n := s.network
	first, found := s.nvlink(ranks[0])
	if !found || !replay.IsServersOwn(n.links.Graph, n.links.port(first).Peer, ranks[0], int32(n.layout.RanksPerServer)) {
		return key, false
	}
	for _, rank := range ranks {
		link, found := s.nvlink(rank)
		if !found || n.links.port(link).Peer != n.links.port(first).Peer || n.hosts[rank].localFlows > 0 {
			return key, false
		}
		key = binary.AppendVarint(binary.AppendVarint(key, n.links.port(link).Rate), int64(n.links.port(link).Delay))
	}
	return key, true
}

// Rehearse implements netmodel.Replayer.
func (s *site) Rehearse(ranks []int32, play func(network.Network) bool) *replay.Recording {
	l := s.network.links
	b := l.Stage(replay.Star(ranks, func(rank int32) (int64, engine.Time) {
		link, _ := s.nvlink(rank)
		return l.port(link).Rate, l.port(link).Delay
	}))
	if b == nil {
		return nil
	}
	stage := build(b, Options{RecordFlows: true})
	if !play(stage) {
		return nil
	}
	r := replay.Record(&stage.tallies[0].Tally, &stage.sites[0].peers, s.network.options.RecordFlows)
	for rank := range int32(len(ranks)) {
		up := end{rank, 0}
		replay.AddLink(r, replay.Link{UpBytes: stage.links.sentBytes(up), DownBytes: stage.links.sentBytes(stage.links.far(up))})
	}
	return r
}

// Replay implements netmodel.Replayer.
func (s *site) Replay(ranks []int32, r *replay.Recording) {
	l := s.network.links
	first, _ := s.nvlink(ranks[0])
	for i, recorded := range s.replays.Begin(r, s.now, ranks, l.port(first).Peer, &s.peers, &s.tally.Tally) {
		link, _ := s.nvlink(ranks[i])
		network.AddBytes(&l.bytes[l.at(link).link], recorded.UpBytes)
		network.AddBytes(&l.bytes[l.at(link).link+1], recorded.DownBytes)
	}
	if s.network.options.RecordFlows { // so that the engine pauses before many pile up
		s.engine.Report(r.Flows(), s.now)
	}
	*s.engine.Schedule(s.now + r.Length()) = event{Packet: packet.Packet{Head: packet.Settle}}
}

// Horizon implements netmodel.Replayer.
func (s *site) Horizon() engine.Time { return s.network.failures.Horizon() }

// SendLatency implements netmodel.Replayer.
func (s *site) SendLatency() engine.Time { return s.network.latency }
