package engine_test

import (
	"slices"
	"testing"

	"github.com/weftsim/weft/engine"
)

// chatter sends the other LP an event every 10 ns up to 10 µs, and counts the windows
// in which it has had events.
type chatter struct {
	other int32
	runs  int
}

func (p *chatter) Run(c *engine.Context[bool]) {
	if c.Peek() < c.WindowEnd() {
		p.runs++
	}
	for own := c.Next(); own != nil; own = c.Next() {
		if next := c.Now() + 10; *own && next < 10*engine.Microsecond {
			*c.Schedule(next) = true
			*c.Post(p.other, c.Now()+lookahead) = false
		}
	}
}

func TestSidesThatTakeTurnsRunHalfAsOften(t *testing.T) {
	// Every 32 look-aheads the sides draw level, which takes one more round.
	for within, want := range map[engine.Time]int{lookahead: 101, 2 * lookahead: 1 + 3*17 + 3} {
		first := &chatter{other: 1}
		e := engine.New([]engine.Process[bool]{first, &chatter{}}, engine.Options{Lookahead: lookahead, Sides: []bool{false, true}, SideLookahead: within, Workers: 2})
		e.Inject(0, 0, true)
		e.Inject(1, 0, true)
		if err := e.Run(nil); err != nil || first.runs != want || e.Stats().Events != 2*1999 {
			t.Errorf("with a look-ahead of %d within a side: %d runs, %+v, error %v; want %d runs", within, first.runs, e.Stats(), err, want)
		}
	}
}

func TestAnInterludeCanTakeWorkBack(t *testing.T) {
	var e *engine.Engine[step]
	var log []engine.Time // of events, and less than 0 of interludes
	note := func(c *engine.Context[step]) { log = append(log, c.Now()) }
	e = engine.New([]engine.Process[step]{script{}, script{}}, engine.Options{Lookahead: lookahead, Interlude: func(s engine.Standing) (engine.Time, bool) {
		if log = append(log, -s.Next); s.Asked {
			e.Inject(1, 300, note)
			e.Inject(1, 700, note)
		}
		return engine.Never, false
	}})
	e.Inject(0, 500, func(c *engine.Context[step]) { note(c); c.AskInterlude() })
	e.Inject(0, 900, note)
	if err, want := e.Run(nil), []engine.Time{-500, 500, -900, 300, 700, -900, 900}; err != nil || !slices.Equal(log, want) {
		t.Errorf("got %v and error %v, want %v", log, err, want)
	}
}
