package sim

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// repeatsShown is how many of the runs that go on at once the live view describes.
const repeatsShown = 4

// The stages of a run.
const (
	notStarted int32 = iota
	underWay
	endedEarly
	finished
)

// liveState is what any goroutine may know of a run. Only the one that runs it writes.
type liveState struct {
	stage   atomic.Int32
	reached atomic.Int64 // the simulated time of the last pause
}

func (l *liveState) pause(now engine.Time) {
	l.reached.Store(int64(now))
	l.stage.Store(underWay)
}

func (l *liveState) end(err error) {
	if err == nil {
		l.stage.Store(finished)
	} else {
		l.stage.Store(endedEarly)
	}
}

// describe puts a line on the run, by its name, above what its ranks wait for.
func (l *liveState) describe(name string, waits func() string) string {
	switch stage, reached := l.stage.Load(), l.reached.Load(); stage {
	case notStarted:
		return name + " has not started\n"
	case underWay:
		return fmt.Sprintf("%s has reached %d ns\n%s", name, reached, waits())
	case endedEarly:
		return fmt.Sprintf("%s ended unfinished at %d ns\n%s", name, reached, waits())
	default:
		return name + " has finished, and nothing waits\n"
	}
}

func waitsOf(s *Simulation, name string) string {
	view := s.live.describe(name, s.load.waits)
	for _, t := range s.tenants {
		if alone := t.alone.Load(); alone != nil {
			view += "\n" + waitsOf(alone, "the run of "+t.entry.Title()+" alone")
		}
	}
	return view
}

// Waits returns the live view of the first run, and of a few others that are under way.
// Any goroutine may call it at any time.
func (r *Repeats) Waits() string {
	if len(r.others) == 0 {
		return waitsOf(r.First, "the run")
	}
	name := func(run int) string { return fmt.Sprintf("run %d of %d (%s)", run+1, len(r.others)+1, r.seedsOf(run)) }
	views, running := []string{waitsOf(r.First, name(0))}, 0
	for i := range r.others {
		if s := r.others[i].Load(); s != nil {
			if running++; len(views) < repeatsShown {
				views = append(views, waitsOf(s, name(i+1)))
			}
		}
	}
	if hidden := running - (len(views) - 1); hidden > 0 {
		views = append(views, fmt.Sprintf("more runs under way: %d\n", hidden))
	}
	return strings.Join(views, "\n")
}

// Waits returns the live view. Any goroutine may call it at any time.
func (c *Collective) Waits() string {
	return c.live.describe(fmt.Sprintf("the run of size %d", c.bytes), func() string { return collectives.Waits(c.runtime) })
}
