package netmodel

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// makeNodes gives each site its hosts, switches and unconnected ports.
func (f *Fabric) makeNodes() {
	f.indexInSite, f.firstPort = make([]uint32, len(f.kinds)), make([]uint32, len(f.kinds))
	counts := make([]struct{ nics, ports uint32 }, len(f.sites))
	for node, ports := range f.graph.Ports {
		s, count := &f.sites[f.siteOf[node]], &counts[f.siteOf[node]].ports
		if f.kinds[node] != Switch {
			count = &counts[f.siteOf[node]].nics
			f.indexInSite[node] = uint32(len(s.hosts))
			s.hosts = append(s.hosts, host{firstNIC: *count})
		}
		f.firstPort[node] = *count
		*count += uint32(len(ports))
	}
	for id := range f.sites {
		s := &f.sites[id]
		s.fabric, s.protocol, s.id, s.peers = f, f.protocol, int32(id), map[connection]*peer{}
		s.nics, s.ports = make([]nic, counts[id].nics), make([]switchPort, counts[id].ports)
		s.control = f.protocol.newController()
		s.annotator, _ = s.control.(congestion.Annotator)
	}
	for node := range int32(len(f.kinds)) {
		if f.kinds[node] == Switch {
			f.makeSwitch(node)
		} else {
			f.makeHost(node)
		}
	}
}

func (f *Fabric) nicsOf(node int32) []nic {
	return f.sites[f.siteOf[node]].nics[f.firstPort[node]:][:len(f.graph.Ports[node])]
}

func (f *Fabric) makeHost(node int32) {
	nics := f.nicsOf(node)
	var h *hub
	if f.kinds[node] == NVSwitch {
		h = &hub{nics: nics, node: node}
		f.hubs = append(f.hubs, h)
	}
	for i := range nics {
		n := &nics[i]
		n.node, n.hub, n.timerAt, n.random = node, h, engine.Never, f.stream(node, i, streamOfPort)
	}
}

func (f *Fabric) makeSwitch(node int32) {
	sw := &networkSwitch{node: node, ports: f.sites[f.siteOf[node]].ports[f.firstPort[node]:][:len(f.graph.Ports[node])]}
	f.switches = append(f.switches, sw)
	for i := range sw.ports {
		sw.ports[i].owner, sw.ports[i].random = sw, f.stream(node, i, streamOfPort)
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
				f.protocol.retransmits = true
			}
			nextPort[node]++
		}
	}
}

func (f *Fabric) makeWire(node int32, number int) *wire {
	s, port, index := &f.sites[f.siteOf[node]], f.graph.Ports[node][number], f.firstPort[node]+uint32(number)
	var w *wire
	if f.kinds[node] == Switch {
		w = &s.ports[index].wire
	} else {
		w = &s.nics[index].wire
	}
	arrival := [...]header{GPU: atGPU, Switch: atSwitch, NVSwitch: atNVSwitch}[f.kinds[port.Peer]]
	*w = wire{
		delay: port.Delay, rate: port.Rate, site: f.siteOf[port.Peer], index: index,
		arrival: arrival | onPort(f.firstPort[port.Peer]+uint32(port.PeerPort)),
	}
	return w
}

// tuneHub finds out which short cuts an NVSwitch's links allow.
func (f *Fabric) tuneHub(h *hub) {
	ports := f.graph.Ports[h.node]
	folded, trusted := true, true
	for i, port := range ports {
		if port.Peer >= f.graph.GPUs || h.nics[i].fault != nil {
			return
		}
		folded = folded && port.Delay == ports[0].Delay
		trusted = trusted && f.hasOneLocalLink(port.Peer)
	}
	for i, port := range ports {
		n := &f.nicsOf(port.Peer)[port.PeerPort]
		n.hub, n.folded, n.trusted, h.nics[i].trusted = h, folded, trusted, trusted
	}
}

// hasOneLocalLink reports whether all but one of a GPU's links go to network switches.
func (f *Fabric) hasOneLocalLink(gpu int32) bool {
	local := func(p route.Port) bool { return f.kinds[p.Peer] != Switch }
	ports := f.graph.Ports[gpu]
	return !slices.ContainsFunc(ports[slices.IndexFunc(ports, local)+1:], local)
}
