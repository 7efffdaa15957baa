// Package nccl is the model of NCCL on real hardware. Package tuning chooses how a call
// runs, and this one turns the choice into flows.
//
// A ring or a tree keeps all its connections busy at once, each with slice after slice.
// Here those slices are one flow, so a collective costs a few flows for each rank,
// whatever its steps. What tied the slices together is kept in three ways:
//
//   - No slice gets far before all members have begun, and none ends long before the
//     slowest link is through. So the members meet, by signals, before and after the flows.
//   - A slow link holds up the others, as a connection runs only a few slices ahead. So
//     a long collective has several rounds, with a meeting after each.
//   - A slice waits for the hops of the one before. That is a limit on the flows' rates.
//
// Channels are merged too, unless a hash can give them different paths. An NVSwitch
// does not block, so only the load of its ports matters: all that a GPU sends within
// its domain is one flow to the next member.
package nccl

import (
	"fmt"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/tuning"
	"github.com/weftsim/weft/engine"
)

// SendLatency is what the network must have. It is a part of the launch, and gives flows
// their look-ahead.
const SendLatency = 1500 * engine.Nanosecond

// Model is the model for one schedule. Once that is built, LPs share it.
type Model struct {
	*tuning.Tuner
	cluster                      *plan.Cluster
	levels                       int
	skew                         float64
	sets                         *xsync.MapOf[*plan.Group, *tuning.Set] // of those that span domains
	collective, direct, indirect plan.Algorithm
}

// New returns the model of a cluster.
func New(in schedule.Input, cluster *tuning.Cluster) (*Model, error) {
	tuner, err := tuning.New(cluster)
	m := &Model{Tuner: tuner, cluster: in.Cluster, levels: program.Levels(&in.Job), skew: in.Job.Skew, sets: xsync.NewMapOf[*plan.Group, *tuning.Set]()}
	m.collective = plan.Algorithm{Blocks: m.collectiveBlocks, Varies: true}
	m.direct, m.indirect = plan.Algorithm{Blocks: m.transferBlocks}, plan.Algorithm{Blocks: m.transferBlocks, Relays: true}
	return m, err
}

func (m *Model) setOf(g *plan.Group) *tuning.Set {
	if g.Servers() == 1 { // as in a rehearsal, whose groups must not pile up
		return new(tuning.InOneDomain(g.Size))
	}
	set, _ := m.sets.LoadOrCompute(g, func() *tuning.Set { return new(tuning.NewSet(&m.Cluster, g.Size, g.GPU)) })
	return set
}

// Takes implements schedule.Model.
func (m *Model) Takes(call *program.Call) bool { return !program.IsSignal(call) }

// Levels implements schedule.Model. A level stands for a CUDA stream.
func (m *Model) Levels() int { return m.levels }

// Reach implements schedule.Model.
func (m *Model) Reach(int32, int) {}

// AppendState implements schedule.Model.
func (m *Model) AppendState(state []byte, _ int) []byte { return state }

// Size implements schedule.Model.
func (m *Model) Size(*program.Call) (chunks, phasesPerChunk int) { return 1, 1 }

// Add implements schedule.Model. Each set chooses for itself, and the first names the call.
func (m *Model) Add(call *program.Call, b *schedule.Builder) error {
	if program.IsFree(call) {
		return nil
	}
	spec, first := plan.Spec{Op: call.Op, Bytes: call.Bytes, From: call.From, To: call.To, Skew: call.Skew, Fanout: call.Fanout}, m.cluster.FirstSet(call.Group)
	p := schedule.Phase{Group: call.Group, Queue: b.TransferQueue(), LargestBytes: call.Bytes, Shape: schedule.Shape{Algorithm: &m.direct, Spec: spec}}
	var choice tuning.Choice
	if call.Op != program.Transfer {
		choice, p.Algorithm = m.choose(spec, m.setOf(first)), &m.collective
		p.Queue, _ = b.Level(call.Queue).Take(schedule.AllQueues)
		if !tuning.Allows(&m.Env, call.Op, choice.Algorithm) {
			b.Warn(fmt.Sprintf("NCCL_ALGO or --algorithm leaves nothing that can run %s on groups of %d ranks; using ring", call.Op, call.Group.Size))
		}
		b.SetOrder(program.FIFO) // as a CUDA stream does, so that all members agree
	} else if choice, _ = m.chooseMessage(spec, first); m.usesPXN() && int(first.GPU(call.To)-first.GPU(call.From))%m.GPUsPerServer != 0 {
		p.Algorithm = &m.indirect
	}
	b.SetAlgorithm(choice.Name())
	b.AddChunk(p)
	return nil
}

func (m *Model) choose(spec plan.Spec, set *tuning.Set) tuning.Choice {
	if spec.Fanout > 0 {
		return m.Dispatch(set, spec.Bytes, spec.Fanout)
	}
	return m.Choose(spec.Op, set, spec.Bytes)
}

// usesPXN needs NVLink to join the rails of a server.
func (m *Model) usesPXN() bool { return tuning.UsesPXN(&m.Env) && m.Domain >= m.GPUsPerServer }
