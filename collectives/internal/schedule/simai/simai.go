// Package simai is SimAI's model of NCCL. It takes every call, and runs each
// chunk as one phase on the call's whole group.
package simai

import (
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
)

// Options holds the user's wishes for algorithms, as in collectives.Options.
type Options struct {
	NVLS, NVLSTree, PXN bool
	Algorithm           string
}

// Model is the model for one schedule.
type Model struct {
	chooser *chooser
	splits  int64
	pxn     bool
	levels  int
}

// New returns the model, unless the options name an unknown algorithm.
func New(in schedule.Input, options Options) (*Model, error) {
	c, err := newChooser(in.Cluster, in.Job.Ranks, options)
	if err != nil {
		return nil, err
	}
	return &Model{c, int64(in.System.Splits), options.PXN, program.Levels(&in.Job)}, nil
}

// Takes implements schedule.Model.
func (m *Model) Takes(*program.Call) bool { return true }

// Levels implements schedule.Model.
func (m *Model) Levels() int { return m.levels }

// Reach implements schedule.Model.
func (m *Model) Reach(int32, int) {}

// AppendState implements schedule.Model.
func (m *Model) AppendState(state []byte, _ int) []byte { return state }

// Size implements schedule.Model.
func (m *Model) Size(call *program.Call) (chunks, phasesPerChunk int) {
	return int((call.Bytes-1)/m.chunkBytes(call)) + 1, 1
}

// chunkBytes returns the size of a call's chunks, except perhaps the last.
func (m *Model) chunkBytes(call *program.Call) int64 { return max(call.Bytes/m.splits, 1) }

// Add implements schedule.Model.
func (m *Model) Add(call *program.Call, b *schedule.Builder) error {
	if program.IsFree(call) {
		return nil
	}
	p := schedule.Phase{Group: call.Group, Queue: b.TransferQueue(), Shape: schedule.Shape{
		Algorithm: m.chooser.algorithm(call, b.Warn),
		Spec:      plan.Spec{Op: call.Op, Bytes: call.Bytes, PXN: m.pxn, From: call.From, To: call.To},
		Cycle:     max(call.Cycle, 1),
	}}
	b.SetAlgorithm(p.Algorithm.Name)
	if call.Op == program.Transfer {
		b.AddChunk(p)
		return nil
	}
	for left, chunkBytes := call.Bytes, m.chunkBytes(call); left > 0; left -= chunkBytes {
		p.Spec.Bytes = min(left, chunkBytes)
		p.LargestBytes = p.Spec.Bytes
		p.Queue, _ = b.Level(call.Queue).Take(schedule.AllQueues)
		b.AddChunk(p)
	}
	return nil
}
