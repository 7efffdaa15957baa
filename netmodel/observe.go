package netmodel

import (
	"iter"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// idealHeaderBytes is the header that SimAI's ideal time assumes in every mode.
const idealHeaderBytes = 52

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
	Kind  NodeKind
	Pause bool // not resume
}

// Address returns a node's IPv4 address.
func Address(node int32) uint32 { return route.Address(node) }

// tally is where one worker's sites count and record, with plain writes.
type tally struct {
	Counters
	flows     [][]FlowRecord // blocks, which unlike one slice grow without leaving garbage
	flowCount int
	pauses    []PauseRecord
	took      [shortCuts]bool
	_         [128]byte // keeps the next worker's off these cache lines
}

const flowsPerBlock = 512

func (t *tally) keep(flow FlowRecord) {
	if t.flowCount == len(t.flows)*flowsPerBlock {
		t.flows = append(t.flows, make([]FlowRecord, flowsPerBlock))
	}
	t.flows[t.flowCount/flowsPerBlock][t.flowCount%flowsPerBlock] = flow
	t.flowCount++
}

func (s *site) recordFlow(q *queuePair) {
	packets := (q.bytes + s.protocol.payloadBytes - 1) / s.protocol.payloadBytes
	ideal := route.SendTime(q.bytes+idealHeaderBytes*packets, q.peer.path.Slowest)
	if max(q.from, q.to) < s.fabric.graph.GPUs {
		ideal += q.peer.path.RTT
	}
	took := s.now - q.started
	s.tally.addFlow(q.bytes, took, ideal)
	if s.fabric.options.RecordFlows {
		s.tally.keep(FlowRecord{q.from, q.to, q.conn.sourcePort(), q.bytes, q.started, took, ideal})
	}
}

func (s *site) recordPause(node int32, port uint32, pause bool) {
	if s.fabric.options.RecordPauses {
		s.tally.pauses = append(s.tally.pauses, PauseRecord{s.now, node, int32(port) + 1, s.fabric.kinds[node], pause})
	}
}

// Counters implements Network.
func (f *Fabric) Counters() Counters {
	var total Counters
	for i := range f.tallies {
		total.add(&f.tallies[i].Counters)
	}
	return total
}

// TakeRecords appends the records made since the last call, during a pause or
// after Run. They are in no order, except that one port's pauses of one
// nanosecond keep theirs. A replay records its flows as it starts, so some may
// finish in the future; none that is still to be recorded finishes in the past.
func (f *Fabric) TakeRecords(flows []FlowRecord, pauses []PauseRecord) ([]FlowRecord, []PauseRecord) {
	count := 0
	for i := range f.tallies {
		count += f.tallies[i].flowCount
	}
	flows = slices.Grow(flows, count)
	for i := range f.tallies {
		t := &f.tallies[i]
		for first := 0; first < t.flowCount; first += flowsPerBlock {
			flows = append(flows, t.flows[first/flowsPerBlock][:min(flowsPerBlock, t.flowCount-first)]...)
		}
		pauses = append(pauses, t.pauses...)
		t.flowCount, t.pauses = 0, t.pauses[:0]
	}
	return flows, pauses
}

// PortState describes the sending side of a port. A GPU's has no queue, marks
// or pauses.
type PortState struct {
	Node, Peer int32
	Port       int32 // from 1
	Kind       NodeKind
	// Tier is 0 in a server, 1 for a network switch with GPUs, and above that
	// one more than the nearest switch below.
	Tier           int
	Rate           Rate
	SentBytes      int64
	QueueBytes     int64
	PeakQueueBytes int64
	ECNMarks       int64
	PFCPauses      int64 // sent to Peer
}

// Ports yields every port, by node and port, during a pause or after Run.
func (f *Fabric) Ports() iter.Seq[PortState] {
	return func(yield func(PortState) bool) {
		for node, ports := range f.graph.Ports {
			s := &f.sites[f.siteOf[node]]
			for i, port := range ports {
				state := PortState{
					Node: int32(node), Peer: port.Peer, Port: int32(i) + 1, Kind: f.kinds[node], Tier: f.tiers[node], Rate: Rate(port.Rate),
				}
				if state.Kind != GPU {
					out := &s.ports[f.firstPort[node]+uint32(i)]
					state.SentBytes, state.QueueBytes, state.PeakQueueBytes = out.sentBytes, out.queueBytes, out.deepestQueueBytes()
					state.ECNMarks, state.PFCPauses = out.marks, out.pauses
				} else {
					state.SentBytes = f.nicsOf(int32(node))[i].sentBytes
				}
				if !yield(state) {
					return
				}
			}
		}
	}
}

// deepestQueueBytes takes a packet's wait at a port that was sending all the
// while for the bytes that were ahead of it.
func (out *switchPort) deepestQueueBytes() int64 {
	return max(out.peakQueueBytes, route.BytesIn(out.longestWait, out.rate))
}

// FlowState describes a running flow.
type FlowState struct {
	From, To   int32
	SourcePort uint16
	Bytes      int64
	Rate       Rate
	MarkedAcks int64
}

// Flows yields the running flows that are being simulated, port by port, during
// a pause or after Run.
func (f *Fabric) Flows() iter.Seq[FlowState] {
	return func(yield func(FlowState) bool) {
		for id := range f.sites {
			s := &f.sites[id]
			for i := range s.nics {
				for _, q := range s.nics[i].turns.pairs {
					if q != nil && !yield(FlowState{q.from, q.to, q.conn.sourcePort(), q.bytes, Rate(q.Rate), q.markedAcks}) {
						return
					}
				}
			}
		}
	}
}
