package bench

import (
	"context"
	"fmt"
	"io"
	"runtime"
)

// scaling is one scenario over the numbers of workers.
type scaling struct {
	Scenario string `json:"scenario"`
	work
	Measured []speed `json:"measured"`
	// SpeedUps repeats those of Projected for 8, 16 and 64 workers. Without a projection
	// it has engine.Stats.BestSpeedUp.
	SpeedUps  map[int]float64 `json:"projected_best_speed_up"`
	Projected []projection    `json:"projected"`
}

// speed holds the medians of one number of workers.
type speed struct {
	Workers         int     `json:"workers"`
	Threads         int     `json:"threads"` // that the cores and the LPs allowed
	WallSeconds     float64 `json:"wall_seconds"`
	EventsPerSecond float64 `json:"events_per_second"`
	HopsPerSecond   float64 `json:"packet_hops_per_second"` // that were simulated
	PeakBytes       int64   `json:"peak_memory_bytes,omitempty"`
	SpeedUp         float64 `json:"speed_up"`
	BarrierShare    float64 `json:"barrier_share"`
	FlowsPerSecond  float64 `json:"flows_per_second,omitempty"` // that were simulated, at flow fidelity
}

// scale takes the numbers of workers in turn within each run, so that a drift
// in the machine's speed touches all alike.
func scale(ctx context.Context, options *Options, t trial, log io.Writer) (scaling, error) {
	samples, projected := make([][]sample, len(options.Workers)), newProjections(options, t)
	for range options.Runs {
		for i, workers := range options.Workers {
			t.Workers = workers
			s, err := takeSample(ctx, t, options.Weft)
			if err != nil {
				return scaling{}, err
			}
			samples[i] = append(samples[i], s)
			if first := samples[0][0]; !s.hasResultOf(first.work) {
				return scaling{}, fmt.Errorf("%s gave %+v, and then %+v on %d workers", t.Name, first.work, s.work, workers)
			}
		}
		if err := projected.add(ctx, t, options.Weft); err != nil {
			return scaling{}, err
		}
	}
	for _, warning := range samples[0][0].Warnings {
		fmt.Fprintln(log, "warning:", warning)
	}
	s := scalingOf(t.Name, options.Workers, samples)
	s.Projected, s.SpeedUps = projected.against(s.Measured[0].WallSeconds), samples[0][0].BestSpeedUps
	for _, p := range s.Projected {
		if _, listed := s.SpeedUps[p.Workers]; listed {
			s.SpeedUps[p.Workers] = p.SpeedUp
		}
	}
	return s, nil
}

func takeSample(ctx context.Context, t trial, weft string) (sample, error) {
	if weft != "" {
		return t.measureApart(ctx, weft)
	}
	runtime.GC() // of the trial before
	return t.measure(ctx)
}

func scalingOf(name string, workers []int, samples [][]sample) scaling {
	s := scaling{Scenario: name, work: samples[0][0].work}
	wallOf := func(runs []sample) float64 { return median(runs, func(s sample) float64 { return s.WallSeconds }) }
	for i, runs := range samples {
		wall := wallOf(runs)
		s.Measured = append(s.Measured, speed{
			Workers: workers[i], Threads: runs[0].Threads, WallSeconds: wall, SpeedUp: wallOf(samples[0]) / wall,
			EventsPerSecond: float64(s.Events) / wall, HopsPerSecond: float64(runs[0].PacketHops-runs[0].SkippedHops) / wall,
			FlowsPerSecond: float64(runs[0].Flows-runs[0].ReplayedFlows) / wall,
			PeakBytes:      int64(median(runs, func(s sample) float64 { return s.PeakBytes })),
			BarrierShare:   median(runs, func(s sample) float64 { return s.BarrierShare }),
		})
	}
	return s
}
