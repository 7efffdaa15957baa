package fluid

import (
	"errors"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/blueprint"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/topology"
	"github.com/weftsim/weft/netmodel/internal/transport"
	"github.com/weftsim/weft/partition"
)

// Options holds the choices that change no result.
type Options struct {
	Workers int
	// RecordFlows keeps records for Fluid.TakeRecords.
	RecordFlows bool
	// Reference turns off every short cut, and keeps all regions in one.
	Reference bool
}

// Fluid is the network of flows. Package netmodel exports it, with its methods.
//
// While LPs run, its own fields are only read.
type Fluid struct {
	links                        *links
	options                      Options
	layout                       network.Layout
	latency                      engine.Time // of a send
	lead, shift                  engine.Time // see the package comment
	tellsArrivals, tellsFinishes bool
	lasting                      bool   // as in the config
	hosts                        []host // by node
	// The memos are by node for the sites, and by a host's memo for the regions. Those of
	// another epoch are void.
	localMemos, memos []memo
	olderMemos        []memo // beside memos where connections last, as a pipeline's stage sends both ways in turn
	epoch             uint32
	sites             []site
	regions           regions
	tallies           []tally    // by worker
	counted           lp.Tallies // the parts of tallies that a fabric has too
	failures          blueprint.Failures
	engine            *engine.Engine[event]
}

// host is what a site keeps of a node that can be the end of a flow.
type host struct {
	region     int32 // its home: that of its first link that has one, or inSite
	memo       int32 // the cable of that link
	localFlows int32 // to or from it, that have not ended
}

// New builds a network of flows.
func New(t *topology.Topology, c config.Config, options Options) (*Fluid, error) {
	b, err := blueprint.New(t, c)
	if err != nil {
		return nil, err
	}
	return build(b, options), nil
}

func build(b *blueprint.Blueprint, options Options) *Fluid {
	n := &Fluid{links: newLinks(b), options: options, layout: b.Layout(), hosts: make([]host, len(b.Graph.Ports)), sites: make([]site, b.Sites.Count)}
	n.latency, n.epoch, n.localMemos, n.memos = b.Config.SendLatency, 1, make([]memo, len(n.hosts)), make([]memo, len(b.Topology.Links))
	n.lasting, n.regions = b.Config.Lasting, newRegions(n)
	if n.lasting {
		n.olderMemos = make([]memo, len(n.memos))
	}
	n.tallies = make([]tally, max(1, min(options.Workers, len(n.sites)+len(n.regions.all))))
	for i := range n.tallies {
		n.counted = append(n.counted, &n.tallies[i].Tally)
	}
	nodes, hostsOfSite, shortest := make([]lp.Node, len(n.hosts)), make([]int, len(n.sites)), engine.Never
	for node, ports := range b.Graph.Ports {
		n.hosts[node].region = inSite
		for i, port := range slices.Backward(ports) {
			if cable := n.links.at(end{int32(node), int32(i)}).link / 2; n.links.ownerOf[cable] != inSite {
				n.hosts[node], shortest = host{region: n.links.ownerOf[cable], memo: cable}, min(shortest, port.Delay)
			}
		}
		if id := b.Sites.Of[node]; b.Topology.Nodes[node] != topology.Switch {
			nodes[node].Host = uint32(hostsOfSite[id])
			hostsOfSite[id]++
		}
	}
	for id := range n.sites {
		n.sites[id] = site{network: n, id: int32(id)}
		if hostsOfSite[id] > 0 {
			n.sites[id].peers = transport.NewPeers(nodes, hostsOfSite[id])
		}
	}
	const leads = 3
	latency := max(b.Config.SendLatency, min(shortest, lp.LongestHoldBack), leads)
	n.lead, n.shift = min(latency/leads, lp.LongestHoldBack), latency-b.Config.SendLatency
	n.failures = blueprint.NewFailures(b, faults{n})
	return n
}

// Layout implements Network.
func (n *Fluid) Layout() network.Layout { return n.layout }

// SiteOf implements Network.
func (n *Fluid) SiteOf(node int32) int { return int(n.links.Sites.Of[node]) }

// NVSwitches implements Network.
func (n *Fluid) NVSwitches(rank int32) []int32 { return n.links.NVSwitches(rank) }

// Reaches implements Network.
func (n *Fluid) Reaches(from, to int32) bool { return n.links.Routes.Reaches(from, to) }

// Attach implements Network. The site is also a Replayer.
func (n *Fluid) Attach(site int, client network.Client) network.Site {
	_, arrivals := client.(network.ArrivalClient)
	_, finishes := client.(network.FinishClient)
	n.sites[site].client, n.tellsArrivals, n.tellsFinishes = client, n.tellsArrivals || arrivals, n.tellsFinishes || finishes
	if len(n.sites) > warmedSites {
		n.sites[site].warmer, _ = client.(warmer)
	}
	return &n.sites[site]
}

// WakeAt implements Network.
func (n *Fluid) WakeAt(at engine.Time, node int32, tag uint64) {
	n.engine.Inject(n.links.Sites.Of[node], at, event{Packet: packet.Callback(packet.Wake, node, tag).Wrap()})
}

// Run implements Network.
func (n *Fluid) Run(signalLead engine.Time, pause engine.Pause) error {
	var processes []engine.Process[event]
	var tiers []int
	// A pipeline's stages are neighbouring sites, and are busy in turn. So each short run of
	// sites is shared out by itself, which costs nothing, as their mail is with the regions.
	const sitesInARow = 4
	for i := range n.sites {
		processes, tiers = append(processes, &n.sites[i]), append(tiers, 1+i/(sitesInARow*len(n.tallies)))
	}
	for i := range n.regions.all {
		processes, tiers = append(processes, &n.regions.all[i]), append(tiers, 0)
	}
	n.engine = engine.New(processes, engine.Options{
		Lookahead: min(n.lead, signalLead), Workers: len(n.tallies), Spread: partition.Spreader(tiers),
		Interlude: func(s engine.Standing) (engine.Time, bool) {
			if s.Asked {
				n.regions.settleStrays()
			}
			return engine.Never, false
		},
	})
	err := n.engine.Run(func(next engine.Time) (engine.Time, bool) {
		n.regions.settleStrays()
		n.regions.part()
		fatal := n.counted.FirstFatal()
		return n.failures.Pause(next, fatal.Or(pause))
	})
	return errors.Join(err, n.counted.FirstFatal().Err, n.failures.Err)
}
