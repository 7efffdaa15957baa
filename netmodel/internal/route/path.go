package route

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weftsim/weft/engine"
)

// bitNanoseconds converts between bytes, bit/s and nanoseconds.
const bitNanoseconds = 8e9

// Scale returns a*b/c rounded down, without overflow on the way. The result is
// capped at 2^60, so that a few of them can be added.
func Scale(a, b, c int64) int64 {
	const limit = 1 << 60
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high >= uint64(c) {
		return limit
	}
	quotient, _ := bits.Div64(high, low, uint64(c))
	return int64(min(quotient, limit))
}

// SendTime returns how long bytes take at a rate in bit/s, rounded down.
func SendTime(bytes, rate int64) engine.Time { return engine.Time(Scale(bytes, bitNanoseconds, rate)) }

// BytesIn returns how many whole bytes a rate in bit/s moves in a span.
func BytesIn(span engine.Time, rate int64) int64 { return Scale(int64(span), rate, bitNanoseconds) }

// Path sums up the first listed path between two endpoints.
type Path struct {
	RTT     engine.Time // the delays both ways, and one payload sent on every link
	Slowest int64       // bit/s
	Links   int
}

// BDP returns the path's bandwidth-delay product in bytes.
func (p Path) BDP() int64 { return BytesIn(p.RTT, p.Slowest) }

// Path measures the way between two endpoints, which must reach each other.
func (t *Table) Path(from, to int32, payloadBytes int64) Path {
	var buffer [8]uint16
	first := t.graph.preferNVSwitches(from, t.nearest(from, to, buffer[:0]))[0]
	return t.follow(&t.graph.Ports[from][first], to, payloadBytes)
}

func (t *Table) follow(port *Port, to int32, payloadBytes int64) Path {
	path := pathOver(port, payloadBytes)
	for port.Peer != to {
		port = t.firstPortOut(port.Peer, to)
		path = path.then(pathOver(port, payloadBytes))
	}
	return path
}

func pathOver(port *Port, payloadBytes int64) Path {
	return Path{2*port.Delay + SendTime(payloadBytes, port.Rate), port.Rate, 1}
}

func (p Path) then(rest Path) Path {
	return Path{p.RTT + rest.RTT, min(p.Slowest, rest.Slowest), p.Links + rest.Links}
}

// firstPortOut returns the first listed port of a switch towards a GPU that it reaches.
func (t *Table) firstPortOut(node, to int32) *Port {
	router, ports := t.Router(node), t.graph.Ports[node]
	switch hops := router.towards(to); hops.count {
	case 0:
		var buffer [8]uint16
		return &ports[t.graph.portsTo(node, to, buffer[:0])[0]]
	case 1:
		return &ports[hops.first]
	default:
		return &ports[router.pool[hops.first]]
	}
}

// tail is the path to some GPU from a switch. The paths from neighbouring classes
// mostly meet at their second switch, and from there on are followed only once.
type tail struct {
	from int32 // 0, which is no switch, at first
	Path
}

// head is the path over the first two links from some GPU, which most targets share.
type head struct {
	first, second *Port
	Path
}

func (t *Table) followUsing(last *head, known *tail, port *Port, to int32, payloadBytes int64) Path {
	second := t.firstPortOut(port.Peer, to)
	if last.first != port || last.second != second {
		*last = head{port, second, pathOver(port, payloadBytes).then(pathOver(second, payloadBytes))}
	}
	if second.Peer == to {
		return last.Path
	}
	if known.from != second.Peer {
		*known = tail{second.Peer, t.follow(t.firstPortOut(second.Peer, to), to, payloadBytes)}
	}
	return last.then(known.Path)
}

// Extremes holds the largest round trip and the largest bandwidth-delay product
// among all pairs of GPUs.
type Extremes struct {
	RTT   engine.Time
	BDP   int64
	Links int // of the path with that round trip
}

func (e *Extremes) include(p Path) {
	if e.BDP = max(e.BDP, p.BDP()); p.RTT > e.RTT {
		e.RTT, e.Links = p.RTT, p.Links
	}
}

// Extremes looks at each pair's first listed path and, as SimAI does here,
// gives NVSwitches no preference at the sender.
func (t *Table) Extremes(payloadBytes int64) Extremes {
	var e Extremes
	for gpu, order := range t.hostOrder {
		previous := int32(None)
		for _, i := range order {
			if port := &t.graph.Ports[gpu][i]; port.Peer < t.graph.GPUs && port.Peer != previous {
				e.include(t.follow(port, port.Peer, payloadBytes))
				previous = port.Peer
			}
		}
	}
	// Higher switches are listed first, so their paths are the likelier to count.
	for index, c := range slices.Backward(t.components) {
		tails, last := make([]tail, len(c.classes)), head{}
		var within Path // the last that broke no record, which spares its repeats a division
		for _, sources := range c.classes {
			for class, targets := range c.classes {
				port := t.firstPortInto(int32(index), sources[0], targets[0])
				if port == nil {
					continue
				}
				path := t.followUsing(&last, &tails[class], port, targets[0], payloadBytes)
				if path == within || path.RTT <= e.RTT && path.BDP() <= e.BDP {
					within = path
				} else if t.anyPairUses(port.Peer, sources, targets) {
					e.include(path)
				}
			}
		}
	}
	return e
}

// NVLinkBDP returns the largest bandwidth-delay product of a way into an NVSwitch and out by
// a link like it. Extremes misses that if all of a domain's GPUs also share a NIC.
func (t *Table) NVLinkBDP(payloadBytes int64) (bytes int64) {
	for _, ports := range t.graph.Ports[:t.graph.GPUs] {
		for i := range ports {
			if t.graph.NVSwitch[ports[i].Peer] {
				link := pathOver(&ports[i], payloadBytes)
				bytes = max(bytes, link.then(link).BDP())
			}
		}
	}
	return bytes
}

// firstPortInto returns the first port of the shortest way through one
// component, or nil.
func (t *Table) firstPortInto(component, from, to int32) *Port {
	var best *Port
	shortest := math.MaxInt
	for port := range t.portsInto(component, from) {
		if links := t.linksLeft(port.Peer, to); links != None && links < shortest {
			best, shortest = port, links
		}
	}
	return best
}

// anyPairUses reports whether some source's first listed path to some target
// begins at a switch. The others have a shorter way through another component.
func (t *Table) anyPairUses(node int32, sources, targets []int32) bool {
	var buffer [8]uint16
	for _, from := range sources {
		for _, to := range slices.Backward(targets) {
			if from != to && t.graph.Ports[from][t.nearest(from, to, buffer[:0])[0]].Peer == node {
				return true
			}
		}
	}
	return false
}
