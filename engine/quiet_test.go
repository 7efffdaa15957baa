package engine_test

import (
	"testing"

	"github.com/weftsim/weft/engine"
)

// ticker has an event every 10 ns up to 10 µs, and is busy up to a given time.
type ticker struct{ busyUntil engine.Time }

func (p ticker) Run(c *engine.Context[int]) {
	for c.Next() != nil {
		if next := c.Now() + 10; next < 10*engine.Microsecond {
			*c.Schedule(next) = 0
		}
	}
	c.SetBusy(c.WindowEnd() < p.busyUntil)
}

func TestWindowsWidenWhileNoLPIsBusy(t *testing.T) {
	// The first window is wide, as no LP has spoken yet.
	for busyUntil, want := range map[engine.Time]int64{0: 10, 3000: 1 + 20 + 7, engine.Never: 1 + 90} {
		e := engine.New([]engine.Process[int]{ticker{}, ticker{busyUntil}}, engine.Options{Lookahead: 100, QuietLookahead: 1000, Workers: 2})
		e.Inject(0, 0, 0)
		e.Inject(1, 0, 0)
		if err := e.Run(nil); err != nil || e.Stats().Windows != want || e.Stats().Events != 2000 {
			t.Errorf("busy until %d: %+v, error %v; want %d windows and 2000 events", busyUntil, e.Stats(), err, want)
		}
	}
}
