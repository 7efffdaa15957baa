package nccl

import "github.com/weftsim/weft/collectives/internal/plan"

// With PXN, a message for another domain leaves its server by the member on the receiver's
// rail. It streams through that relay, so its two legs run at once. A server that has no
// member on that rail sends from each one's own NIC.

// server is the members of a set on one server: from first up to, but without, end.
type server struct{ first, end int }

func serverOf(e *exchange, member int) server {
	perServer := int32(e.GPUsPerServer)
	s, own := server{member, member + 1}, e.group.GPU(member)/perServer
	for e.usesPXN() && s.first > 0 && e.group.GPU(s.first-1)/perServer == own {
		s.first--
	}
	for e.usesPXN() && s.end < e.group.Size && e.group.GPU(s.end)/perServer == own {
		s.end++
	}
	return s
}

const noRelay = -1

// relay returns the member that carries all of a server's messages to a receiver, or noRelay.
func (s server) relay(e *exchange, receiver int) int {
	perServer := int32(e.GPUsPerServer)
	for member := s.first; member < s.end; member++ {
		if (e.group.GPU(member)-e.group.GPU(receiver))%perServer == 0 {
			return member
		}
	}
	return noRelay
}

// eachOutside yields the members of the other domains.
func eachOutside(e *exchange, yield func(member int)) {
	first, end := e.set.Members(e.set.DomainOf(e.member))
	for member := range e.group.Size - (end - first) {
		yield((end + member) % e.group.Size)
	}
}

// relayedMessages counts those of a sender in the member's domain that cross NVLink first.
func relayedMessages(e *exchange, sender int) (count int) {
	own := serverOf(e, sender)
	eachOutside(e, func(receiver int) {
		if relay := own.relay(e, receiver); relay != noRelay && relay != sender {
			count++
		}
	})
	return count
}

func fillAllToAll(e *exchange, s *plan.Stage) {
	gpu, own, theirs := e.group.GPU(e.member), serverOf(e, e.member), server{}
	// Each message keeps its own connections, whichever NIC it leaves by.
	connect := func(flows []plan.Flow, from server, sender, receiver, peer int) []plan.Flow {
		switch from.relay(e, receiver) {
		case sender:
			return e.connect(flows, gpu, e.group.GPU(peer), 0, (from.end-from.first)*e.choice.Channels, 1)
		case noRelay:
			return e.connect(flows, gpu, e.group.GPU(peer), 0, e.choice.Channels, 1)
		}
		return flows
	}
	eachOutside(e, func(peer int) {
		if peer < theirs.first || peer >= theirs.end {
			theirs = serverOf(e, peer)
		}
		s.Sends, s.Receives = connect(s.Sends, own, e.member, peer, peer), connect(s.Receives, theirs, peer, e.member, peer)
	})
}
