package netmodel

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// makeNodes gives each site its hosts, switches and unconnected ports. An
// NVSwitch is both a host and a switch.
func (f *Fabric) makeNodes() {
	f.indexInSite, f.firstPort = make([]uint32, len(f.kinds)), make([]uint32, len(f.kinds))
	counts := make([]struct{ nics, ports uint32 }, len(f.sites))
	for node, ports := range f.graph.Ports {
		s, count := &f.sites[f.siteOf[node]], &counts[f.siteOf[node]]
		if f.kinds[node] != Switch {
			f.indexInSite[node] = uint32(len(s.hosts))
			s.hosts = append(s.hosts, host{firstNIC: count.nics})
			count.nics += uint32(len(ports))
		}
		if f.kinds[node] != GPU {
			f.firstPort[node] = count.ports
			count.ports += uint32(len(ports))
		}
	}
	ports := 0
	for _, own := range f.graph.Ports {
		ports += len(own)
	}
	for id, count := range counts {
		f.sites[id] = site{
			fabric: f, protocol: f.protocol, id: int32(id), hosts: f.sites[id].hosts, peers: map[connection]*peer{},
			nics: make([]nic, count.nics), ports: make([]switchPort, count.ports), entrances: make([]entrance, count.ports),
			portSet: newUnitSet(int(count.ports)),
			control: f.protocol.newController(), cold: ports >= coldFabricPorts,
		}
		f.sites[id].annotator, _ = f.sites[id].control.(congestion.Annotator)
	}
	for node := range int32(len(f.kinds)) {
		if f.kinds[node] != Switch {
			f.makeHost(node)
		}
		if f.kinds[node] != GPU {
			f.makeSwitch(node)
		}
	}
}

func (f *Fabric) nicsOf(node int32) []nic {
	s := &f.sites[f.siteOf[node]]
	return s.nics[s.host(node).firstNIC:][:len(f.graph.Ports[node])]
}

func (f *Fabric) makeHost(node int32) {
	nics, first := f.nicsOf(node), f.sites[f.siteOf[node]].host(node).firstNIC
	for i := range nics {
		n := &nics[i]
		n.node, n.index, n.serveAt, n.timerAt = node, first+uint32(i), engine.Never, engine.Never
		n.random = f.stream(node, i, streamOfPort)
	}
}

func (f *Fabric) makeSwitch(node int32) {
	s, first, count := &f.sites[f.siteOf[node]], f.firstPort[node], len(f.graph.Ports[node])
	sw := &networkSwitch{node: node, ports: s.ports[first:][:count], entrances: s.entrances[first:][:count]}
	if f.switches = append(f.switches, sw); f.kinds[node] == Switch {
		s.switches = append(s.switches, sw)
	} else {
		sw.firstNIC = s.host(node).firstNIC
	}
	for i := range sw.ports {
		out := &sw.ports[i]
		out.owner, out.unit, out.watchBytes = sw, unit{queue: f.protocol.emptyQueue, due: engine.Never, set: &s.portSet, index: first + uint32(i)}, math.MaxInt64
		out.signals, out.random = f.protocol.emptyQueue, f.stream(node, i, streamOfPort)
		if sw.entrances[i].owner = sw; f.graph.Ports[node][i].Peer < f.graph.GPUs {
			s.downlinks = append(s.downlinks, out)
		}
	}
}

// Each port has two random streams, so that loss leaves its other draws alone.
const (
	streamOfPort = iota
	streamOfLoss
)

func (f *Fabric) stream(node int32, port, use int) rand.PCG {
	// Seeding from a first stream's output keeps neighbouring ports unrelated.
	first := rand.NewPCG(f.config.Seed, uint64(node)<<32|uint64(port)<<1|uint64(use))
	return *rand.NewPCG(first.Uint64(), first.Uint64())
}

func (f *Fabric) makeWires(links []Link) {
	failAt := map[[2]int]engine.Time{}
	for _, failure := range slices.Backward(f.failures) {
		failAt[[2]int{min(failure.A, failure.B), max(failure.A, failure.B)}] = failure.At
	}
	nextPort := make([]int, len(f.kinds))
	for _, link := range links {
		faults := fault{loss: cmp.Or(link.Loss, f.config.Loss), failAt: engine.Never}
		if at, fails := failAt[[2]int{min(link.A, link.B), max(link.A, link.B)}]; fails {
			faults.failAt = at
		}
		for _, node := range [...]int32{int32(link.A), int32(link.B)} {
			w := f.makeWire(node, nextPort[node])
			if faults.loss > 0 || faults.failAt != engine.Never {
				w.fault = &fault{faults.loss, faults.failAt, f.stream(node, nextPort[node], streamOfLoss)}
				w.careful, f.protocol.retransmits = allPackets, true
			}
			nextPort[node]++
		}
	}
}

