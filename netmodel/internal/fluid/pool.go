package fluid

import (
	"math"
	"slices"

	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// pool is cables that a flow is spread over, taken as one. A bundle is a GPU's links to
// several NVSwitches. A trunk, under any routing but ECMP, is all links from a leaf or a
// pod to the tier above.
type pool struct {
	cables []end // their lower ends
	// feeders are the cables by which traffic comes up to a trunk. If they cannot fill
	// it, it is left without a limit, and joins no flows in a set.
	feeders []end
	up      int32     // its first link
	parts   []float64 // of its traffic, by cable
	// isEven says that each cable gets the same, so the slowest sets the pace. Under Ultra
	// Ethernet none does: what a slow cable trims is sent again over another.
	isEven bool
	// isBroken says that the routes still lead over a cable that is down.
	isBroken bool
}

func findPools(l *links, cables []end) (pools []pool) {
	for gpu := range l.Graph.GPUs {
		var bundle []end
		for i, port := range l.Graph.Ports[gpu] {
			if l.Graph.NVSwitch[port.Peer] {
				bundle = append(bundle, end{gpu, int32(i)})
			}
		}
		if len(bundle) > 1 {
			pools = append(pools, pool{cables: bundle})
		}
	}
	if l.Config.Routing != config.ECMP {
		pools = append(pools, findTrunks(l, cables)...)
	}
	return pools
}

// findTrunks goes up tier by tier. The switches that the tiers below have joined are a pod.
func findTrunks(l *links, cables []end) (trunks []pool) {
	pods := make([]int32, len(l.Tiers)) // a forest, by node
	for node := range pods {
		pods[node] = int32(node)
	}
	podOf := func(node int32) int32 {
		for ; pods[node] != node; node = pods[node] {
			pods[node] = pods[pods[node]]
		}
		return node
	}
	for tier := 1; tier < slices.Max(l.Tiers); tier++ {
		trunkOf, first := map[int32]int{}, len(trunks)
		for _, c := range cables {
			if l.Tiers[c.node] == tier && l.Tiers[l.port(c).Peer] > tier {
				if _, known := trunkOf[podOf(c.node)]; !known {
					trunkOf[podOf(c.node)], trunks = len(trunks), append(trunks, pool{isEven: l.Config.Routing == config.Spray && l.Config.Transport != config.UET})
				}
				t := &trunks[trunkOf[podOf(c.node)]]
				t.cables = append(t.cables, c)
			}
		}
		for _, c := range cables {
			if upper := l.port(c).Peer; l.Tiers[upper] == tier {
				if t, known := trunkOf[podOf(upper)]; known {
					trunks[t].feeders = append(trunks[t].feeders, c)
				}
			}
		}
		for _, t := range trunks[first:] {
			for _, c := range t.cables {
				pods[podOf(c.node)] = podOf(l.port(c).Peer)
			}
		}
	}
	return trunks
}

func (p *pool) attach(l *links, up int32) {
	p.up, p.parts = up, make([]float64, len(p.cables))
	for i, c := range p.cables {
		near, far := l.at(c), l.at(l.far(c))
		near.pool, near.index, far.pool, far.index = up, int32(i), up+1, int32(i)
	}
	p.measure(l)
}

// measure sets the capacity from the cables that are not down, and hands the bytes so far
// to those that carried them.
func (p *pool) measure(l *links) {
	for _, c := range p.cables {
		for _, e := range [...]end{c, l.far(c)} {
			l.bytes[l.at(e).link] = l.sentBytes(e)
		}
	}
	l.bytes[p.up], l.bytes[p.up+1] = 0, 0

	p.isBroken = slices.ContainsFunc(p.cables, func(c end) bool { return l.condition(c).IsDown && !l.port(c).Down })
	var alone, shared, fed float64
	leastAlone, leastShared := math.Inf(1), math.Inf(1)
	for _, c := range p.cables {
		if a, s := l.capacity(c); p.isEven && !l.port(c).Down {
			leastAlone, leastShared = min(leastAlone, a), min(leastShared, s)
		}
	}
	for i, c := range p.cables {
		if p.parts[i] = 0; !l.port(c).Down {
			a, s := l.capacity(c)
			p.parts[i], alone, shared = min(a, leastAlone), alone+min(a, leastAlone), shared+min(s, leastShared)
		}
	}
	for i := range p.parts {
		p.parts[i] /= max(alone, math.SmallestNonzeroFloat64)
	}
	for _, c := range p.feeders {
		a, _ := l.capacity(c)
		fed += a
	}
	const roundingError = 1e-9
	if len(p.feeders) > 0 && fed <= alone*(1+roundingError) {
		alone, shared = math.Inf(1), math.Inf(1)
	}
	l.set(p.up, p.cables[0], alone, shared)
}

// hasEvenTiers reports whether no link will change, and every cable between switches goes up
// one tier, in a trunk, and is like all others of its tier.
func hasEvenTiers(l *links, cables []end) bool {
	first := map[int]*route.Port{}
	for _, c := range cables {
		port, tier := l.port(c), l.Tiers[c.node]
		if c.node < l.Graph.GPUs {
			continue
		}
		if first[tier] == nil {
			first[tier] = port
		}
		if l.at(c).pool == noPool || !l.isSwitch(c.node) || !l.isSwitch(port.Peer) || l.Tiers[port.Peer] != tier+1 || port.Rate != first[tier].Rate || port.Delay != first[tier].Delay {
			return false
		}
	}
	return len(l.Config.Failures) == 0
}

// standsForAll reports whether all shortest paths between the leaves of one have its trunks
// and times. They do if it goes straight up and down between two pods that only its top tier
// joins, since any other must climb as high, and so cannot stray.
func (l *links) standsForAll(path []end) bool {
	top := len(path) / 2
	return l.hasEvenTiers && len(path)%2 == 0 && top > 1 && l.Tiers[path[top].node] == top && l.at(path[top-1]).pool/2 != l.at(path[top]).pool/2
}
