package nccl

import (
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
)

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
			return e.connect(flows, gpu, e.group.GPU(peer), 0, (from.end-from.first)*e.choice.Channels, weight(e, from, receiver))
		case noRelay:
			return e.connect(flows, gpu, e.group.GPU(peer), 0, e.choice.Channels, weight(e, server{sender, sender + 1}, receiver))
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

// weight returns the mean size of some senders' messages to a receiver, over the mean of all.
func weight(e *exchange, senders server, receiver int) float64 {
	switch {
	case e.skewed == 0 || e.skew == 0:
		return 1
	case e.skewed > 0:
		return program.Load(e.skew, e.set.Ranks, receiver)
	}
	return meanLoad(e, senders)
}

func meanLoad(e *exchange, members server) float64 {
	others := float64(members.end - members.first - 1)
	return (program.Load(e.skew, e.set.Ranks, members.first) + float64(others*program.Load(e.skew, e.set.Ranks, 1))) / (others + 1)
}

// fillDispatch has a member send to its counterpart in every other domain, which takes the
// tokens for all of that domain. A smaller domain's members stand in for several.
func fillDispatch(e *exchange, s *plan.Stage) {
	gpu, own := e.group.GPU(e.member), server{}
	own.first, own.end = e.set.Members(e.set.DomainOf(e.member))
	for domain := range e.set.Domains() {
		var other server
		if other.first, other.end = e.set.Members(domain); other == own {
			continue
		}
		out, in := 1.0, 1.0
		if e.skewed != 0 && e.skew != 0 {
			if out, in = meanLoad(e, other), meanLoad(e, own); e.skewed < 0 {
				out, in = in, out
			}
		}
		place := e.member - own.first
		s.Sends = e.connect(s.Sends, gpu, e.group.GPU(other.first+place%(other.end-other.first)), 0, e.choice.Channels, out)
		for sender := other.first + place; sender < other.end; sender += own.end - own.first {
			s.Receives = e.connect(s.Receives, gpu, e.group.GPU(sender), 0, e.choice.Channels, in)
		}
	}
}
