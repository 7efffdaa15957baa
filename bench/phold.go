package bench

import (
	"context"
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/partition"
)

// PHOLD is the usual benchmark of a bare parallel engine: a fixed population of
// events, each of which causes one more after a random delay, now and then at
// another LP. There is one LP for each server, as in a fabric.
const (
	pholdEventsPerLP = 256
	pholdLookahead   = 500 * engine.Nanosecond
	pholdRemoteOneIn = 4
	pholdEnd         = engine.Millisecond
)

type pholdEvent struct{ generation uint32 }

type pholdLP struct {
	random rand.PCG
	id, of int32
	last   engine.Time
}

func (p *pholdLP) Run(c *engine.Context[pholdEvent]) {
	for event := c.Next(); event != nil; event = c.Next() {
		p.last = c.Now()
		next, draw := pholdEvent{event.generation + 1}, p.random.Uint64()
		at := c.Now() + pholdLookahead + engine.Time(uint32(draw))%pholdLookahead
		switch {
		case at >= pholdEnd:
		case draw>>32%pholdRemoteOneIn == 0:
			*c.Post((p.id+1+int32(draw>>40)%(p.of-1))%p.of, at) = next
		default:
			*c.Schedule(at) = next
		}
	}
}

func runPHOLD(ctx context.Context, t trial) (sample, error) {
	lps := make([]pholdLP, t.GPUs/gpusPerServer)
	processes := make([]engine.Process[pholdEvent], len(lps))
	for i := range lps {
		lps[i] = pholdLP{random: *rand.NewPCG(t.Settings.Seed, uint64(i)), id: int32(i), of: int32(len(lps))}
		processes[i] = &lps[i]
	}
	e := engine.New(processes, engine.Options{Lookahead: pholdLookahead, Workers: t.Workers, Project: t.Project, Spread: partition.Spreader(make([]int, len(lps)))})
	for i := range lps {
		for range pholdEventsPerLP {
			e.Inject(int32(i), engine.Time(lps[i].random.Uint64()%uint64(pholdLookahead)), pholdEvent{})
		}
	}
	err := e.Run(func(engine.Time) (engine.Time, bool) { return engine.Never, ctx.Err() == nil })
	s := sampleOf(e.Stats())
	s.GPUs = t.GPUs
	for i := range lps {
		s.Finish = max(s.Finish, lps[i].last)
	}
	return s, err
}
