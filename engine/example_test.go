package engine_test

import (
	"fmt"
	"log"

	"github.com/weftsim/weft/engine"
)

const flight = 500 * engine.Nanosecond

// player returns each ball, an event that counts the strokes, to the other LP.
type player struct {
	name  string
	other int32
}

func (p player) Run(c *engine.Context[int]) {
	for ball := c.Next(); ball != nil; ball = c.Next() {
		strokes := *ball + 1
		fmt.Printf("%d ns: %s\n", c.Now(), p.name)
		if strokes < 4 {
			*c.Post(p.other, c.Now()+flight) = strokes
		}
	}
}

func Example() {
	e := engine.New([]engine.Process[int]{player{"ping", 1}, player{"pong", 0}}, engine.Options{Lookahead: flight, Workers: 2})
	e.Inject(0, 0, 0)
	if err := e.Run(nil); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 ns: ping
	// 500 ns: pong
	// 1000 ns: ping
	// 1500 ns: pong
}
