// Package replay is the fabric's part in replaying a collective inside a server:
// it describes the state of the ranks' NVLinks, records a rehearsal on a copy of
// them, and applies the recording. The caller proves that the links are its own.
package replay

import (
	"encoding/binary"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/nic"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/switching"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// Server replays for one site. It has the methods of netmodel.Replayer that need the links.
type Server struct {
	Site           *lp.Context
	Hosts          *nic.Hosts
	Switches       *switching.Switches
	RanksPerServer int32
	// Stage builds a fabric of one site, with this one's settings and window, no
	// failures, and flow records. It returns it with that site's server, or nil.
	Stage func(*topology.Topology) (network.Network, *Server)

	running Running
}

// nvlink is a rank's link to its NVSwitch.
type nvlink struct {
	up, endpoint *nic.Port
	down         *switching.Port
}

// nvlink returns a rank's link if it is trusted, and otherwise none.
func (s *Server) nvlink(rank int32) (link nvlink, found bool) {
	if s.Site.SiteOf[rank] != s.Site.ID { // a server's GPUs need not share a site
		return link, false
	}
	ports := s.Hosts.PortsOf(rank)
	for i := range ports {
		if up := &ports[i]; up.IsTrusted() {
			far, hub := up.Far.Port(), &s.Site.Nodes[up.Peer]
			return nvlink{up, &s.Hosts.Ports[hub.FirstNICPort+far-hub.FirstSwitchPort], &s.Switches.Ports[far]}, true
		}
	}
	return link, false
}

// Horizon returns the time before which a replay must end.
func (s *Server) Horizon() engine.Time { return s.Site.Horizon }

// Describe appends all that a rehearsal depends on to key, and reports whether
// the ranks' links can be replayed.
func (s *Server) Describe(ranks []int32, key []byte) ([]byte, bool) {
	previous, found := s.nvlink(ranks[0])
	if !found || !IsServersOwn(s.Site.Graph, previous.up.Peer, ranks[0], s.RanksPerServer) {
		return key, false
	}
	for _, rank := range ranks {
		link, found := s.nvlink(rank)
		if !found || link.up.Peer != previous.up.Peer || link.up.Delay == 0 ||
			s.Hosts.HasLocalFlows(rank) || !link.up.IsIdle() || !link.endpoint.IsIdle() {
			return key, false
		}
		// The NVSwitch's ports order simultaneous arrivals.
		if link.down.Index < previous.down.Index {
			return key, false
		}
		previous = link
		for _, field := range [...]int64{link.up.Rate, int64(link.up.Delay), int64(*link.up.LastServed()), int64(*link.endpoint.LastServed())} {
			key = binary.AppendVarint(key, field)
		}
	}
	return key, true
}

// IsServersOwn reports whether an NVSwitch's GPUs are all in one rank's server.
func IsServersOwn(graph *route.Graph, nvSwitch, rank, ranksPerServer int32) bool {
	first := rank - rank%ranksPerServer
	return !slices.ContainsFunc(graph.Ports[nvSwitch], func(p route.Port) bool { return p.Peer < first || p.Peer >= first+ranksPerServer })
}

// Rehearse lets play run a copy of the ranks and their NVSwitch, and records it.
func (s *Server) Rehearse(ranks []int32, play func(network.Network) bool) *Recording {
	stage, played := s.copyLinks(ranks)
	if played == nil || !play(stage) {
		return nil
	}
	r := Record(played.Site.Tally, &played.Hosts.Sender.Peers, s.Site.RecordFlows)
	if played.Hosts.LastPacingTimer > r.length { // it would outlive the flows
		return nil
	}
	for i := range int32(len(ranks)) {
		link, _ := played.nvlink(i)
		AddLink(r, Link{link.up.SentBytes, link.down.SentBytes, link.down.LongestWait, *link.up.LastServed(), *link.endpoint.LastServed()})
	}
	return r
}

// Star returns the topology of a rehearsal: the ranks alone, on one NVSwitch.
func Star(ranks []int32, linkOf func(rank int32) (bitsPerSecond int64, delay engine.Time)) *topology.Topology {
	t := &topology.Topology{Nodes: append(make([]topology.NodeKind, len(ranks)), topology.NVSwitch), GPUsPerServer: len(ranks)}
	for i, rank := range ranks {
		rate, delay := linkOf(rank)
		t.Links = append(t.Links, topology.Link{A: i, B: len(ranks), Rate: topology.Rate(rate), Delay: delay})
	}
	return t
}

// copyLinks builds a fabric of only the ranks and their NVSwitch, in the state
// that Describe gives.
func (s *Server) copyLinks(ranks []int32) (network.Network, *Server) {
	stage, server := s.Stage(Star(ranks, func(rank int32) (int64, engine.Time) {
		link, _ := s.nvlink(rank)
		return link.up.Rate, link.up.Delay
	}))
	if server == nil {
		return nil, nil
	}
	for i, rank := range ranks {
		link, _ := s.nvlink(rank)
		copied, _ := server.nvlink(int32(i))
		*copied.up.LastServed(), *copied.endpoint.LastServed() = *link.up.LastServed(), *link.endpoint.LastServed()
	}
	return stage, server
}

// Replay applies a recording from now. Nothing else uses the ports within its
// span, so their state can change at once; the counters wait for its end.
func (s *Server) Replay(ranks []int32, r *Recording) {
	site, now := s.Site, s.Site.Now
	site.Took(lp.Replay)
	first, _ := s.nvlink(ranks[0])
	links := s.running.Begin(r, now, ranks, first.up.Peer, &s.Hosts.Sender.Peers, site.Tally)
	// Records count as work, so that the engine pauses before many pile up. The
	// site reports its next time when it ends its run.
	site.Engine.Report(int64(len(r.flows)), now)
	for i, rank := range ranks {
		link, _ := s.nvlink(rank)
		recorded := &links[i]
		link.up.SentBytes += recorded.UpBytes
		link.down.SentBytes += recorded.DownBytes
		link.down.LongestWait = max(link.down.LongestWait, recorded.longestWait)
		*link.up.LastServed(), *link.endpoint.LastServed() = recorded.upServed, recorded.endpointServed
	}
	*site.Engine.Schedule(now + r.length) = packet.Packet{Head: packet.Settle}
}

// Settle adds the counters of the replays that end now.
func (s *Server) Settle() { s.running.Settle(s.Site.Now, s.Site.Tally) }
