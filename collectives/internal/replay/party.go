package replay

import (
	"context"

	"github.com/weftsim/weft/collectives/internal/exec"
	"github.com/weftsim/weft/collectives/internal/placement"
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/netmodel"
)

// ReplayStretch implements exec.Replayer.
func (p *replayer) ReplayStretch(rank int32) bool {
	all := p.run.stretches
	if all == nil {
		return false
	}
	job := &p.run.schedule.Job
	awake, _ := p.site.Rank(rank)
	next, _ := awake.StepsLeft()
	index := program.CallIndex(job, next.Step().Call)
	if !all.isLocal[index] {
		return false
	}
	// The party holds the first call's ranks, so most attempts that must fail do so here.
	span := program.Span(job.Calls[index].Group)
	party, isReady := p.site.Party(rank-rank%int32(span), span, rank)
	if !isReady {
		return false
	}
	e := all.at(program.ScriptOf(job, rank), &next)
	if e.stretch == nil {
		return false
	}
	first := rank - rank%int32(e.ranks)
	if e.ranks > span {
		if party, isReady = p.site.Party(first, e.ranks, rank); !isReady {
			return false
		}
	}
	o := p.provenStretch(party, first, e)
	if o == nil {
		return false
	}
	p.network.Replay(p.gpus, o.recording)
	party.Take(o.stretch, &e.next)
	p.counts.Stretches++
	p.counts.Replayed += e.collectives
	p.counts.Flows += o.recording.Flows()
	return true
}

// provenStretch returns what a party's stretch will do, or nil if the proof fails.
func (p *replayer) provenStretch(party exec.Party, first int32, e *extent) *outcome {
	now, horizon, placed := p.site.Now(), min(p.network.Horizon(), p.run.stopAt), p.run.schedule.Cluster.Placement
	p.proof.beginParty(first, e.ranks)
	p.gpus = p.gpus[:0]
	for _, member := range p.proof.members {
		p.gpus = append(p.gpus, placed.GPU(member))
	}
	var idle bool
	if p.key, idle = p.network.Describe(p.gpus, p.key[:0]); !idle || horizon <= now || !p.proof.partyStartsAlone(e.queues) {
		return nil
	}
	p.key = party.AppendState(p.key, e.paces)
	if p.last.outcome == nil || p.last.stretch != e.stretch || p.last.state != string(p.key) {
		p.last.outcomeKey = outcomeKey{stretch: e.stretch, state: string(p.key)}
		p.last.outcome = p.run.outcomes.get(p.last.outcomeKey, func(o *outcome) {
			o.recording = p.network.Rehearse(p.gpus, func(private netmodel.Network) bool {
				o.stretch = p.run.rehearseStretch(p.ctx, private, party, e.stretch)
				return o.stretch != nil
			})
		})
	}
	o := p.last.outcome
	if o.recording == nil || !party.CanTake(o.stretch) {
		return nil
	}
	for member := range e.ranks {
		if now+o.stretch.End(member) >= horizon {
			return nil
		}
	}
	if !p.proof.partyStaysAlone(o, &e.next) {
		return nil
	}
	return o
}

// rehearseStretch runs a stretch as the one script of its party. Its single collectives
// are replayed in turn.
func (r *Run) rehearseStretch(ctx context.Context, network netmodel.Network, party exec.Party, s *stretch) *exec.Outcome {
	alone := *r.schedule
	alone.Job = program.Job{Ranks: s.ranks, Calls: alone.Job.Calls, Rounds: alone.Job.Rounds, Scripts: [][]program.Step{s.steps}}
	alone.Cluster = plan.NewCluster(network, placement.Identity(s.ranks, s.ranks))
	inner := &Run{schedule: &alone, stopAt: r.stopAt, outcomes: r.innerOutcomes, planned: make([]plannedEnd, s.ranks), senders: &senders{}}
	return party.Rehearse(ctx, network, &alone, inner.NewReplayer)
}
