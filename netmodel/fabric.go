package netmodel

import (
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/fabric"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

type (
	// Fabric is a Network that takes every packet and ACK through NICs, NVSwitches
	// and shared-buffer switches, with windows, pacing, ECN, PFC and congestion
	// control as SimAI has them. Its sites are Replayers. During a pause and after
	// Run, its methods Ports, Flows and TakeRecords show its state, and SkippedHops the
	// packet-hops that were replayed or fast-forwarded. PacketBytes gives a full packet's
	// size on the wire, and Largest the longest round trip and the largest
	// bandwidth-delay product. It is a Diagnoser.
	Fabric = fabric.Fabric
	// FabricOptions holds the choices that change no result: the number of
	// Workers, which records to keep, FastForward, which skips the middle of long
	// flows, and Reference, which turns off every short cut. Project is as in
	// [engine.Options].
	FabricOptions = fabric.Options
)

// NewFabric builds a fabric. The warnings tell of settings that it had to adapt
// to the topology.
func NewFabric(t *Topology, config Config, options FabricOptions) (f *Fabric, warnings []string, err error) {
	return fabric.New(t, config, options)
}

type (
	// Topology is the graph of a fabric. The GPUs come first in its Nodes, and
	// each node numbers its ports from 1 in the order of the Links. These fields
	// may be left out:
	//
	//   - IDs []int32 permutes the nodes' numbers for failures, records, states and
	//     messages. Links and ranks still go by the order of Nodes.
	//   - ExactRates bool keeps the fraction of a nanosecond that SimAI drops from each
	//     packet's time, so that no link is faster than its rate.
	//   - NICs []int lists the switches that stand for a NIC which several GPUs share.
	//     Under RoCE they hold their senders back by PFC, and mark nothing.
	Topology = topology.Topology
	// Link is a full-duplex cable between nodes A and B, with a Rate, a Delay and
	// a chance of Loss.
	Link = topology.Link
	// NodeKind tells GPUs from the two kinds of switch.
	NodeKind = topology.NodeKind
	// Rate is a speed in bits per second.
	Rate = topology.Rate
)

// The kinds of node, with the values of the type column in SimAI's PFC file.
const (
	GPU      = topology.GPU
	Switch   = topology.Switch
	NVSwitch = topology.NVSwitch
)

type (
	// Config holds the protocol settings of a fabric, which are those of SimAI's
	// network configuration file. Start from DefaultConfig. SimAI has none of these:
	//
	//   - Routing Routing and Transport Transport are ECMP and RoCE by default.
	//   - HashSeed uint32 salts the switches' hash. With 0 it is SimAI's.
	//   - Lasting bool lets a [Message] name its connection and limit its rate. It also
	//     widens the window, so that ACKs which wait behind data leave no link idle.
	//   - RerouteDelay engine.Time lies between a link's going down or coming back and
	//     the routes' following. An outage that lasts no longer moves no route.
	Config = config.Config
	// Congestion selects and tunes the congestion controller.
	Congestion = config.Congestion
	// ECN holds the marking thresholds of a switch port.
	ECN = config.ECN
	// Failure takes every link between nodes A and B down from At, or leaves it a Factor
	// of its rate. It lasts Until a time, or for good if that is 0.
	Failure = config.Failure
	// Routing says how a flow's packets choose among equal paths.
	Routing = config.Routing
	// Transport is the protocol between NICs.
	Transport = config.Transport
)

// The routings: one path for each flow, 64 in turn, those that came back unmarked,
// and each switch's least loaded ports.
const (
	ECMP     = config.ECMP
	Spray    = config.Spray
	REPS     = config.REPS
	Adaptive = config.Adaptive
)

// The transports: RoCE as SimAI has it, and Ultra Ethernet.
const (
	RoCE = config.RoCE
	UET  = config.UET
)

// DefaultConfig returns the values that SimAI ships, with the send latency of
// 6 µs that its manual states.
func DefaultConfig() Config { return config.Default() }

type (
	// FlowRecord describes a finished flow: From, To, SourcePort, Bytes, its Start
	// and Duration, and the Ideal duration on an empty path.
	FlowRecord = network.FlowRecord
	// PauseRecord describes a PFC frame as it is received: At, Node, Port, the
	// node's Kind, and whether it is a Pause or a resume.
	PauseRecord = network.PauseRecord
	// PortState describes the sending side of a port: where it is, and its
	// SentBytes, QueueBytes, PeakQueueBytes, ECNMarks and PFCPauses.
	PortState = network.PortState
	// FlowState describes a running flow: its ends, Bytes, Rate and MarkedAcks.
	FlowState = network.FlowState
)

// DestinationPort is the UDP port to which every flow goes.
const DestinationPort = packet.DestinationPort

// Address returns a node's IPv4 address.
func Address(node int32) uint32 { return route.Address(node) }

// PayloadShare returns what headers and ACKs leave of an NVLink that is busy both ways.
func PayloadShare(c *Config) float64 {
	scheme := config.NVLinkScheme(c)
	return float64(c.PayloadBytes) / float64(c.PayloadBytes+scheme.HeaderBytes+scheme.AckBytes)
}
