package network

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// FlowRecord describes a finished flow.
type FlowRecord struct {
	From, To   int32
	SourcePort uint16
	Bytes      int64
	Start      engine.Time // after the send latency
	Duration   engine.Time
	Ideal      engine.Time // on an empty path
}

// PauseRecord describes a PFC frame as it is received.
type PauseRecord struct {
	At    engine.Time
	Node  int32
	Port  int32 // from 1
	Kind  topology.NodeKind
	Pause bool // not resume
}

// PortState describes the sending side of a port. A GPU's has no queue, marks
// or pauses.
type PortState struct {
	Node, Peer int32
	Port       int32 // from 1
	Kind       topology.NodeKind
	// Tier is 0 in a server, 1 for a network switch with GPUs, and above that
	// one more than the nearest switch below.
	Tier           int
	Rate           topology.Rate
	SentBytes      int64
	QueueBytes     int64
	PeakQueueBytes int64
	ECNMarks       int64
	PFCPauses      int64 // sent to Peer
}

// FlowState describes a running flow.
type FlowState struct {
	From, To   int32
	SourcePort uint16
	Bytes      int64
	Rate       topology.Rate
	MarkedAcks int64
}
