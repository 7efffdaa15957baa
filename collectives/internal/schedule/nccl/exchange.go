package nccl

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/tuning"
)

// exchange is one member's part in a collective.
type exchange struct {
	wiring
	op     program.Op
	skewed int // as program.Call.Skew
	group  *plan.Group
	set    *tuning.Set
	member int
}

// fill gives a stage the flows of a round.
func (e *exchange) fill(round int, s *plan.Stage) {
	e.round = round
	e.fillNVLink(s)
	switch {
	case e.set.Domains() == 1:
	case e.choice.Algorithm == tuning.Direct:
		fillAllToAll(e, s)
	case e.choice.Algorithm == tuning.DeepEP:
		fillDispatch(e, s)
	default:
		s.Sends, s.Receives = e.connectChannels(s.Sends, forwards), e.connectChannels(s.Receives, backwards)
	}
}

func (e *exchange) fillNVLink(s *plan.Stage) {
	first, end := e.set.Members(e.set.DomainOf(e.member))
	count, place, isChain := end-first, e.member-first, e.op == program.Broadcast
	flowOf := func(sender, receiver, peer int) plan.Flow {
		legs := 1
		if e.choice.Algorithm == tuning.Direct {
			legs = count - 1 + relayedMessages(e, sender)
		}
		return e.flow(e.group.GPU(peer), &e.choice.NVLink, float64(legs)*weight(e, server{sender, sender + 1}, receiver))
	}
	if next := first + (place+1)%count; count > 1 && (!isChain || place < count-1) {
		s.Sends = append(s.Sends, flowOf(e.member, next, next))
	}
	if previous := first + (place+count-1)%count; count > 1 && (!isChain || place > 0) {
		s.Receives = append(s.Receives, flowOf(previous, e.member, previous))
	}
}

// The directions from a member: to those that it sends to, and to those that send to it.
const forwards, backwards = 1, -1

// edge is a connection of the member over the network.
type edge struct {
	peer    int32
	channel int
	legs    int
}

// connectChannels appends the flows of the channels that enter and leave by the member's NIC.
func (e *exchange) connectChannels(flows []plan.Flow, direction int) []plan.Flow {
	own, domain, channels := e.group.GPU(e.member), e.set.DomainOf(e.member), e.choice.Channels
	if e.choice.Algorithm == tuning.NVLSTree {
		channels = 2 * e.set.NICs // a part of the buffer for each NIC, in both trees
	}
	var room [16]edge
	edges := room[:0]
	for channel := range channels {
		if e.set.Gateway(domain, channel) != e.member {
			continue
		}
		e.neighbours(domain, direction, 2*channel >= channels, func(other, legs int) {
			edges = append(edges, edge{e.group.GPU(e.set.Gateway(other, channel)), channel, legs})
		})
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.peer, b.peer) })
	for i := 0; i < len(edges); {
		merged := edges[i]
		_, hashed := e.Path(own, merged.peer)
		for i++; i < len(edges) && !hashed && edges[i].peer == merged.peer; i++ {
			merged.legs += edges[i].legs
		}
		flows = e.connect(flows, own, merged.peer, merged.channel, 1, float64(merged.legs))
	}
	return flows
}

// neighbours yields the domains that one is joined to on a channel, counted round the set,
// and the legs between the two.
func (e *exchange) neighbours(domain, direction int, isSecondHalf bool, yield func(other, legs int)) {
	domains := e.set.Domains()
	switch e.choice.Algorithm {
	case tuning.Ring:
		if other := domain + direction; e.op != program.Broadcast || other >= 0 && other < domains {
			yield(other, 1)
		}
	case tuning.PAT:
		// A share that has to go d domains takes its last step by the lowest bit of d.
		for distance := 1; distance < domains; distance *= 2 {
			yield(domain+direction*distance, (domains-1+distance)/(2*distance))
		}
	default:
		doubleTree(domain, domains, isSecondHalf, func(other int) { yield(other, 1) })
	}
}

// doubleTree yields a domain's parent and children. The second tree is the mirror image of
// the first, or for an odd number of domains is shifted by one, so that its inner domains
// are the leaves of the first.
func doubleTree(domain, domains int, isSecond bool, yield func(other int)) {
	switch {
	case !isSecond:
		binaryTree(domain, domains, yield)
	case domains%2 == 0:
		binaryTree(domains-1-domain, domains, func(other int) { yield(domains - 1 - other) })
	default:
		binaryTree((domain+domains-1)%domains, domains, func(other int) { yield((other + 1) % domains) })
	}
}

// binaryTree has its root at 0, with one child. Any other node lies as many levels above the
// leaves as its number has trailing zero bits.
func binaryTree(node, nodes int, yield func(other int)) {
	if node == 0 {
		yield(1 << (bits.Len(uint(nodes-1)) - 1))
		return
	}
	low := node & -node
	yield(plan.TreeParent(node, nodes))
	if low > 1 {
		yield(node - low/2)
	}
	for step := low / 2; step > 0; step /= 2 {
		if node+step < nodes {
			yield(node + step)
			return
		}
	}
}
