package engine

import (
	"slices"
	"time"
)

// Stats is an engine's account of its own work. Events and Windows are the
// same for any number of workers, unless the model goes by that number.
type Stats struct {
	Events  int64
	Windows int64
	Workers []WorkerTime
	// Projection is empty without Options.Project.
	Projection Projection

	// spans[i] sums, over the windows, the least number of events that the
	// busiest of 2^i workers could have had.
	spans [8]int64
}

// WorkerTime is how one worker spent the wall time in which it had LPs.
type WorkerTime struct{ Busy, Waiting time.Duration }

func (s *Stats) addWindow(events, largestLP int64) {
	s.Events += events
	s.Windows++
	for i := range s.spans {
		s.spans[i] += max(largestLP, (events+1<<i-1)>>i)
	}
}

// BestSpeedUp is cruder than a Projection: the speed-up over one worker that perfect balance and
// free barriers would give, from the events of each LP in each window. The
// number of workers is rounded down to a power of two, at most 128.
func (s Stats) BestSpeedUp(workers int) float64 {
	i := 0
	for i+1 < len(s.spans) && 2<<i <= workers {
		i++
	}
	return float64(max(s.Events, 1)) / float64(max(s.spans[i], 1))
}

// Stats may be called during a pause and after Run.
func (e *Engine[E]) Stats() Stats {
	stats := e.stats
	stats.Workers = slices.Clone(stats.Workers)
	if p := e.projector; p != nil {
		stats.Projection = p.Projection
		stats.Projection.Windows = slices.Clone(p.Windows)
	}
	return stats
}
