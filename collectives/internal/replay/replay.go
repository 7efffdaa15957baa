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
// Under jitter no stretch repeats, and no set of offsets. But in NCCL's model the members
// meet before any flow starts, so a collective runs as if all had started with the last.
// That one outcome serves for all offsets. In other models, only members that start
// together are replayed, as a rehearsal that is used once costs more than it saves.
//
// The decision never depends on what is cached, so it is the same for any
// number of workers. Recording a live run instead would save nothing on the
// first collective, which all servers begin at once.
package replay

import (
	"context"
	"encoding/binary"
	"slices"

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
	// recording is for the one member whose start sets off the flows, which applies it.
	recording *netmodel.Recording
}

// New prepares replay for a run without lockstep or a shared bus: a rehearsal
// knows nothing of other servers' ranks, or of the state of a bus.
func New(s *schedule.Schedule, ranksPerServer int, stopAt engine.Time) *Run {
	r := &Run{schedule: s, stopAt: stopAt, outcomes: newOutcomeCache(), planned: make([]plannedEnd, s.Job.Ranks), senders: newSenders(s, ranksPerServer)}
	if s.PlansSignal && s.Job.Jitter == 0 { // or no two runs of a stretch are alike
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
	if planned.recording != nil {
		p.network.Replay(p.gpusOf(stream.Phase.Group, rank), planned.recording)
		planned.recording = nil
	}
	return planned.finish, true
}

// gpusOf returns those of a rank's set, until it is called again.
func (p *replayer) gpusOf(g program.Group, rank int32) []int32 {
	p.gpus = p.gpus[:0]
	for member := program.First(g, rank); len(p.gpus) < g.Size; member += int32(g.Stride) {
		p.gpus = append(p.gpus, p.run.schedule.Cluster.Placement.GPU(member))
	}
	return p.gpus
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
	o, lead := p.provenOutcome(stream.Phase, p.gpusOf(group, rank))
	if o == nil {
		if rank == first {
			p.counts.Declined++
		}
		return false
	}
	for index, member := range p.proof.members {
		p.run.planned[member] = plannedEnd{phase: stream.ID, finish: p.site.Now() + lead + o.finishes[index]}
	}
	if lead > 0 {
		rank = p.proof.members[slices.Index(p.proof.offsets, lead)]
	}
	p.run.planned[rank].recording = o.recording
	p.counts.Replayed++
	p.counts.Flows += o.recording.Flows()
	return true
}

// provenOutcome returns what the collective will do, or nil if the proof fails. The
// outcome's times count from a lead after now.
func (p *replayer) provenOutcome(phase *schedule.Phase, gpus []int32) (_ *outcome, lead engine.Time) {
	now, horizon := p.site.Now(), min(p.network.Horizon(), p.run.stopAt)
	var idle bool
	if p.key, idle = p.network.Describe(gpus, p.key[:0]); !idle || horizon <= now || !p.proof.startsAlone() {
		return nil, 0
	}
	offsets := p.proof.offsets
	if s := p.run.schedule; s.Job.Jitter > 0 {
		if lead, offsets = slices.Max(offsets), make([]engine.Time, len(offsets)); lead > 0 && !s.PlansSignal {
			return nil, 0
		}
	}
	for _, offset := range offsets {
		p.key = binary.AppendVarint(p.key, int64(offset))
	}
	o := p.run.outcomes.get(outcomeKey{shape: phase.Shape, state: string(p.key)}, func(o *outcome) {
		o.recording = p.network.Rehearse(gpus, func(private netmodel.Network) bool {
			o.finishes = p.run.rehearse(p.ctx, private, *phase, offsets)
			return o.finishes != nil
		})
	})
	if o.recording == nil || now+lead+o.recording.Length() >= horizon || !p.proof.staysAlone(o, now+lead) {
		return nil, 0
	}
	return o, lead
}
