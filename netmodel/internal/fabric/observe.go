package fabric

import (
	"iter"

	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// Counters implements Network.
func (f *Fabric) Counters() network.Counters { return f.tallies.Counters() }

// SkippedHops returns how many of the packet-hops were replayed or fast-forwarded,
// and not simulated. It may be called when Counters may.
func (f *Fabric) SkippedHops() (hops int64) {
	for i := range f.tallies {
		hops += f.tallies[i].SkippedHops
	}
	return hops
}

// PacketBytes returns the size on the wire of a packet with a whole payload.
func (f *Fabric) PacketBytes() int64 { return f.params.FullHead.Bytes() }

// TakeRecords appends the records made since the last call, during a pause or
// after Run. They are in no order, except that one port's pauses of one
// nanosecond keep theirs. A replay records its flows as it starts, so some may
// finish in the future; none that is still to be recorded finishes in the past.
func (f *Fabric) TakeRecords(flows []network.FlowRecord, pauses []network.PauseRecord) ([]network.FlowRecord, []network.PauseRecord) {
	oldFlows, oldPauses := len(flows), len(pauses)
	flows, pauses = f.tallies.Take(flows, pauses)
	f.blueprint.PutIDs(flows[oldFlows:], pauses[oldPauses:])
	return flows, pauses
}

// Ports yields every port, by node and port, during a pause or after Run.
func (f *Fabric) Ports() iter.Seq[network.PortState] {
	return f.blueprint.Ports(func(node int32, port int, state *network.PortState) {
		if s := f.site(node); state.Kind == topology.GPU {
			state.SentBytes = s.hosts.PortsOf(node)[port].SentBytes
		} else {
			s.switches.PortsOf(node)[port].Describe(state)
		}
	})
}

// Flows yields the running flows that are being simulated, port by port, during
// a pause or after Run.
func (f *Fabric) Flows() iter.Seq[network.FlowState] {
	return func(yield func(network.FlowState) bool) {
		for id := range f.sites {
			ports := f.sites[id].hosts.Ports
			for i := range ports {
				for _, c := range ports[i].Connections() {
					if c != nil && !yield(network.FlowState{
						From: f.directory.Graph.ID(c.ID.Sender()), To: f.directory.Graph.ID(c.ID.Receiver()), SourcePort: c.ID.SourcePort(),
						Bytes: c.Message.Bytes, Rate: topology.Rate(c.Rate), MarkedAcks: c.MarkedAcks(),
					}) {
						return
					}
				}
			}
		}
	}
}
