package exec

import "github.com/weftsim/weft/collectives/internal/program"

// barrier holds each rank in a phase until all that issued its call have
// finished it. It reaches into every rank, so it needs a network of one site.
type barrier struct {
	issuers []int                // by call
	arrived map[uint32][]*stream // by phase
}

func newBarrier(job *program.Job) *barrier {
	return &barrier{issuers: program.Issuers(job), arrived: map[uint32][]*stream{}}
}

func (b *barrier) arrive(s *stream) {
	b.arrived[s.id] = append(b.arrived[s.id], s)
	arrived := b.arrived[s.id]
	if len(arrived) < b.issuers[s.phase.Call] {
		return
	}
	delete(b.arrived, s.id)
	for _, s := range arrived {
		s.rank.dispatcher.leave(s)
	}
}
