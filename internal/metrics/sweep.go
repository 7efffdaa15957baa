package metrics

import (
	"time"

	"github.com/weftsim/weft/internal/sweep"
)

// NewSweep returns an exporter of a sweep's progress, for which each scrape asks.
// The labels go on every series.
func NewSweep(labels map[string]string, progress func() sweep.Progress) *Exporter {
	began := time.Now()
	return newExporter(labels, func(s sink) {
		p := progress()
		for state, count := range map[string]int{"waiting": p.Waiting, "running": p.Running, "ok": p.OK, "failed": p.Failed} {
			s.gauge("sweep_points", "Points of the sweep, by what has become of them.", float64(count), label{"state", state})
		}
		points := max(p.Waiting+p.Running+p.OK+p.Failed, 1) // a plan has none until its first wave
		s.gauge("complete", "1 once every point has a result.", oneIf(p.OK == points))
		s.gauge("progress_ratio", "Share of the points that have a result or have failed.", float64(p.OK+p.Failed)/float64(points))
		s.gauge("wall_seconds", "Wall time since the sweep began to run points.", time.Since(began).Seconds())
	})
}
