// Package workload reads workload files and turns them into work for the
// simulator. Read parses a file, Compile turns its training loop into a
// collectives.Job, and Program.Account says where the simulated time went.
package workload

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// Limits on a workload. Sizes and times must keep to them after scaling too.
const (
	maxRows              = 1_000_000
	MaxBytes             = 1 << 50
	maxTime  engine.Time = 1 << 50

	maxDegree = 1 << 24 // of a header's counts, so that products of two are safe
)

// Workload is the content of a workload file.
type Workload struct {
	File       string // for messages
	HeaderLine int    // for messages
	Policy     Policy

	// The degrees of parallelism act only under the transformer policies.
	// Zero means 1.
	TP, EP, PP   int
	VPP          int   // divisor of SimAI's bubble formula
	MicroBatches int   // ga
	AllGPUs      int   // the cluster that the file was made for; 0 if not stated
	PPBytes      int64 // size of one message between pipeline stages
	Mode         int   // inferenceMode, or else training

	// Before the backward steps of each row in Initiators, the forward steps
	// are repeated from the nearest row in Checkpoints.
	Checkpoints, Initiators []int
	LastBottom              int // last row of DLRM's bottom network

	Rows []Row
}

// inferenceMode is the Mode with which AICB marks a step of serving.
const inferenceMode = 1

func (w *Workload) isInference() bool { return w.Mode == inferenceMode }

// Row is one layer.
type Row struct {
	Name        string
	Phases      [3]Work     // by Phase
	UpdateDelay engine.Time // follows each of the row's collectives
	Policy      Policy      // chooses the row's groups under HybridCustomized
}

// Work is what a row does in one phase.
type Work struct {
	Compute    engine.Time
	Collective Collective
	Group      GroupKind // EP or DPEP if the collective's name says so
	Bytes      int64
}

// Phase is one of a row's three steps.
type Phase uint8

// The phases, in the order of a row's columns.
const (
	Forward Phase = iota
	InputGradient
	WeightGradient
)

// String returns the phase's short name.
func (p Phase) String() string { return [...]string{"fwd", "ig", "wg"}[p] }

// Collective is the operation that a column names.
type Collective uint8

// The collectives.
const (
	None Collective = iota
	AllReduce
	AllGather
	ReduceScatter
	AllToAll
	Broadcast
)

// String returns the collective's word in a workload file.
func (c Collective) String() string {
	return [...]string{"NONE", "ALLREDUCE", "ALLGATHER", "REDUCESCATTER", "ALLTOALL", "BROADCAST"}[c]
}

// MarshalText returns the same word as String.
func (c Collective) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

func (c Collective) op() collectives.Op {
	return [...]collectives.Op{
		AllReduce:     collectives.AllReduce,
		AllGather:     collectives.AllGather,
		ReduceScatter: collectives.ReduceScatter,
		AllToAll:      collectives.AllToAll,
		Broadcast:     collectives.Broadcast,
	}[c]
}

// GroupKind names a way to group ranks.
type GroupKind uint8

// The kinds of group. A Work without one takes TP in the forward and
// input-gradient phases, and DP in the weight-gradient phase.
const (
	NoGroup GroupKind = iota
	TP
	DP
	EP
	DPEP
	PP
	// Only a job has these: for the context, and within an expert.
	CP
	ETP
	// Only a Chakra trace has these: all ranks, fewer, and the two of a message. The last two
	// are no groups, but what else keeps a GPU waiting: nodes that take their recorded time.
	World
	Subgroup
	Pair
	Recorded
	CPU
)

// String returns the group's usual name, which is empty for NoGroup.
func (g GroupKind) String() string {
	return [...]string{"", "TP", "DP", "EP", "DP_EP", "PP", "CP", "ETP", "world", "subgroup", "pair", "recorded", "cpu"}[g]
}

// MarshalText returns the same name as String.
func (g GroupKind) MarshalText() ([]byte, error) { return []byte(g.String()), nil }
