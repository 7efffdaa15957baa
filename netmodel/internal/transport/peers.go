package transport

import (
	"iter"

	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// FirstSourcePort is that of a pair's first connection.
const FirstSourcePort = 10000

// Peer is what a site remembers about an ordered pair of nodes.
type Peer struct {
	// SourceRoute is that of every connection, if no hash has a say in it.
	SourceRoute uint32
	path        uint32 // in Peers.paths; 0 until a connection has started
	NextPort    uint16
}

// HadRoute reports whether a connection of the pair has ever started.
func (p *Peer) HadRoute() bool { return p.path > 0 }

// Peers holds the pairs whose senders are in one site. An all-to-all has as many
// pairs as flows, so they are small and hold no pointers.
type Peers struct {
	nodes []lp.Node
	hosts []hostPeers
	all   []Peer
	// A fabric has few kinds of path.
	paths     []route.Path
	pathIndex map[route.Path]uint32
}

type hostPeers struct {
	// The last that was looked up, as a ring sends to the same peer again.
	lastTo    int32
	lastIndex uint32
	node      int32
	byNode    map[int32]uint32
}

// NewPeers returns the pairs of a site with a number of hosts.
func NewPeers(nodes []lp.Node, hosts int) Peers {
	return Peers{nodes: nodes, hosts: make([]hostPeers, hosts), paths: make([]route.Path, 1), pathIndex: map[route.Path]uint32{}}
}

// Of returns a pair's entry, valid until the next call.
func (p *Peers) Of(from, to int32) *Peer {
	index := p.index(from, to)
	return &p.all[index]
}

func (p *Peers) index(from, to int32) uint32 {
	host := &p.hosts[p.nodes[from].Host]
	if host.byNode == nil {
		host.node, host.byNode = from, map[int32]uint32{}
	} else if host.lastTo == to {
		return host.lastIndex
	}
	index, known := host.byNode[to]
	if !known {
		index, p.all = uint32(len(p.all)), append(p.all, Peer{NextPort: FirstSourcePort})
		host.byNode[to] = index
	}
	host.lastTo, host.lastIndex = to, index
	return index
}

func (p *Peers) setPath(peer *Peer, path route.Path) {
	if peer.path = p.pathIndex[path]; peer.path == 0 {
		peer.path, p.paths = uint32(len(p.paths)), append(p.paths, path)
		p.pathIndex[path] = peer.path
	}
}

// Used yields each pair with the number of source ports that it has used, modulo
// their range, in no fixed order.
func (p *Peers) Used() iter.Seq2[packet.ConnID, uint16] {
	return func(yield func(packet.ConnID, uint16) bool) {
		for _, host := range p.hosts {
			for to, index := range host.byNode {
				if !yield(packet.Connect(host.node, to, 0), p.all[index].NextPort-FirstSourcePort) {
					return
				}
			}
		}
	}
}
