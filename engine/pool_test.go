package engine

import (
	"testing"
	"time"
)

func TestWorkerPoolSettlesOnTheFastestNumberOfWorkers(t *testing.T) {
	for name, c := range map[string]struct {
		perWindow  int64
		nsPerEvent func(workers int) int64
		want       int
	}{
		"sharing pays":        {300, func(workers int) int64 { return 80 / int64(workers) }, 8},
		"cores far apart":     {300, func(workers int) int64 { return 30 * int64(workers) }, 1},
		"only two are free":   {300, func(workers int) int64 { return map[int]int64{1: 30, 2: 16, 4: 90, 8: 400}[workers] }, 2},
		"too little to share": {30, func(workers int) int64 { return 80 / int64(workers) }, 1},
	} {
		var workerPool workerPool
		active, right := 8, 0
		for range 1000 {
			events := 100 * c.perWindow
			if active = workerPool.size(8, active, epoch{events, 100, time.Duration(events * c.nsPerEvent(active))}); active == c.want {
				right++
			}
		}
		if right < 850 {
			t.Errorf("%s: %d workers in %d epochs of 1000, want most", name, c.want, right)
		}
	}
}
