package fabric

import (
	"cmp"
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/blueprint"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/link"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/replay"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/switching"
	"github.com/weftsim/weft/netmodel/internal/topology"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// A fabric of this many links no longer fits in the processor's caches, and each
// site is cold whenever its turn comes.
const coldFabricLinks = 4096

// wiring is a fabric while it is being built.
type wiring struct {
	*Fabric
	topology *topology.Topology
	config   *config.Config
	graph    *route.Graph
	options  Options
	switches []*switching.Switch // by node
}

func build(b *blueprint.Blueprint, options Options) (*Fabric, []string) {
	t, parts := b.Topology, b.Sites
	w := wiring{topology: t, config: b.Config, graph: b.Graph, options: options, switches: make([]*switching.Switch, len(t.Nodes))}
	mayLose := len(b.Config.Failures) > 0 || slices.ContainsFunc(t.Links, w.mayLose)
	workers, allSlices := max(options.Workers, options.Project), 0
	for _, count := range slicesByNode(t, b.Graph, workers) {
		allSlices += count
	}
	f := &Fabric{
		project: options.Project,
		directory: lp.Directory{
			Graph: b.Graph, Routes: b.Routes, Kinds: t.Nodes, SiteOf: parts.Of, Nodes: make([]lp.Node, len(t.Nodes)),
			LongFlowBytes: math.MaxInt64, Lookahead: parts.Lookahead, HoldBack: lp.LongestHoldBack, Seed: b.Config.Seed, RoutesChange: len(b.Config.Failures) > 0,
			Reference: options.Reference, RecordFlows: options.RecordFlows, RecordPauses: options.RecordPauses, EmptyQueue: packet.NewQueue(),
		},
		blueprint: b, layout: b.Layout(),
		params: transport.NewParams(b.Config, b.Largest, mayLose, options.Reference), tiers: b.Tiers,
		sites: make([]site, parts.Count, parts.Count+allSlices), tallies: lp.NewTallies(max(1, min(options.Workers, parts.Count+allSlices))),
	}
	// After a failure, a pair's own window may be larger than any that fast-forward allows for.
	f.skips = options.FastForward && f.params.Repeats && (!b.Config.PerPairWindow || len(b.Config.Failures) == 0)
	if options.Reference {
		f.directory.HoldBack = 1
	}
	w.Fabric, f.failures = f, blueprint.NewFailures(b, faults{f})
	f.directory.Horizon, f.directory.MendAt = f.failures.Horizon(), f.failures.MendAt

	w.makeSites()
	w.makeNodes()
	w.makeWires()
	w.makeStations()
	w.setSubwindows()
	warnings := w.setThresholds()
	w.setMultipath()
	w.planDivisions(workers)
	return f, warnings
}

func (w wiring) loss(l topology.Link) float64 { return cmp.Or(l.Loss, w.config.Loss) }

// mayLose reports whether a link has losses, or can overflow a switch's buffer.
func (w wiring) mayLose(l topology.Link) bool {
	a, z := w.topology.Nodes[l.A], w.topology.Nodes[l.B]
	return w.loss(l) > 0 || min(a, z) == topology.Switch && max(a, z) == topology.NVSwitch
}

// stage is replay.Server.Stage.
func (w wiring) stage(t *topology.Topology) (network.Network, *replay.Server) {
	b := w.blueprint.Stage(t)
	if b == nil {
		return nil, nil
	}
	stage, _ := build(b, Options{RecordFlows: true, FastForward: w.options.FastForward})
	return stage, &stage.sites[0].replay
}

// makeSites numbers the hosts and ports of each site, and makes room for them.
func (w wiring) makeSites() {
	next := make([]lp.Node, len(w.sites))
	for node, ports := range w.graph.Ports {
		count := &next[w.directory.SiteOf[node]]
		w.directory.Nodes[node] = *count
		if w.topology.Nodes[node] != topology.Switch {
			count.Host++
			count.FirstNICPort += uint32(len(ports))
		}
		if w.topology.Nodes[node] != topology.GPU {
			count.FirstSwitchPort += uint32(len(ports))
		}
	}
	stage := w.stage
	for id, count := range next {
		s, control := &w.sites[id], w.params.NewController()
		s.Context = lp.Context{Directory: &w.directory, ID: int32(id)}
		s.Telemetry, _ = control.(congestion.Telemetry)
		s.tallies, s.cold = w.tallies, len(w.topology.Links) >= coldFabricLinks && !w.options.Reference
		s.hosts.Init(&s.Context, w.params, control, int(count.Host), int(count.FirstNICPort))
		s.switches.Init(&s.Context, int(count.FirstSwitchPort))
		s.replay = replay.Server{Site: &s.Context, Hosts: &s.hosts, Switches: &s.switches, RanksPerServer: int32(w.topology.GPUsPerServer), Stage: stage}
	}
}

func (w wiring) makeNodes() {
	for node, kind := range w.topology.Nodes {
		s := w.site(int32(node))
		if kind != topology.Switch {
			s.hosts.Add(int32(node))
		}
		if kind != topology.GPU {
			w.switches[node] = s.switches.Add(int32(node), w.params.SourceRoutes)
		}
	}
}

func (w wiring) makeWires() {
	failAt := map[blueprint.Pair]engine.Time{}
	for _, change := range slices.Backward(w.failures.Coming) {
		failAt[change.Pair] = change.FailAt
	}
	nextPort := make([]int, len(w.topology.Nodes))
	for _, l := range w.topology.Links {
		at, fails := failAt[blueprint.PairOf(l.A, l.B)]
		if !fails {
			at = engine.Never
		}
		for _, node := range [...]int32{int32(l.A), int32(l.B)} {
			var fault *link.Fault
			if fails || w.loss(l) > 0 {
				fault = &link.Fault{Loss: w.loss(l), FailAt: at, LineRate: int64(l.Rate), Random: w.directory.Stream(node, nextPort[node], lp.StreamOfLoss)}
			}
			w.makeWire(node, nextPort[node], fault)
			nextPort[node]++
		}
	}
}

func (w wiring) makeWire(node int32, number int, fault *link.Fault) {
	s, port := w.site(node), w.graph.Ports[node][number]
	wire := link.New(port, w.directory.SiteOf[port.Peer], w.portHeader(port.Peer, int(port.PeerPort)), fault)
	if w.topology.ExactRates {
		wire.CarryFractions()
	}
	switch w.topology.Nodes[node] {
	case topology.GPU:
		s.hosts.PortsOf(node)[number].Wire = wire
	case topology.NVSwitch:
		s.hosts.PortsOf(node)[number].Wire = link.NewInternal(port.Rate, s.ID, w.portHeader(node, number))
		fallthrough
	default:
		s.switches.PortsOf(node)[number].Connect(wire)
	}
}

// portHeader returns the header of what arrives at a port.
func (w wiring) portHeader(node int32, number int) packet.Header {
	if w.topology.Nodes[node] == topology.GPU {
		return packet.OnPort(w.directory.Nodes[node].FirstNICPort + uint32(number))
	}
	return packet.FlagAtSwitch | packet.OnPort(w.directory.Nodes[node].FirstSwitchPort+uint32(number))
}

// makeStations finds the links that can be trusted, and groups the NIC ports.
func (w wiring) makeStations() {
	var hubs []int32
	for node := w.graph.GPUs; int(node) < len(w.topology.Nodes); node++ {
		if hosts := &w.site(node).hosts; !w.options.Reference && w.isTrusted(node) {
			for i, port := range w.graph.Ports[node] {
				hosts.PortsOf(node)[i].Trust()
				hosts.PortsOf(port.Peer)[port.PeerPort].Trust()
			}
			hubs = append(hubs, node)
		}
	}
	for id := range w.sites {
		s := &w.sites[id]
		var units []*lp.Unit
		for i := 0; i < len(s.switches.Ports) && len(s.hosts.Ports) > 0; i++ {
			units = append(units, &s.switches.Ports[i].Unit)
		}
		s.hosts.Finish(units)
		s.switches.UseRoutes()
	}
	for _, node := range hubs {
		s := w.site(node)
		for i, port := range w.graph.Ports[node] {
			s.switches.PortsOf(node)[i].Trust(s.hosts.PortsOf(port.Peer)[port.PeerPort].Unit())
		}
	}
}

// isTrusted reports whether a node is an NVSwitch whose links are ordinary, and
// are the only ones that their GPUs have within the server.
func (w wiring) isTrusted(node int32) bool {
	if w.topology.Nodes[node] != topology.NVSwitch {
		return false
	}
	local := func(p route.Port) bool { return w.topology.Nodes[p.Peer] != topology.Switch }
	for i, port := range w.graph.Ports[node] {
		if port.Peer >= w.graph.GPUs || !w.site(node).switches.PortsOf(node)[i].IsOrdinary() {
			return false
		}
		if own := w.graph.Ports[port.Peer]; slices.ContainsFunc(own[slices.IndexFunc(own, local)+1:], local) {
			return false
		}
	}
	return true
}

func (w wiring) setSubwindows() {
	for id := range w.sites {
		s := &w.sites[id]
		if s.longest = s.HoldBack; len(s.hosts.Ports) > 0 {
			s.longest = max(1, min(s.HoldBack, w.params.SendLatency))
		}
		s.localDelay, s.onlyTrustedLinks = s.longest, true
	}
	for node, ports := range w.graph.Ports {
		s := w.site(int32(node))
		for i, port := range ports {
			if w.site(port.Peer) != s {
				continue
			}
			s.localDelay = max(1, min(s.localDelay, port.Delay))
			s.hasOtherLinks = s.hasOtherLinks || w.topology.Nodes[node] == topology.Switch || !s.hosts.PortsOf(int32(node))[i].IsTrusted()
			s.onlyTrustedLinks = s.onlyTrustedLinks && !s.hasOtherLinks && port.Delay > 0
		}
	}
}

func (w wiring) setThresholds() (warnings []string) {
	thresholds := switching.Thresholds{Config: w.config, FullDataBytes: w.params.FullHead.Bytes()}
	for node, kind := range w.topology.Nodes {
		if kind == topology.Switch && w.config.Transport == config.RoCE {
			thresholds.Limit(w.switches[node], !w.blueprint.IsNIC[node])
		}
	}
	return thresholds.Warnings()
}
