package nccl

import (
	"math"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/tuning"
)

// wiring turns the legs of a choice into the flows of one round. Both ends of a flow work
// it out alike.
type wiring struct {
	*Model
	choice        tuning.Choice
	rounds, round int
}

// flow returns so many of a leg as one flow.
func (w *wiring) flow(peer int32, leg *tuning.Leg, count float64) plan.Flow {
	rounds := float64(w.rounds)
	bytes, limit := max(1, math.Round(leg.Bytes*count*leg.Overhead/rounds)), min(leg.Limit*count, leg.Most)*leg.Overhead
	if w.choice.Pace > 0 {
		limit = min(limit, bytes*rounds/w.choice.Pace)
	}
	// A limit at the link's rate stays: without ACKs to send, a flow would overfill a port that has some.
	const margin = 1.02
	if limit > margin*leg.Line {
		limit = 0
	}
	return plan.Flow{Peer: peer, Channel: dataChannel, Step: w.round, Bytes: int64(bytes), Limit: float32(limit)}
}

// connect appends the flows between two GPUs over the network: count legs on each of so
// many connections, of which the first has a number. Where a hash chooses the path, each
// queue pair is a flow.
func (w *wiring) connect(flows []plan.Flow, own, peer int32, first, connections int, count float64) []plan.Flow {
	queuePairs := tuning.QueuePairs(&w.Env)
	parts := connections * queuePairs
	if _, hashed := w.Path(own, peer); !hashed {
		parts = 1
	}
	flow := w.flow(peer, &w.choice.Network, count*float64(connections)/float64(parts))
	for part := range parts {
		number := first*queuePairs + part
		flow.Step, flow.Connection = number*mostRounds+w.round, uint32(number+1)
		flows = append(flows, flow)
	}
	return flows
}
