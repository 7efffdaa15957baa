// Package replay simulates a collective once for all its repeats, and changes no
// result.
//
// A collective within one server is replayed when the first of its ranks to
// start can show, from the scripts of that server's ranks alone, when each of
// the others will start and that nothing else will use their links before its
// last ACK. The outcome comes from a rehearsal of the same collective, with the
// same offsets, on a copy of those links in the same state.
//
// Under NCCL's model, a whole stretch of such collectives, with the compute between them,
// is replayed at once. Its ranks must all be about to begin it, and the rehearsal also gives
// what it adds to their histories and to the critical path.
//
// The decision never depends on what is cached, so it is the same for any
// number of workers. Recording a live run instead would save nothing on the
// first collective, which all servers begin at once.
package replay

import (
	"context"
	"encoding/binary"

	"github.com/weftsim/weft/collectives/internal/exec"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Run is what the sites of one run share.
type Run struct {
	schedule *schedule.Schedule
	stopAt   engine.Time
	outcomes *outcomeCache
	planned  []plannedEnd // by rank; each belongs to that rank's site
	sites    []*replayer

	// These are nil except under NCCL's model. The rehearsals within a stretch's keep their
	// flows, and so have a cache of their own.
	senders       *senders
	stretches     *stretches
	innerOutcomes *outcomeCache
}

// plannedEnd is the end of a stream that a rank has yet to start.
type plannedEnd struct {
	phase  uint32
	finish engine.Time
}

// New prepares replay for a run without lockstep or a shared bus: a rehearsal
// knows nothing of other servers' ranks, or of the state of a bus.
func New(s *schedule.Schedule, ranksPerServer int, stopAt engine.Time) *Run {
	r := &Run{schedule: s, stopAt: stopAt, outcomes: newOutcomeCache(), planned: make([]plannedEnd, s.Job.Ranks), senders: newSenders(s, ranksPerServer)}
	if s.PlansSignal {
		r.stretches, r.innerOutcomes = newStretches(s, ranksPerServer), newOutcomeCache()
	}
	return r
}

// NewReplayer is for exec.Options. It returns nil if the network cannot replay.
func (r *Run) NewReplayer(ctx context.Context, site exec.Site) exec.Replayer {
	network, canReplay := site.Network().(netmodel.Replayer)
	if !canReplay {
		return nil
	}
	p := &replayer{run: r, ctx: ctx, site: site, network: network}
	p.proof = isolation{schedule: r.schedule, site: site, sendLatency: network.SendLatency(), senders: r.senders}
	r.sites = append(r.sites, p)
	return p
}

// Counts tells how many collectives within a server were replayed, with how many
// flows, how many had to be simulated, and in how many stretches the others were.
type Counts struct{ Replayed, Flows, Declined, Stretches int64 }

// Counts may be called while no site runs.
func (r *Run) Counts() (total Counts) {
	for _, p := range r.sites {
		total.Replayed += p.counts.Replayed
		total.Stretches += p.counts.Stretches
		total.Flows += p.counts.Flows
		total.Declined += p.counts.Declined
	}
	return total
}

// replayer replays the collectives of one site, whose LP owns it.
type replayer struct {
	run     *Run
	ctx     context.Context // interrupts a rehearsal
	site    exec.Site
	network netmodel.Replayer
	counts  Counts

	// These describe the collective in hand, and keep their storage for the next.
	proof isolation
	gpus  []int32 // by member
	key   []byte
	// last is the last stretch's outcome, which spares its repeats the shared cache.
	last struct {
		outcomeKey
		outcome *outcome
	}
}

// Replay implements exec.Replayer.
func (p *replayer) Replay(rank int32, stream schedule.Instance) (finish engine.Time, replayed bool) {
	planned := &p.run.planned[rank]
	if planned.phase != stream.ID && !p.plan(rank, stream) {
		return 0, false
	}
	return planned.finish, true
}

// plan tries to replay the collective that a rank starts, for all its members.
func (p *replayer) plan(rank int32, stream schedule.Instance) bool {
	s := p.run.schedule
	group, placed := stream.Phase.Group, s.Cluster.Placement
	first := program.First(group, rank)
	if placed.Server(first) != placed.Server(first+int32((group.Size-1)*group.Stride)) || !s.IsWhole(stream) || stream.Phase.Queue == s.TransferQueue() {
		return false
	}
	p.proof.begin(rank, stream)
	p.gpus = p.gpus[:0]
	for _, member := range p.proof.members {
		p.gpus = append(p.gpus, placed.GPU(member))
	}
	o := p.provenOutcome(stream.Phase)
	if o == nil {
		if rank == first {
			p.counts.Declined++
		}
		return false
	}
	p.network.Replay(p.gpus, o.recording)
	for index, member := range p.proof.members {
		p.run.planned[member] = plannedEnd{stream.ID, p.site.Now() + o.finishes[index]}
	}
	p.counts.Replayed++
	p.counts.Flows += o.recording.Flows()
	return true
}

// provenOutcome returns what the collective will do, or nil if the proof fails.
func (p *replayer) provenOutcome(phase *schedule.Phase) *outcome {
	now, horizon := p.site.Now(), min(p.network.Horizon(), p.run.stopAt)
	var idle bool
	if p.key, idle = p.network.Describe(p.gpus, p.key[:0]); !idle || horizon <= now || !p.proof.startsAlone() {
		return nil
	}
	for _, offset := range p.proof.offsets {
		p.key = binary.AppendVarint(p.key, int64(offset))
	}
	o := p.run.outcomes.get(outcomeKey{shape: phase.Shape, state: string(p.key)}, func(o *outcome) {
		o.recording = p.network.Rehearse(p.gpus, func(private netmodel.Network) bool {
			o.finishes = p.run.rehearse(p.ctx, private, *phase, p.proof.offsets)
			return o.finishes != nil
		})
	})
	if o.recording == nil || now+o.recording.Length() >= horizon || !p.proof.staysAlone(o) {
		return nil
	}
	return o
}
