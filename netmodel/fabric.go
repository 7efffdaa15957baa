package netmodel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/partition"
)

// FabricOptions holds the choices that change no result.
type FabricOptions struct {
	Workers int
	// RecordFlows and RecordPauses keep records for Fabric.TakeRecords.
	RecordFlows, RecordPauses bool
	// Reference turns off every short cut, which is many times slower.
	Reference bool
}

// Fabric is a Network that takes every packet and ACK through NICs, NVSwitches
// and shared-buffer switches, with windows, pacing, ECN, PFC and congestion
// control as SimAI has them.
//
// While LPs run, a Fabric's own fields are only read; the sites hold all that
// changes.
type Fabric struct {
	config   Config
	options  FabricOptions
	layout   Layout
	protocol *protocol
	graph    *route.Graph
	routes   *route.Table

	// By node.
	kinds       []NodeKind
	tiers       []int
	siteOf      []int32
	indexInSite []uint32 // among the site's hosts
	firstPort   []uint32 // among the site's switch ports
	generalNIC  []uint32 // one of a host's that is not trusted

	sites    []site
	switches []*networkSwitch // NVSwitches included
	tallies  []tally          // by worker
	failures []Failure        // still to come, by time
	engine   *engine.Engine[packet]
	err      error // of a pause

	mayCutOff bool // the links that have failed may leave a flow without a route
}

// NewFabric builds a fabric. The warnings tell of settings that it had to adapt
// to the topology.
func NewFabric(t *Topology, config Config, options FabricOptions) (f *Fabric, warnings []string, err error) {
	if err := errors.Join(t.check(), config.check()); err != nil {
		return nil, nil, err
	}
	graph := t.graph()
	for _, failure := range config.Failures {
		if failure.A < 0 || failure.A >= len(t.Nodes) ||
			!slices.ContainsFunc(graph.Ports[failure.A], func(p route.Port) bool { return int(p.Peer) == failure.B }) {
			return nil, nil, fmt.Errorf("link %d-%d is to fail, but the topology has no such link", failure.A, failure.B)
		}
	}
	routes, err := route.New(graph)
	if err != nil {
		return nil, nil, err
	}
	f, warnings = build(t, config, options, graph, routes, routes.Extremes(int64(config.PayloadBytes)))
	return f, warnings, nil
}

func build(t *Topology, config Config, options FabricOptions, graph *route.Graph, routes *route.Table, largest route.Extremes) (*Fabric, []string) {
	components := graph.Components()
	parts := cut(t, graph, components)
	options.Workers = max(1, min(options.Workers, parts.Count))
	f := &Fabric{
		config: config, options: options, protocol: newProtocol(&config, largest, options.Reference), graph: graph,
		layout: Layout{
			Ranks: int(graph.GPUs), RanksPerServer: t.GPUsPerServer, Sites: parts.Count,
			FullyConnected: routes.JoinsAll(), NVLS: t.GPUType == "H100" || t.GPUType == "H800",
		},
		kinds: t.Nodes, tiers: tiers(t, graph), siteOf: parts.Of,
		sites: make([]site, parts.Count), tallies: make([]tally, options.Workers),
		failures: slices.SortedStableFunc(slices.Values(config.Failures), func(a, b Failure) int { return cmp.Compare(a.At, b.At) }),
	}
	f.protocol.lookahead = parts.Lookahead
	f.makeNodes()
	f.makeWires(t.Links)
	p := f.protocol
	p.plain = p.marksOnly && f.sites[0].annotator == nil && !p.retransmits && p.rewindChunkBytes == 0 && p.ackAfterBytes <= 1
	f.makeStations()
	if p.plain {
		f.acceptHints()
	}
	f.useRoutes(routes)
	return f, f.tuneSwitches()
}

func (f *Fabric) useRoutes(routes *route.Table) {
	f.routes = routes
	for _, sw := range f.switches {
		sw.router = *routes.Router(sw.node)
	}
}

// Layout implements Network.
func (f *Fabric) Layout() Layout { return f.layout }

// SiteOf implements Network.
func (f *Fabric) SiteOf(node int32) int { return int(f.siteOf[node]) }

// Reaches implements Network.
func (f *Fabric) Reaches(from, to int32) bool { return f.routes.Reaches(from, to) }

// NVSwitches implements Network.
func (f *Fabric) NVSwitches(rank int32) []int32 {
	var nodes []int32
	for _, port := range f.graph.Ports[rank] {
		if f.kinds[port.Peer] == NVSwitch {
			nodes = append(nodes, port.Peer)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// Largest returns the longest round trip between two GPUs, and the largest
// bandwidth-delay product, which is every flow's window.
func (f *Fabric) Largest() (rtt engine.Time, bdpBytes int64) {
	return f.protocol.largest.RTT, f.protocol.largest.BDP
}

// Attach implements Network. The site is also a Replayer.
func (f *Fabric) Attach(site int, client Client) Site {
	f.sites[site].client = client
	return &f.sites[site]
}

// WakeAt implements Network.
func (f *Fabric) WakeAt(at engine.Time, node int32, tag uint64) {
	f.engine.Inject(f.siteOf[node], at, fromOutside(callback(kindWake, node, tag)))
}

// Stats implements Network.
func (f *Fabric) Stats() engine.Stats { return f.engine.Stats() }

// Run implements Network.
func (f *Fabric) Run(signalLead engine.Time, pause engine.Pause) error {
	processes := make([]engine.Process[packet], len(f.sites))
	for i := range f.sites {
		processes[i] = &f.sites[i]
	}
	siteTiers := make([]int, len(f.sites))
	for node, tier := range slices.Backward(f.tiers) {
		siteTiers[f.siteOf[node]] = tier
	}
	// While all flows stay in their servers, a new one takes the send latency to
	// reach a link. With faults, packets can outlive their flows.
	quiet := min(f.protocol.lookahead, holdBack)
	if !f.protocol.retransmits && !f.options.Reference {
		quiet += f.protocol.sendLatency
	}
	f.engine = engine.New(processes, engine.Options{
		QuietLookahead: min(quiet, signalLead),
		Lookahead:      min(f.protocol.lookahead, signalLead),
		Workers:        f.options.Workers,
		Spread:         partition.Spreader(siteTiers),
	})
	return errors.Join(f.engine.Run(f.withFailures(pause)), f.err)
}
