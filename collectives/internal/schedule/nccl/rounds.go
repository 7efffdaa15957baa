package nccl

import (
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/engine"
)

const (
	mostRounds    = 4
	shortestRound = float64(250 * engine.Microsecond)
	meetingTime   = float64(2 * plan.SignalTime)
)

// The channels of tags. That of readiness is the index of the block that waits for it.
const (
	dataChannel = iota
	readyChannel
	goChannel
)

// collectiveBlocks gives a member one block, whose stages are meetings and rounds in turn.
// The first member also chairs the meetings.
func (m *Model) collectiveBlocks(spec plan.Spec, g *plan.Group, member int, blocks []plan.ThreadBlock) []plan.ThreadBlock {
	set := m.setOf(g)
	e := &exchange{wiring: wiring{Model: m, choice: m.choose(spec, set), rounds: 1}, op: spec.Op, skewed: spec.Skew, group: g, set: set, member: member}
	delay := set.Delay
	if set.Domains() == 1 {
		nvLink, _ := m.Path(g.GPU(0), g.GPU(1))
		delay = float64(nvLink)
	}
	// The meetings and the flows charge some of the latency themselves.
	latency, perRound := e.choice.Latency-meetingTime, meetingTime+flowLatency(delay)
	if spec.Op != program.AllToAll { // whose flows are many, and do not wait for each other
		e.rounds = int(max(1, min(mostRounds, e.choice.Streaming()/shortestRound, latency/perRound)))
	}
	latency -= float64(float64(e.rounds) * perRound)
	e.choice.Pace += min(0, latency)

	blocks = append(blocks, plan.ThreadBlock{Node: g.GPU(member), Stages: 2*e.rounds + 1, Window: 1, Hop: firstHop(latency), Stage: e.stage})
	if member == 0 {
		blocks = append(blocks, plan.ThreadBlock{Node: g.GPU(0), Stages: e.rounds + 2, Window: 1, Hop: firstHop(0), Stage: e.chair})
	}
	return blocks
}

// flowLatency returns what a flow takes beyond its bytes, until its last ACK is back.
func flowLatency(delay float64) float64 { return float64(SendLatency) + delay + delay }

// firstHop returns the hops of a block that waits only before its first stage.
func firstHop(nanoseconds float64) func(int) plan.Hop {
	return func(index int) plan.Hop {
		if index > 0 {
			return plan.Hop{}
		}
		return plan.Hop{Delay: engine.Time(max(0, nanoseconds))}
	}
}

func (e *exchange) stage(index int, s *plan.Stage) {
	if index%2 == 1 {
		e.fill(index/2, s)
		s.Unawaited, s.Passes = true, len(s.Receives) == 0
		return
	}
	chair := e.group.GPU(0)
	s.Signals, s.Sends = true, append(s.Sends, plan.Flow{Peer: chair, Channel: readyChannel, Step: index / 2})
	s.Receives = append(s.Receives, plan.Flow{Peer: chair, Channel: goChannel, Step: index / 2})
}

// chair lets the members leave a meeting once all are ready, and waits for them at the next.
func (e *exchange) chair(meeting int, s *plan.Stage) {
	s.Signals = true
	for member := range e.group.Size {
		if meeting > 0 {
			s.Sends = append(s.Sends, plan.Flow{Peer: e.group.GPU(member), Channel: goChannel, Step: meeting - 1})
		}
		if meeting <= e.rounds {
			s.Receives = append(s.Receives, plan.Flow{Peer: e.group.GPU(member), Channel: readyChannel, Step: meeting})
		}
	}
}
