package fluid

import (
	"iter"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/network"
)

// Counters implements Network. There are no packets to count.
func (n *Fluid) Counters() network.Counters { return n.counted.Counters() }

// Stats implements Network. An event is a callback, or a new rate for a flow between servers.
func (n *Fluid) Stats() engine.Stats { return n.engine.Stats() }

// ContendedShare returns the share of the bytes between servers whose flows were slowed at
// the port of a switch, where packets would have queued. It may be called when Counters may.
func (n *Fluid) ContendedShare() float64 {
	var all, slowed int64
	for i := range n.tallies {
		network.AddBytes(&all, n.tallies[i].networkBytes)
		network.AddBytes(&slowed, n.tallies[i].slowedBytes)
	}
	return float64(slowed) / float64(max(all, 1))
}

// Diagnose implements network.Diagnoser. Flows are never stuck, so a stall is at the last callback.
func (n *Fluid) Diagnose() (at engine.Time, cause string) {
	if fatal := n.counted.FirstFatal(); fatal.Err != nil {
		return fatal.At, ""
	}
	for i := range n.sites {
		at = max(at, n.sites[i].now)
	}
	return at, ""
}

// Largest is as that of a Fabric.
func (n *Fluid) Largest() (rtt engine.Time, bdpBytes int64) {
	return max(n.links.Largest.RTT, 1), max(n.links.Largest.BDP, 1)
}

// PacketBytes returns the size on the wire of a packet with a whole payload.
func (n *Fluid) PacketBytes() int64 {
	return n.links.framing[1].payloadBytes + n.links.framing[1].headerBytes
}

// TakeRecords is as that of a Fabric. There are no pauses.
func (n *Fluid) TakeRecords(flows []network.FlowRecord, pauses []network.PauseRecord) ([]network.FlowRecord, []network.PauseRecord) {
	old := len(flows)
	flows, _ = n.counted.Take(flows, nil)
	n.links.PutIDs(flows[old:], nil)
	return flows, pauses
}

// Ports yields every port, by node and port, during a pause or after Run. Each has only
// the bytes of the flows that have ended, without their ACKs.
func (n *Fluid) Ports() iter.Seq[network.PortState] {
	return n.links.Ports(func(node int32, port int, state *network.PortState) {
		state.SentBytes = n.links.sentBytes(end{node, int32(port)})
	})
}
