package netmodel

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/replay"
)

type (
	// Network carries messages. It is divided into sites that run in parallel, which
	// Layout, SiteOf, NVSwitches and Reaches describe. Attach a Client to each site
	// that has ranks, and then call Run. WakeAt, Counters and Stats are for pauses.
	Network = network.Network
	// Diagnoser is a Network that can explain a run that failed or stalled. Its
	// method Diagnose returns the time at which that happened, and the cause if
	// Run's error does not give it, such as the ports of a PFC deadlock.
	Diagnoser = network.Diagnoser
	// Layout is the shape of a network: its Ranks, RanksPerServer and Sites, and
	// whether it is FullyConnected and its NVSwitches can do NVLS.
	Layout = network.Layout
	// Site is a client's access to the network during a callback: Now, Send,
	// Signal and WakeAt.
	Site = network.Site
	// Client is the user of one site, and gets the callbacks Sent, Delivered and Wake.
	Client = network.Client
	// ArrivalClient is a Client of a Fabric or a Fluid that also gets the callback Arrived,
	// when a receiver first has all of a message. That is not so for a replayed one.
	ArrivalClient = network.ArrivalClient
	// FinishClient is a Client of a Fabric or a Fluid that also gets the callback Finished,
	// at the sender and at the instant of Delivered. That is not so for a replayed message.
	FinishClient = network.FinishClient
	// Message is the Bytes that one node sends to another. Its Tag and Note reach
	// the receiver unchanged, and its Lane, if not negative, picks an NVSwitch. Under
	// Config.Lasting, a Connection other than 0 numbers a queue pair between servers that
	// keeps its path and its controller's state, and a Limit, for a message without a Lane,
	// is the most bytes in a nanosecond.
	Message = network.Message
	// Counters holds the totals of a run: FlowsStarted, Flows, Bytes, PacketHops,
	// ECNMarks, PFCPauses, Drops, Retransmits, Trims and OutOfOrder, and the histograms
	// FlowTimes and Slowdowns. A flow is one message.
	Counters = network.Counters
	// Recording is the outcome of a Replayer's rehearsal. It never changes.
	Recording = replay.Recording
)

// Replayer is a Site that can simulate the traffic among some ranks of a server
// once, and apply the outcome wherever the same traffic starts from the same
// state. The ranks, in ascending order, stand for 0, 1, ... of the rehearsal.
type Replayer interface {
	// Describe appends all that the outcome depends on to key. It reports
	// false unless the ranks' links are idle, have no faults, are the only
	// path between them, and are out of reach of every other server.
	Describe(ranks []int32, key []byte) ([]byte, bool)
	// Rehearse lets play run a private copy of the ranks and their NVSwitch
	// from time 0. It returns nil if play reports false, or if the outcome
	// cannot be replayed.
	Rehearse(ranks []int32, play func(Network) bool) *Recording
	// Replay applies a recording from now. The caller guarantees that no other
	// message that needs the ranks' links starts within its length.
	Replay(ranks []int32, r *Recording)
	// Horizon returns the time before which a replay must end, because from
	// then on a failed link may end the run.
	Horizon() engine.Time
	// SendLatency is the time from Send until a message first uses a link.
	SendLatency() engine.Time
}
