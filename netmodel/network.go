// Package netmodel holds the networks that carry messages from rank to rank,
// behind the one interface Network. Fabric simulates every packet of a RoCE
// and NVLink cluster.
package netmodel

import "github.com/weftsim/weft/engine"

// Message is what one node sends to another. The nodes are ranks, or a rank
// and one of its NVSwitches.
type Message struct {
	From, To int32
	Bytes    int64
	// Tag and Note reach the receiver unchanged. The tag also orders a node's
	// simultaneous callbacks.
	Tag  uint64
	Note uint32
	// Lane, if not negative, picks among a server's NVSwitches in place of the
	// hash. It does not reach the receiver.
	Lane int32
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
