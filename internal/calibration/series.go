package calibration

import (
	"context"
	"maps"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/sim"
)

// maxSizes bounds the simulations of one series. Doubling sizes never reach it.
const maxSizes = 64

// Shape is a collective and the GPUs that it runs on.
type Shape struct {
	Op    collectives.Op
	Ranks int
	// PerServer is 0 for the cluster's first GPUs, and otherwise those used in each server.
	PerServer int
}

// series is all that the logs measured of one shape.
type series struct {
	Shape
	cluster  *cluster.Cluster // whose first GPUs are the shape's
	settings sim.Settings
	model    *collectives.NCCL
	repeats  map[int64][]float64 // microseconds, by size
}

// point is a size of a series, with the median of its measurements.
type point struct {
	*series
	bytes      int64
	measuredUs float64
}

// points returns the sizes in order, evenly thinned to maxSizes.
func (s *series) points() (points []point) {
	sizes := slices.Sorted(maps.Keys(s.repeats))
	count := min(len(sizes), maxSizes)
	for i := range count {
		size := sizes[i*(len(sizes)-1)/max(count-1, 1)]
		times := slices.Sorted(slices.Values(s.repeats[size]))
		points = append(points, point{s, size, (times[(len(times)-1)/2] + times[len(times)/2]) / 2})
	}
	return points
}

// leastBytes returns the smallest size that leaves every rank something to send.
func (s Shape) leastBytes() int64 {
	const shareAlignment = 16 // as in nccl-tests
	if s.Op == collectives.AllGather || s.Op == collectives.ReduceScatter || s.Op == collectives.AllToAll {
		return int64(s.Ranks) * shareAlignment
	}
	return 1
}

// formulaUs returns the closed form's time, which costs a thousandth of a simulation.
func (p *point) formulaUs(f factors) float64 {
	model := *p.model
	model.Calibration = collectives.Calibration(f.keys())
	// A series has a sound model and two ranks, and a point has bytes, so nothing is refused.
	tuning, _ := collectives.Tune(&model, p.Op, p.Ranks, p.bytes-p.bytes%p.leastBytes())
	return tuning.IdleMicroseconds
}

// simulator times points as weft collective would. It keeps the last test, as points come series by series.
type simulator struct {
	series  *series
	factors factors
	test    *sim.CollectiveTest
}

func (s *simulator) timeUs(ctx context.Context, p *point, f factors) (float64, error) {
	if err := context.Cause(ctx); err != nil {
		return 0, err
	}
	if s.series != p.series || s.factors != f {
		calibrated := *p.cluster
		calibrated.Calibration = f.keys()
		test, _, err := sim.NewClusterTest(p.settings, &calibrated, p.Op, p.Ranks)
		if err != nil {
			return 0, err
		}
		*s = simulator{p.series, f, test}
	}
	collective, _, err := s.test.Prepare(p.bytes) // its warnings are for whoever runs the cluster
	if err != nil {
		return 0, err
	}
	timing, err := collective.Run(ctx)
	return float64(timing.Time) / 1000, err
}
