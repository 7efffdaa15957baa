package bench

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/weftsim/weft/internal/report"
)

// projection is not a measurement; see engine.Projection. Its times are medians.
type projection struct {
	Workers         int     `json:"workers"`
	WallSeconds     float64 `json:"wall_seconds"`
	SpeedUp         float64 `json:"speed_up"`
	ParallelSeconds float64 `json:"parallel_seconds"`
	BarrierSeconds  float64 `json:"barrier_seconds"`
	SerialSeconds   float64 `json:"serial_seconds"`
	SetUpSeconds    float64 `json:"set_up_seconds"` // before and after the engine's run
	// SpeedUpOfRun leaves the set-up out on both sides, as a long run would.
	SpeedUpOfRun float64 `json:"speed_up_without_set_up"`
}

func projectedWorkers() []int { return []int{8, 16, 64} }

// projections collects the runs that projections are made from. They use the most
// workers that are measured, so that with two or more, mail crosses between cores. That number is
// projected too, as a check against its measurement.
type projections struct {
	from    int
	workers []int
	samples [][]sample
}

func newProjections(options *Options, t trial) *projections {
	p := &projections{from: min(slices.Max(options.Workers), runtime.GOMAXPROCS(0))}
	// A barrier needs two cores, a profile would show the measuring, and a network of flows times no LPs.
	if runtime.GOMAXPROCS(0) > 1 && options.Weft != "" && t.Settings.Fidelity != report.FlowFidelity {
		p.workers = slices.Compact(slices.Sorted(slices.Values(append(projectedWorkers(), p.from))))
	}
	p.samples = make([][]sample, len(p.workers))
	return p
}

func (p *projections) add(ctx context.Context, t trial, weft string) error {
	for i, workers := range p.workers {
		t.Workers, t.Project = min(p.from, workers), workers
		s, err := takeSample(ctx, t, weft)
		if err != nil {
			return err
		}
		if earlier := p.samples[i]; len(earlier) > 0 && len(earlier[0].Projection.Windows) != len(s.Projection.Windows) {
			return fmt.Errorf("%s had %d windows, and then %d", t.Name, len(earlier[0].Projection.Windows), len(s.Projection.Windows))
		}
		if len(s.Projection.Windows) > 0 { // an analytical network has none
			p.samples[i] = append(p.samples[i], s)
		}
	}
	return nil
}

// parallelSeconds sums each window's median. An interrupt that strikes one LP of one
// run would otherwise hold up all the projected workers.
func parallelSeconds(runs []sample) (sum float64) {
	for window := range runs[0].Projection.Windows {
		sum += median(runs, func(s sample) float64 { return s.Projection.Windows[window].Seconds() })
	}
	return sum
}

// against returns the projections, with speed-ups over a measured time.
func (p *projections) against(baseSeconds float64) (all []projection) {
	for i, runs := range p.samples {
		if len(runs) == 0 {
			continue
		}
		one := projection{
			Workers:         p.workers[i],
			ParallelSeconds: parallelSeconds(runs),
			BarrierSeconds:  median(runs, func(s sample) float64 { return s.Projection.Barriers.Seconds() }),
			SerialSeconds:   median(runs, func(s sample) float64 { return s.Projection.Serial.Seconds() }),
			SetUpSeconds:    median(runs, func(s sample) float64 { return s.WallSeconds - s.Projection.Took.Seconds() }),
		}
		run := one.ParallelSeconds + one.BarrierSeconds + one.SerialSeconds
		one.WallSeconds = run + one.SetUpSeconds
		one.SpeedUp, one.SpeedUpOfRun = baseSeconds/one.WallSeconds, (baseSeconds-one.SetUpSeconds)/run
		all = append(all, one)
	}
	return all
}
