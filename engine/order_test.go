package engine_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
)

// script is an LP whose events are functions.
type script struct{}

type step func(c *engine.Context[step])

func (script) Run(c *engine.Context[step]) {
	for event := c.Next(); event != nil; event = c.Next() {
		(*event)(c)
	}
}

const lookahead = 100

func scripted(lps, workers int) *engine.Engine[step] {
	return engine.New(slices.Repeat([]engine.Process[step]{script{}}, lps), engine.Options{Lookahead: lookahead, Workers: workers})
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error %v, want one with %q", err, want)
	}
}

func TestOrderOfOneNanosecond(t *testing.T) {
	const at = 1000
	for _, workers := range []int{1, 2, 3} {
		var order []string
		say := func(name string) step { return func(*engine.Context[step]) { order = append(order, name) } }
		e := scripted(3, workers)
		e.Inject(1, at, say("injected"))
		e.Inject(1, 0, func(c *engine.Context[step]) {
			*c.ScheduleKeyed(at, engine.Key{Major: 2}) = say("key 2.0")
			*c.ScheduleKeyed(at, engine.Key{Major: 1, Minor: 9}) = say("key 1.9")
			*c.ScheduleKeyed(at, engine.Key{Major: 1, Minor: 3}) = func(c *engine.Context[step]) {
				order = append(order, "key 1.3")
				*c.Schedule(at) = say("scheduled by key 1.3")
			}
			*c.Schedule(at) = say("scheduled first")
			*c.Schedule(at) = say("scheduled second")
		})
		e.Inject(2, 0, func(c *engine.Context[step]) {
			*c.Post(1, at) = say("first of LP 2")
			*c.Post(1, at) = say("second of LP 2")
		})
		e.Inject(0, at-lookahead, func(c *engine.Context[step]) { *c.Post(1, at) = say("of LP 0, posted last") })
		want := []string{
			"of LP 0, posted last", "first of LP 2", "second of LP 2", "injected", "scheduled first", "scheduled second",
			"key 1.3", "scheduled by key 1.3", "key 1.9", "key 2.0",
		}
		if err := e.Run(nil); err != nil || !slices.Equal(order, want) {
			t.Errorf("%d workers: order %q, error %v; want %q", workers, order, err, want)
		}
	}
}

func TestEventsOutOfTimeAreCaught(t *testing.T) {
	for want, mistake := range map[string]func(c *engine.Context[step]) *step{
		"LP 0 posted an event to LP 1 for 149 ns, inside the window": func(c *engine.Context[step]) *step { return c.Post(1, 149) },
		"LP 0 scheduled an event in the past, at 49 ns":              func(c *engine.Context[step]) *step { return c.Schedule(49) },
		"LP 0 scheduled an event in the past, at 48 ns":              func(c *engine.Context[step]) *step { return c.ScheduleKeyed(48, engine.Key{}) },
		"shipped for 149 ns, inside the window": func(c *engine.Context[step]) *step {
			box := c.Box(1)
			*box = append(*box, engine.Parcel[step]{At: 149})
			return &(*box)[0].Event
		},
	} {
		for _, workers := range []int{1, 2} {
			e := scripted(2, workers)
			e.Inject(0, 50, func(c *engine.Context[step]) {
				*mistake(c) = func(*engine.Context[step]) { t.Error("the refused event ran") }
			})
			checkError(t, e.Run(nil), want)
		}
	}
}

func TestEarliestFailureWins(t *testing.T) {
	for _, workers := range []int{1, 2, 4} {
		e := scripted(4, workers)
		errs := make([]error, 4)
		for lp, at := range []engine.Time{30, 20, 20, 25} {
			errs[lp] = fmt.Errorf("LP %d", lp)
			e.Inject(int32(lp), at, func(c *engine.Context[step]) { c.Fail(errs[lp]) })
		}
		e.Inject(0, 20+lookahead, func(*engine.Context[step]) { t.Error("the run went on after the failed window") })
		if err := e.Run(nil); !errors.Is(err, errs[1]) {
			t.Errorf("%d workers: error %v, want that of LP 1", workers, err)
		}
	}
}

