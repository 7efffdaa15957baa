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
	to       int32
	NextPort uint16
	// SourceRoute is that of every connection, if no hash has a say in it.
	SourceRoute uint32
	path        route.Path // zero until a connection has started
}

// HadRoute reports whether a connection of the pair has ever started.
func (p *Peer) HadRoute() bool { return p.path.Slowest > 0 }

// Peers holds the pairs whose senders are in one site.
type Peers struct {
	nodes  []lp.Node
	byEnds map[packet.ConnID]*Peer // with source port 0
	recent []*Peer                 // by host, as a ring sends to the same peer again
}

// Of returns a pair's entry.
func (p *Peers) Of(from, to int32) *Peer {
	recent := &p.recent[p.nodes[from].Host]
	if *recent == nil || (*recent).to != to {
		key := packet.Connect(from, to, 0)
		if *recent = p.byEnds[key]; *recent == nil {
			*recent = &Peer{to: to, NextPort: FirstSourcePort}
			p.byEnds[key] = *recent
		}
	}
	return *recent
}

// Used yields each pair with the number of source ports that it has used, modulo
// their range, in no fixed order.
func (p *Peers) Used() iter.Seq2[packet.ConnID, uint16] {
	return func(yield func(packet.ConnID, uint16) bool) {
		for ends, peer := range p.byEnds {
			if !yield(ends, peer.NextPort-FirstSourcePort) {
				return
			}
		}
	}
}
