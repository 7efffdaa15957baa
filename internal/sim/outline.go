package sim

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/workload"
	"github.com/weftsim/weft/netmodel"
)

// Outline is what can be said of a run without simulating it.
type Outline struct {
	Layout    workload.Layout
	LPs       int
	Footprint Footprint
	Groups    []GroupUse // in the order of their first use
	Volume    collectives.Volume
	// PacketHops is a rough count, 0 on an analytical network. ServerPacketHops
	// is the part of the groups that lie within a server.
	PacketHops, ServerPacketHops float64
	// The largest of a fabric, which SimAI prints as maxRtt and maxBdp.
	RTT      engine.Time
	BDPBytes int64
	// A fabric's nodes, and its settings once the cluster and the flags have had their say.
	Nodes     *census.Census
	Protocols netmodel.Config
}

// GroupUse says how often rank 0 communicates in one kind of group.
type GroupUse struct {
	Name string
	collectives.Group
	Calls int
}

// The links that a packet is taken to cross. A group that spans servers has
// some flows of two links, and some of four.
const (
	linksInServer      = 2
	linksAcrossServers = 3
)

// Outline may be called before Run.
func (s *Simulation) Outline() Outline {
	o := Outline{LPs: s.network.Layout().Sites, Volume: s.runtime.Volume(), Footprint: s.Footprint()}
	s.work.outline(&o)
	if s.wired != nil {
		hops := func(flows, bytes, links float64) float64 {
			packets := max(flows, flows/2+bytes/float64(s.inputs.Config.Network.PayloadBytes)) // the last is half full
			return 2 * packets * links                                                         // each has its ACK
		}
		o.RTT, o.BDPBytes = s.wired.Largest()
		o.Nodes, o.Protocols = s.nodes, s.inputs.Config.Network
		v := o.Volume
		o.ServerPacketHops = hops(v.ServerFlows, v.ServerBytes, linksInServer)
		o.PacketHops = o.ServerPacketHops + hops(v.Flows-v.ServerFlows, v.Bytes-v.ServerBytes, linksAcrossServers)
	}
	return o
}

// Footprint may be called before Run.
func (s *Simulation) Footprint() Footprint { return footprintOf(s.inputs, s.size, s.runtime.Peak()) }
