// Package nic is the hosts' side of a fabric: the ports of GPUs and of NVSwitch
// endpoints, which choose the next frame to send, and the stations that run them.
package nic

import (
	"unsafe"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/invariant"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// Hosts is the nodes of one site that can be the end of a flow.
type Hosts struct {
	Stations lp.Units
	// Hops and FastHops count the frames sent by the general code and by the fast path.
	Hops, FastHops int64
	Flows          FlowCounts
	site           *lp.Context
	params         *transport.Params

	stations     []station
	Ports        []Port
	unitOfPort   []*lp.Unit // its station's
	switchPorts  []*lp.Unit // to which trusted ports hand their frames
	networkPorts []*Port    // those that are not trusted
	Sender       transport.Sender
	receiver     transport.Receiver
	// Multipath, if not nil, runs the flows that leave by a network switch.
	Multipath transport.Multipath
	hosts     []host
	stripes   stripes
	waiting   waiting
	// LastPacingTimer is the latest time for which a port's timer was armed.
	LastPacingTimer engine.Time
}

// FlowCounts counts the messages sent from a site, from Send until complete.
type FlowCounts struct {
	Local, Remote int
	Endpoint      int // of the local ones, those that begin or end at an NVSwitch
}

type host struct {
	localFlows    int32 // to or from this node
	hasNVSwitches bool  // more than one link leads to them
	// uplink is the only way to any other site, if there is one and no link fails.
	uplink *Port
}

// Init makes room for a site's hosts and their ports, which have no wires yet.
func (h *Hosts) Init(site *lp.Context, params *transport.Params, control congestion.Controller, hosts, ports int) {
	*h = Hosts{
		site: site, params: params, hosts: make([]host, hosts), Ports: make([]Port, ports),
		receiver: transport.NewReceiver(site, params),
	}
	h.Sender.Init(site, params, control, hosts)
}

// Add sets up the ports of a node.
func (h *Hosts) Add(node int32) {
	first, links := h.site.Nodes[node].FirstNICPort, 0
	for _, port := range h.site.Graph.Ports[node] {
		if h.site.Graph.NVSwitch[port.Peer] {
			links++
		}
	}
	h.host(node).hasNVSwitches = links > 1 && node < h.site.Graph.GPUs
	for i := range h.PortsOf(node) {
		h.PortsOf(node)[i] = Port{
			serveAt: engine.Never, timerAt: engine.Never, owner: h, node: node, index: first + uint32(i),
			random: h.site.Stream(node, i, lp.StreamOfPort),
		}
	}
}

// PortsOf returns a node's ports, in the order of the graph.
func (h *Hosts) PortsOf(node int32) []Port {
	return h.Ports[h.site.Nodes[node].FirstNICPort:][:len(h.site.Graph.Ports[node])]
}

// Finish groups the ports in stations, once they have their wires. It needs the
// site's switch ports only if some port is trusted.
func (h *Hosts) Finish(switchPorts []*lp.Unit) {
	h.stations, h.unitOfPort, h.switchPorts = make([]station, 0, len(h.Ports)), make([]*lp.Unit, len(h.Ports)), switchPorts
	var shared *station // of the last port that was not trusted
	for i := range h.Ports {
		p := &h.Ports[i]
		if !p.trusted && shared != nil && shared.first.node == p.node {
			p.station, shared.others, shared.fast = shared, append(shared.others, p), false
		} else {
			h.stations = append(h.stations, station{
				Unit: h.Stations.NewUnit(len(h.stations), h.site.EmptyQueue), first: p,
				timerAt: engine.Never, timers: h.site.EmptyQueue, fast: p.mayRunFast(),
			})
			p.station = &h.stations[len(h.stations)-1]
		}
		if !p.trusted {
			shared, h.networkPorts = p.station, append(h.networkPorts, p)
			h.site.Nodes[p.node].NoticePort = shared.first.index
		}
		h.unitOfPort[i] = &p.station.Unit
		p.prepare()
	}
	for _, p := range h.networkPorts {
		if len(p.station.others) == 0 && !h.site.RoutesChange && !h.site.Reference {
			h.host(p.node).uplink = p
		}
	}
	h.Stations = lp.NewUnits(len(h.stations))
}

func (h *Hosts) host(node int32) *host { return &h.hosts[h.site.Nodes[node].Host] }

// HasLocalFlows reports whether a node has an unfinished flow to or from its own site.
func (h *Hosts) HasLocalFlows(node int32) bool { return h.host(node).localFlows > 0 }

// portFor returns the port by which a header leaves its node, or nil. A caller
// that knows there to be a route can spare most hosts the search.
func (h *Hosts) portFor(header route.Header, nvSwitch int32, hasRoute bool) *Port {
	if p := h.host(header.From).uplink; p != nil && hasRoute && h.site.SiteOf[header.To] != h.site.ID {
		h.site.Took(lp.OnlyUplink)
		return p
	}
	port := h.site.Routes.HostPort(header, nvSwitch)
	if port == route.None {
		return nil
	}
	return &h.Ports[int(h.site.Nodes[header.From].FirstNICPort)+port]
}

// Queue queues an arrival for the port that its header names.
func (h *Hosts) Queue(a *packet.Arrival) { h.unitOfPort[a.Event.Head.Port()].Add(a) }

// Warm reads what the network ports are about to need, given the number of
// parcels that have come.
func (h *Hosts) Warm(parcels int) (sum byte) {
	for _, p := range h.networkPorts {
		sum += lp.Touch(unsafe.Pointer(p), unsafe.Offsetof(p.node))
	}
	for _, p := range h.networkPorts {
		sum += lp.Touch(unsafe.Pointer(p.station), unsafe.Offsetof(p.station.timers))
		if list := p.roundRobin.list; len(list) > 0 && list[0] != nil {
			sum += list[0].Touch()
		}
	}
	for _, p := range h.networkPorts[:min(parcels, len(h.networkPorts))] {
		if sum += p.station.Queue.Touch(); cap(p.acks) > 0 {
			sum += byte(p.acks[:1][0].Seq)
		}
	}
	return sum
}

// CheckIdle panics if anything is left after the fabric's last flow and event.
func (h *Hosts) CheckIdle() {
	invariant.Equal("the count of a site's flows", h.Flows, FlowCounts{})
	invariant.Equal("the number of open connections", h.Sender.OpenConnections(), 0)
	for in := range h.receiver.All() {
		invariant.Equal("the lasting of a receiver's open connection", in.Lasts, true)
	}
	for i := range h.Ports {
		p := &h.Ports[i]
		invariant.Equal("a NIC port's being idle", p.IsIdle() && len(p.acks) == 0, true)
		invariant.Equal("a station's being empty", p.station.Queue.IsEmpty() && p.station.timers.IsEmpty(), true)
	}
}
