package collectives

// barrier holds each rank in a phase until all that issued its call have
// finished it. It reaches into every rank, so it needs a network of one site.
type barrier struct {
	issuers []int                // by call
	arrived map[uint32][]*stream // by phase
	boosted []bool               // by call
}

// makeBarrier returns a warning if boost mode is asked for and would change the result.
func (r *Runtime) makeBarrier() (warnings []string) {
	boost := r.options.System.Boost
	if boost && (!r.options.Lockstep || len(r.job.Slowdown) > 0 || r.schedule.bus != nil) {
		boost = false
		warnings = []string{"boost-mode is exact only on the analytical network, without a shared bus or slow ranks; simulating every rank"}
	}
	if !r.options.Lockstep {
		return warnings
	}
	r.barrier = &barrier{issuers: r.job.issuers(), arrived: map[uint32][]*stream{}, boosted: make([]bool, len(r.job.Calls))}
	for i := range r.job.Calls {
		// The NCCL model's sets need not follow the dimensions, and so may differ.
		r.barrier.boosted[i] = boost && r.options.System.isClassic(&r.job.Calls[i])
	}
	return warnings
}

func (b *barrier) arrive(s *stream) {
	b.arrived[s.id] = append(b.arrived[s.id], s)
	arrived := b.arrived[s.id]
	if len(arrived) < b.issuers[s.phase.call] {
		return
	}
	delete(b.arrived, s.id)
	for _, s := range arrived {
		s.rank.leave(s)
	}
}

// boosts reports whether one set of ranks stands for all in a phase. The
// barrier may be nil.
func (b *barrier) boosts(p *phase) bool { return b != nil && b.boosted[p.call] }

// excuses reports whether a rank only waits for the set of its script's first rank.
func (b *barrier) excuses(r *rank, p *phase) bool {
	return b.boosts(p) && p.group.first(r.id)%r.shard.runtime.job.ranksPerScript() != 0
}
