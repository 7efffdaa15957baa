package netmodel

import "github.com/weftsim/weft/netmodel/internal/route"

// In a two-tier fabric the first switch on a packet's way is the only one that
// hashes. Where routes never change and the controller needs no note, the sender
// works out that switch's choice once for the flow, for its data and for its
// ACKs, and puts the two port numbers plus 1 in the note.

func (p *packet) hint() uint16 { return uint16(p.flow >> (32 + 16*(p.head&kindAck))) }

func (f *Fabric) acceptHints() {
	for _, sw := range f.switches {
		for i, port := range f.graph.Ports[sw.node] {
			if port.Peer < f.graph.GPUs {
				sw.entrances[i].hinted = ^uint16(0)
			}
		}
	}
}

func (s *site) hints(q *queuePair) uint32 {
	if q.peer.fixedHints != 0 || !s.protocol.plain || s.isLocal(q) {
		return q.peer.fixedHints
	}
	s.tally.took[sourceRoutes] = true
	data, dataIsFixed := s.fabric.hint(q.conn.dataHeader(), q.lane)
	ack, ackIsFixed := s.fabric.hint(q.conn.ackHeader(), -1)
	if dataIsFixed && ackIsFixed {
		q.peer.fixedHints = ack<<16 | data
	}
	return ack<<16 | data
}

// hint returns 0 if the first hop is not a switch. The ends are GPUs with a route.
func (f *Fabric) hint(h route.Header, lane int32) (hint uint32, fixed bool) {
	first := f.graph.Ports[h.From][f.routes.HostPort(h, lane)].Peer
	if first < f.graph.GPUs {
		return 0, false
	}
	router := f.routes.Router(first)
	if port := router.OnlyPort(h.To); port != route.None {
		return uint32(port) + 1, f.routes.HasOneFirstHop(h.From, h.To)
	}
	return uint32(router.Port(h)) + 1, false
}
