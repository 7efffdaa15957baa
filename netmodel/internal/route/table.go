package route

import (
	"math"
	"slices"
)

// None stands for the port when there is no route.
const None = -1

// Table holds the routes of a graph. It does not change once built, so every
// LP may read it.
type Table struct {
	graph      *Graph
	hostOrder  [][]uint16 // each GPU's live ports in search order
	routers    []Router   // by node id less the GPUs
	components []component
	// attachments[colour][gpu] is how a GPU hangs on the component of that
	// colour. Components that share no GPU share a colour, and so an array.
	attachments [][]attachment
}

type component struct {
	switches []int32
	classes  [][]int32 // the GPUs of each class
}

type attachment struct {
	component, class int32
	node, port       int32 // the switch and its port, if there is only one link
}

// Router holds one switch's routes.
type Router struct {
	attachments []attachment
	// next is by class, and shared with other switches. It says nothing of the GPUs
	// that have their only link to this one.
	next      []nextHops
	pool      []uint16
	node      int32
	component int32
	graph     *Graph
}

// nextHops is a run of Router.pool, empty at a class's own switches. A single
// port stands in first itself.
type nextHops struct {
	first uint32
	count uint16
	links uint16 // to the GPU; 0 if it cannot be reached
}

// Router returns a switch's routes.
func (t *Table) Router(node int32) *Router { return &t.routers[node-t.graph.GPUs] }

// OnlyPort returns the port towards a GPU if there is just one, and otherwise
// None. It is the quick half of Port.
func (r *Router) OnlyPort(node int32) int {
	if uint(node) >= uint(len(r.attachments)) {
		return None
	}
	switch a := &r.attachments[node]; {
	case a.node == r.node:
		return int(a.port)
	case a.component == r.component && r.next[a.class].count == 1:
		return int(r.next[a.class].first)
	}
	return None
}

// Port returns the port by which a packet for a GPU leaves, or None.
func (r *Router) Port(h Header) int {
	hops := r.towards(h.To)
	switch hops.links {
	case 0:
		return None
	case 1:
		var buffer [8]uint16
		return h.pick(r.graph.seed(r.node), r.graph.portsTo(r.node, h.To, buffer[:0]))
	default:
		if hops.count == 1 {
			return int(hops.first)
		}
		return h.pick(r.graph.seed(r.node), r.pool[hops.first:][:hops.count])
	}
}

// Ports returns all the ports that Port chooses among. It may use a buffer.
func (r *Router) Ports(gpu int32, buffer []uint16) []uint16 {
	switch hops := r.towards(gpu); {
	case hops.links == 1:
		return r.graph.portsTo(r.node, gpu, buffer)
	case hops.count == 1:
		return append(buffer, uint16(hops.first))
	default:
		return r.pool[hops.first:][:hops.count]
	}
}

func (r *Router) towards(gpu int32) nextHops {
	switch a := &r.attachments[gpu]; {
	case a.node == r.node:
		return nextHops{links: 1}
	case a.component == r.component:
		return r.next[a.class]
	}
	return nextHops{}
}

// portsTo appends the live ports of a switch that lead straight to a GPU.
func (g *Graph) portsTo(node, gpu int32, ports []uint16) []uint16 {
	for _, port := range g.Ports[gpu] {
		if port.Peer == node && !port.Down {
			ports = append(ports, uint16(port.PeerPort))
		}
	}
	return ports
}

// HostPort returns the port by which an endpoint sends a packet, or None. An
// NVSwitch is an endpoint only for its own GPUs. An nvSwitch of 0 or more takes the
// place of the hash among NVSwitches, counting from the lowest.
func (t *Table) HostPort(h Header, nvSwitch int32) int {
	var buffer [8]uint16
	ports := t.graph.preferNVSwitches(h.From, t.nearest(h.From, h.To, buffer[:0]))
	if len(ports) == 0 {
		return None
	}
	if len(ports) > 1 && nvSwitch >= 0 && t.graph.NVSwitch[t.graph.Ports[h.From][ports[0]].Peer] {
		return int(ports[len(ports)-1-int(nvSwitch)%len(ports)])
	}
	if h.From >= t.graph.GPUs { // an NVSwitch sends by the port that it would forward by
		return h.pick(t.graph.seed(h.From), ports)
	}
	return h.pick(hostSeed, ports)
}

// nvSwitchRates appends the slowest rate on the way through each NVSwitch that
// HostPort can choose, from the lowest.
func (t *Table) nvSwitchRates(from, to int32, rates []int64) []int64 {
	var buffer [8]uint16
	for _, i := range slices.Backward(t.graph.preferNVSwitches(from, t.nearest(from, to, buffer[:0]))) {
		if port := &t.graph.Ports[from][i]; t.graph.NVSwitch[port.Peer] {
			rates = append(rates, t.follow(port, to, 0).Slowest)
		}
	}
	return rates
}

// leastStripeBytes is the largest payload of one NVLink transaction. A message
// that has less for each NVSwitch takes just one.
const leastStripeBytes = 256

// Stripes divides a message among the NVSwitches between its ends, in proportion to
// their rates. It returns the bytes of each in a buffer, or none if the message goes in one
// piece, and the sum of the rates.
func (t *Table) Stripes(from, to int32, bytes int64, buffer []int64) (stripes []int64, rate int64) {
	stripes = t.nvSwitchRates(from, to, buffer[:0])
	count := int64(len(stripes))
	if count < 2 || bytes < count*leastStripeBytes {
		return stripes[:0], 0
	}
	for _, own := range stripes {
		rate += own
	}
	// Each stripe has a byte for sure, and its share of the rest.
	bytesLeft, rateLeft := bytes-count, rate
	for i, own := range stripes {
		share := Scale(bytesLeft, own, rateLeft)
		stripes[i], bytesLeft, rateLeft = share+1, bytesLeft-share, rateLeft-own
	}
	return stripes, rate
}

// Reaches reports whether one endpoint has a route to another.
func (t *Table) Reaches(from, to int32) bool {
	var buffer [8]uint16
	return len(t.nearest(from, to, buffer[:0])) > 0
}

// HasOneFirstHop reports whether just one port of an endpoint begins a shortest path.
func (t *Table) HasOneFirstHop(from, to int32) bool {
	var buffer [8]uint16
	return len(t.nearest(from, to, buffer[:0])) == 1
}

// nearest appends an endpoint's ports that begin a shortest path.
func (t *Table) nearest(from, to int32, ports []uint16) []uint16 {
	g := t.graph
	if from >= g.GPUs {
		return g.portsTo(from, to, ports)
	}
	best := math.MaxInt
	for _, port := range t.hostOrder[from] {
		switch links := t.linksLeft(g.Ports[from][port].Peer, to); {
		case links == None || links > best:
		case links < best:
			best, ports = links, append(ports[:0], port)
		default:
			ports = append(ports, port)
		}
	}
	return ports
}

// linksLeft returns how far a packet that has got to a node still has to go.
func (t *Table) linksLeft(node, to int32) int {
	if node == to {
		return 0
	}
	if node >= t.graph.GPUs && to < t.graph.GPUs {
		if links := t.Router(node).towards(to).links; links > 0 {
			return int(links)
		}
	}
	return None
}

// JoinsAll reports whether one component holds every GPU, which is enough for
// all of them to reach each other while no link is down.
func (t *Table) JoinsAll() bool {
	for _, c := range t.components {
		gpus := 0
		for _, class := range c.classes {
			gpus += len(class)
		}
		if gpus == int(t.graph.GPUs) {
			return true
		}
	}
	return false
}
