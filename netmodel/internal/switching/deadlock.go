package switching

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// portName is a node's port, counted from 0.
type portName struct{ node, port int32 }

// DescribeDeadlock names a cycle of ports that pause each other in a fabric with
// no event left, or returns "".
//
// A port stays paused only while the next switch holds packets that it sent. Those
// wait at another port that is paused, so a walk along them comes round.
func DescribeDeadlock(graph *route.Graph, portsOf func(node int32) []Port) string {
	for node := graph.GPUs; int(node) < len(graph.Ports); node++ {
		ports := portsOf(node)
		for i := range ports {
			if ports[i].paused {
				return describeCycle(graph, findCycle(graph, portsOf, portName{node, int32(i)}))
			}
		}
	}
	return ""
}

func findCycle(graph *route.Graph, portsOf func(node int32) []Port, at portName) (walk []portName) {
	for !slices.Contains(walk, at) {
		walk = append(walk, at)
		link := graph.Ports[at.node][at.port]
		ports := portsOf(link.Peer)
		cameByLink := func(a packet.Arrival) bool { return a.Event.Head.Port() == ports[link.PeerPort].Index }
		next := slices.IndexFunc(ports, func(out Port) bool { return slices.ContainsFunc(out.Queue.Admitted(), cameByLink) })
		if next < 0 {
			return nil
		}
		at = portName{link.Peer, int32(next)}
	}
	return walk[slices.Index(walk, at):]
}

func describeCycle(graph *route.Graph, cycle []portName) string {
	if len(cycle) == 0 {
		return ""
	}
	var parts []string
	for _, p := range cycle {
		parts = append(parts, fmt.Sprintf("switch %d port %d (to %d)", graph.ID(p.node), p.port+1, graph.ID(graph.Ports[p.node][p.port].Peer)))
	}
	return "the cause is a PFC deadlock, in which each of these ports is paused until the next can send, and the last waits for the first: " + strings.Join(parts, ", ")
}
