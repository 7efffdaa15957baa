// Package network defines what every network offers its users, and the totals
// that it keeps. Package netmodel exports these types.
package network

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// Message is what one node sends to another. The nodes are ranks, or a rank
// and one of its NVSwitches.
type Message struct {
	From, To int32
	Bytes    int64
	// Tag and Note reach the receiver unchanged. The tag also orders a node's
	// simultaneous callbacks.
	Tag  uint64
	Note uint32
	// Lane, if not negative, keeps the message on one of a server's NVSwitches.
	// Otherwise they share it. It does not reach the receiver.
	Lane int32
	// These two act under Config.Lasting, and do not reach the receiver either. Connection,
	// if not 0, numbers a queue pair between two servers' nodes that keeps its path and its
	// controller's state. Limit, if not 0, is the most bytes in a nanosecond, for a message without a Lane.
	Connection uint32
	Limit      float32
}

// MessageOf returns the message of a Delivered or an Arrived.
func MessageOf(p *packet.Packet) Message {
	return Message{From: p.Conn.Sender(), To: p.Conn.Receiver(), Bytes: p.DeliveredBytes(), Tag: uint64(p.Seq), Note: p.Ref.Value()}
}

// Network carries messages. It is divided into sites, each one LP of the
// engine, that run in parallel and must share no mutable state.
type Network interface {
	Layout() Layout
	// SiteOf returns the site of a node, counted from 0.
	SiteOf(node int32) int
	// NVSwitches returns a rank's NVSwitches, ascending. They are in its site.
	NVSwitches(rank int32) []int32
	// Reaches reports whether a message can get from one node to another.
	Reaches(from, to int32) bool

	// Attach makes a client the user of a site, before Run.
	Attach(site int, client Client) Site
	// Run runs the network and its clients, once. Signals must be sent at
	// least signalLead ahead; engine.Never promises that there are none.
	Run(signalLead engine.Time, pause engine.Pause) error
	// WakeAt is Site.WakeAt for use during a pause.
	WakeAt(at engine.Time, node int32, tag uint64)

	// Counters and Stats may be called during a pause and after Run.
	Counters() Counters
	Stats() engine.Stats
}

// Diagnoser is a Network that can explain a run that failed or stalled.
type Diagnoser interface {
	// Diagnose may be called after a failure, and once no event is left. It returns
	// the time of the failure or else of the last arrival, and what holds the
	// flows up, if it knows more than Run's error says.
	Diagnose() (at engine.Time, cause string)
}

// Layout is the shape of a network as its users see it.
type Layout struct {
	Ranks          int
	RanksPerServer int
	Sites          int
	FullyConnected bool // true spares asking Reaches about ranks
	NVLS           bool // the NVSwitches can reduce
}

// Site is a client's access to the network during a callback.
type Site interface {
	Now() engine.Time
	// Send hands over a message from a node of this site.
	Send(m Message)
	// Signal delivers a message at the given time without using the network,
	// and without a call to Sent.
	Signal(at engine.Time, m Message)
	// WakeAt asks for a call to Client.Wake, for a node of this site.
	WakeAt(at engine.Time, node int32, tag uint64)
}

// Client is the user of one site. On a Fabric, the callbacks of one nanosecond
// come after its packets, by node and then by tag, so their order does not
// depend on how they came about.
type Client interface {
	// Sent tells the sender that a message's last byte has left it.
	Sent(node int32, tag uint64)
	// Delivered tells the receiver that a message has arrived.
	Delivered(m Message)
	Wake(node int32, tag uint64)
}

// ArrivalClient is a Client of a Fabric or a Fluid that also hears when a receiver first
// has all of a message, which is before the sender knows and so before Delivered.
type ArrivalClient interface {
	Arrived(m Message)
}

// FinishClient is a Client of a Fabric or a Fluid that also hears, at the sender, when a
// message's last ACK has come. That is the instant of Delivered.
type FinishClient interface {
	Finished(node int32, tag uint64)
}