func (f *Fabric) makeWire(node int32, number int) *wire {
	port := f.graph.Ports[node][number]
	w := wire{delay: port.Delay, rate: port.Rate, site: f.siteOf[port.Peer], peer: port.Peer, careful: flagNotice}
	if w.arrival = f.portHeader(port.Peer, int(port.PeerPort)); w.delay > 2*holdBack {
		w.careful = allPackets
	}
	if f.kinds[node] == GPU {
		own := &f.nicsOf(node)[number].wire
		*own = w
		return own
	}
	if f.kinds[node] == NVSwitch {
		// The endpoint is one more input of the port, so the two take turns fairly.
		f.nicsOf(node)[number].wire = wire{delay: cutThrough, rate: w.rate, arrival: f.portHeader(node, number), careful: allPackets}
	}
	own := &f.sites[f.siteOf[node]].ports[f.firstPort[node]+uint32(number)].wire
	*own = w
	return own
}

// portHeader returns the header of what arrives at a port.
func (f *Fabric) portHeader(node int32, number int) header {
	if f.kinds[node] == GPU {
		return onPort(f.nicsOf(node)[number].index)
	}
	return flagAtSwitch | onPort(f.firstPort[node]+uint32(number))
}

// makeStations groups the NICs, and sets the lengths of each site's frames.
func (f *Fabric) makeStations() {
	for _, sw := range f.switches {
		if f.isTrustworthy(sw) {
			for i, port := range f.graph.Ports[sw.node] {
				up := &f.nicsOf(port.Peer)[port.PeerPort]
				f.nicsOf(sw.node)[i].reliable, up.reliable = true, true
				if !f.options.Reference {
					f.nicsOf(sw.node)[i].trusted, up.trusted, up.careful = true, true, flagEndpoint
				}
			}
		}
	}
	f.generalNIC = make([]uint32, len(f.kinds))
	for id := range f.sites {
		s := &f.sites[id]
		s.groupNICs()
		s.longFrame = holdBack
		if len(s.nics) > 0 {
			s.longFrame = max(1, min(holdBack, f.protocol.sendLatency))
		}
		if f.options.Reference {
			s.longFrame = 1
		}
		s.shortFrame, s.onlyTrustedLinks = s.longFrame, true
	}
	for node, ports := range f.graph.Ports {
		s := &f.sites[f.siteOf[node]]
		for i, port := range ports {
			if f.siteOf[port.Peer] != s.id {
				continue
			}
			s.shortFrame = max(1, min(s.shortFrame, port.Delay))
			// Other links may carry packets that belong to no local flow.
			if f.kinds[node] == Switch || !f.nicsOf(int32(node))[i].trusted {
				s.localFlows, s.onlyTrustedLinks = 1, false
			}
			s.onlyTrustedLinks = s.onlyTrustedLinks && port.Delay > 0
		}
	}
}

func (s *site) groupNICs() {
	s.stations = make([]station, 0, len(s.nics))
	var general *station // of the host whose NICs these are
	for i := range s.nics {
		n := &s.nics[i]
		if !n.trusted {
			s.networkNICs = append(s.networkNICs, n)
		}
		if !n.trusted && general != nil && general.first.node == n.node {
			n.station, general.others, general.plain = general, append(general.others, n), false
			continue
		}
		own := unit{queue: s.protocol.emptyQueue, due: engine.Never, set: &s.stationSet, index: uint32(len(s.stations))}
		s.stations = append(s.stations, station{unit: own, first: n, timerAt: engine.Never, timers: own.queue, plain: s.protocol.plain && n.careful != allPackets})
		if n.station = &s.stations[len(s.stations)-1]; !n.trusted {
			general, s.fabric.generalNIC[n.node] = n.station, n.index
		} else if n.delay != cutThrough {
			s.ports[n.arrival.port()].station = n.station
		}
	}
	s.unitOfNIC = make([]*unit, len(s.nics))
	for i := range s.nics {
		n := &s.nics[i]
		s.unitOfNIC[i], n.plainAck, n.plainData = &n.station.unit, n.plainFrame(s.protocol.ackHead), n.plainFrame(s.protocol.fullHead)
	}
	for _, n := range s.networkNICs {
		if len(n.station.others) == 0 && len(s.fabric.config.Failures) == 0 && !s.protocol.reference {
			s.host(n.node).uplink = n
		}
	}
	s.stationSet = newUnitSet(len(s.stations))
}

// isTrustworthy reports whether a switch is an NVSwitch whose links are short,
// have no faults, and are the only ones that their GPUs have within the server.
func (f *Fabric) isTrustworthy(sw *networkSwitch) bool {
	local := func(p route.Port) bool { return f.kinds[p.Peer] != Switch }
	for i, port := range f.graph.Ports[sw.node] {
		if f.kinds[sw.node] != NVSwitch || port.Peer >= f.graph.GPUs || sw.ports[i].careful == allPackets {
			return false
		}
		if own := f.graph.Ports[port.Peer]; slices.ContainsFunc(own[slices.IndexFunc(own, local)+1:], local) {
			return false
		}
	}
	return f.kinds[sw.node] == NVSwitch
}
