package fluid

import (
	"math"

	"github.com/weftsim/weft/netmodel/internal/blueprint"
	"github.com/weftsim/weft/netmodel/internal/fairshare"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// links is the table of all that flows share. A cable is the links 2i and 2i+1, of which
// the first leads up. The cables of the topology come first, and then the pools.
type links struct {
	*blueprint.Blueprint
	shared    fairshare.Links
	bytes     []int64    // by link, of the flows that have ended
	firstPort []int32    // by node, in ports
	ports     []portLink // by node and port
	pools     []pool
	// ownerOf gives each cable the region that it begins in, or inSite.
	ownerOf      []int32
	regions      int
	hasEvenTiers bool
	framing      [2]framing                             // of NVLink and of the network
	ailing       map[blueprint.Pair]blueprint.Condition // as in blueprint.Failures
}

const (
	inSite = -1
	noPool = -1
)

type portLink struct {
	link, pool int32
	index      int32 // in the pool
}

// end is a port of a node.
type end struct{ node, port int32 }

func newLinks(b *blueprint.Blueprint) *links {
	l := &links{Blueprint: b, firstPort: make([]int32, len(b.Graph.Ports)+1), framing: framings(b.Config)}
	for node, ports := range b.Graph.Ports {
		l.firstPort[node+1] = l.firstPort[node] + int32(len(ports))
	}
	l.ports = make([]portLink, 2*len(b.Topology.Links))
	cables := l.listCables()
	for i, lower := range cables {
		up := int32(2 * i)
		*l.at(lower), *l.at(l.far(lower)) = portLink{link: up, pool: noPool}, portLink{link: up + 1, pool: noPool}
	}
	l.pools = findPools(l, cables)
	l.bytes = make([]int64, 2*(len(cables)+len(l.pools)))
	l.shared = fairshare.NewLinks(len(l.bytes))
	l.findOwners(cables)
	for _, lower := range cables {
		l.measure(lower)
	}
	for i := range l.pools {
		l.pools[i].attach(l, int32(2*(len(cables)+i)))
	}
	l.hasEvenTiers = hasEvenTiers(l, cables)
	return l
}

// listCables returns the lower end of each cable. Those of a switch stand together, and so
// do those of a GPU's NVSwitches, as they are used together.
func (l *links) listCables() []end {
	cables := make([]end, 0, len(l.Topology.Links))
	for node, ports := range l.Graph.Ports {
		for i, port := range ports {
			if e := (end{int32(node), int32(i)}); port.Peer < l.Graph.GPUs && l.isSwitch(e.node) {
				cables = append(cables, l.far(e))
			} else if l.isBelow(e.node, port.Peer) && (e.node >= l.Graph.GPUs || !l.isSwitch(port.Peer)) {
				cables = append(cables, e)
			}
		}
	}
	return cables
}

func (l *links) at(e end) *portLink { return &l.ports[l.firstPort[e.node]+e.port] }

func (l *links) port(e end) *route.Port { return &l.Graph.Ports[e.node][e.port] }

func (l *links) far(e end) end { return end{l.port(e).Peer, l.port(e).PeerPort} }

func (l *links) isSwitch(node int32) bool { return l.Topology.Nodes[node] == topology.Switch }

func (l *links) isBelow(a, b int32) bool {
	return l.Tiers[a] < l.Tiers[b] || l.Tiers[a] == l.Tiers[b] && a < b
}

// findOwners gives a site the cables between its nodes, unless a path from elsewhere can
// enter it. Any other goes to the region of its lowest switch.
func (l *links) findOwners(cables []end) {
	isOpen := make([]bool, l.Sites.Count)
	for _, lower := range cables {
		if l.Graph.NVSwitch[lower.node] && l.isSwitch(l.port(lower).Peer) {
			isOpen[l.Sites.Of[lower.node]] = true
		}
	}
	regionOf := map[int32]int32{}
	own := func(lower end) int32 {
		node, peer := lower.node, l.port(lower).Peer
		if site := l.Sites.Of[node]; !l.isSwitch(peer) && l.Sites.Of[peer] == site && !isOpen[site] {
			return inSite
		}
		if node < l.Graph.GPUs {
			node = peer
		}
		if _, known := regionOf[node]; !known {
			regionOf[node] = int32(len(regionOf))
		}
		return regionOf[node]
	}
	for _, lower := range cables {
		l.ownerOf = append(l.ownerOf, own(lower))
	}
	for _, p := range l.pools {
		l.ownerOf = append(l.ownerOf, own(p.cables[0]))
	}
	l.regions = len(regionOf)
}

func (l *links) framingOf(e end) *framing {
	if l.isSwitch(e.node) || l.isSwitch(l.port(e).Peer) {
		return &l.framing[1]
	}
	return &l.framing[0]
}

// timeOf returns the nanoseconds for which bytes occupy a link.
func (l *links) timeOf(bytes, rate int64) float64 {
	if l.Topology.ExactRates {
		return float64(bytes) * 8e9 / float64(rate)
	}
	return float64(route.SendTime(bytes, rate))
}

// leastPacketTime stands for a time that is rounded down to nothing.
const leastPacketTime = 1.0 / 1024

func (l *links) condition(e end) blueprint.Condition {
	if len(l.ailing) > 0 {
		if c, ails := l.ailing[blueprint.PairOf(e.node, l.port(e).Peer)]; ails {
			return c
		}
	}
	return blueprint.Healthy()
}

// rate returns that of a port's cable now.
func (l *links) rate(e end) int64 { return l.condition(e).Rate(l.port(e).Rate) }

// measure sets the capacities of a port's cable, which has no flows.
func (l *links) measure(e end) {
	if l.at(e).link%2 == 1 {
		e = l.far(e)
	}
	alone, shared := l.capacity(e)
	l.set(l.at(e).link, e, alone, shared)
}

// capacity returns a cable's packets a nanosecond, without and with an equal flow's ACKs.
func (l *links) capacity(e end) (alone, shared float64) {
	f, rate := l.framingOf(e), l.rate(e)
	packet := max(l.timeOf(f.payloadBytes+f.headerBytes, rate), leastPacketTime)
	return 1 / packet, 1 / (packet + l.timeOf(f.ackBytes, rate)/f.packetsPerAck)
}

// set gives both directions their capacities.
func (l *links) set(up int32, lower end, alone, shared float64) {
	l.shared.Set(up, alone, shared, l.queues(lower.node))
	l.shared.Set(up+1, alone, shared, l.queues(l.port(lower).Peer))
}

// queues reports whether a node is a network switch, and no shared NIC.
func (l *links) queues(node int32) bool { return l.isSwitch(node) && !l.IsNIC[node] }

// sentBytes returns what the flows that have ended took through a port.
func (l *links) sentBytes(e end) int64 {
	p := l.at(e)
	bytes := l.bytes[p.link]
	if p.pool != noPool {
		const mostExact = math.MaxInt64 >> 10 << 10 // as a float64, which rounds the very most up
		network.AddBytes(&bytes, int64(float64(min(l.bytes[p.pool], mostExact))*l.poolOf(p.pool).parts[p.index]))
	}
	return bytes
}

func (l *links) poolOf(link int32) *pool { return &l.pools[int(link)/2-len(l.Topology.Links)] }
