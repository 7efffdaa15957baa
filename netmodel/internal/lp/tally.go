package lp

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/network"
)

// Tally is where one worker's sites count and record, without atomics.
type Tally struct {
	Packets int64 // made here less ended here, in builds with invariants
	Took    [ShortCuts]bool
	Fatal   Fatal
	// SkippedHops is the part of PacketHops that was replayed or fast-forwarded.
	SkippedHops    int64
	Newcomers      []Newcomer  // of the last window
	ToJoin         []int32     // the divided ToRs that came near PFC in the last window
	LastLossReport engine.Time // when it reaches its sender
	network.Counters
	flows     [][]network.FlowRecord // blocks, which unlike one slice grow without leaving garbage
	flowCount int
	pauses    []network.PauseRecord
	_         [128]byte // keeps the next worker's off these cache lines
}

// Newcomer names a connection that will act from a time on.
type Newcomer struct {
	At   engine.Time
	Site int32
	Slot uint32
}

const flowsPerBlock = 512

// Keep records a flow.
func (t *Tally) Keep(flow network.FlowRecord) {
	if t.flowCount == len(t.flows)*flowsPerBlock {
		t.flows = append(t.flows, make([]network.FlowRecord, flowsPerBlock))
	}
	t.flows[t.flowCount/flowsPerBlock][t.flowCount%flowsPerBlock] = flow
	t.flowCount++
}

// Take appends the records and forgets them.
func (t *Tally) Take(flows []network.FlowRecord, pauses []network.PauseRecord) ([]network.FlowRecord, []network.PauseRecord) {
	for first := 0; first < t.flowCount; first += flowsPerBlock {
		flows = append(flows, t.flows[first/flowsPerBlock][:min(flowsPerBlock, t.flowCount-first)]...)
	}
	pauses = append(pauses, t.pauses...)
	t.flowCount, t.pauses = 0, t.pauses[:0]
	return flows, pauses
}