func TestTimeHasALimit(t *testing.T) {
	const year = 365 * 24 * 3600 * engine.Second
	years := 0
	var yearly step
	yearly = func(c *engine.Context[step]) {
		years++
		*c.Schedule(c.Now() + year) = yearly
	}
	e := scripted(1, 1)
	e.Inject(0, year, yearly)
	checkError(t, e.Run(nil), "limit of 73 years")
	if windows := e.Stats().Windows; years != 73 || windows != 73 {
		t.Errorf("%d events in %d windows, want 73 of each", years, windows)
	}
}

func TestPauseSeesTheNextEventAndCanStop(t *testing.T) {
	var ran, seen []engine.Time
	e := scripted(2, 2)
	for _, at := range []engine.Time{10, 19, 20, 500, 900} {
		e.Inject(0, at, func(c *engine.Context[step]) { ran = append(ran, c.Now()) })
	}
	untils := []engine.Time{20, 400, 450, 501}
	err := e.Run(func(next engine.Time) (engine.Time, bool) {
		if seen = append(seen, next); len(seen) > len(untils) {
			return 0, false
		}
		return untils[len(seen)-1], true
	})
	if got := fmt.Sprint(ran, seen, err); got != "[10 19 20 500] [10 20 500 500 900] <nil>" {
		t.Errorf("events, pauses and error: %s", got)
	}
}

func TestBestSpeedUp(t *testing.T) {
	e := scripted(8, 2)
	for _, lp := range []int32{0, 0, 0, 1, 2, 3, 4, 5, 5, 6, 6, 7} {
		e.Inject(lp, 0, func(*engine.Context[step]) {})
	}
	if err := e.Run(nil); err != nil {
		t.Fatal(err)
	}
	// LP 0 has a quarter of the events, so more than four workers gain nothing.
	for workers, want := range map[int]float64{1: 1, 2: 2, 3: 2, 4: 4, 64: 4, 1000: 4} {
		if got := e.Stats().BestSpeedUp(workers); got != want {
			t.Errorf("best speed-up of %d workers = %v, want %v", workers, got, want)
		}
	}
}

// carousel passes each event on in the next of the four ways.
type carousel struct{ next int32 }

func (p carousel) Run(c *engine.Context[int]) {
	for _, parcels := range c.Parcels() {
		for _, parcel := range parcels {
			*c.Schedule(parcel.At) = 0
		}
	}
	for event := c.Next(); event != nil; event = c.Next() {
		switch *event {
		case 0:
			*c.Schedule(c.Now() + 5*lookahead) = 1
		case 1:
			*c.ScheduleKeyed(c.Now()+1, engine.Key{}) = 2
		case 2:
			*c.Post(p.next, c.Now()+lookahead) = 3
		default:
			box := c.Box(p.next)
			*box = append(*box, engine.Parcel[int]{At: c.Now() + lookahead})
		}
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	const warm = 100 * lookahead
	for _, workers := range []int{1, 2} {
		e := engine.New([]engine.Process[int]{carousel{1}, carousel{2}, carousel{3}, carousel{0}}, engine.Options{Lookahead: lookahead, Workers: workers})
		for i := range 700 {
			e.Inject(int32(i%4), engine.Time(i), 0)
		}
		var before, after runtime.MemStats
		var events int64
		err := e.Run(func(next engine.Time) (engine.Time, bool) {
			switch next {
			case warm:
				events = e.Stats().Events
				runtime.ReadMemStats(&before)
			case 2 * warm:
				events = e.Stats().Events - events
				runtime.ReadMemStats(&after)
			}
			return (next/warm + 1) * warm, next < 2*warm
		})
		// The runtime may allocate a little when it parks a worker, and the engine
		// when it moves LPs at a pause.
		if allocations := after.Mallocs - before.Mallocs; err != nil || events < 35_000 || allocations > uint64(events)/200 {
			t.Errorf("%d workers: %d allocations in %d events, error %v", workers, allocations, events, err)
		}
	}
}
