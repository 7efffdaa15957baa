// Package multipath holds what the transports share when a flow's packets take many
// paths: the sender's choice among them, and the receiver's record of what has come.
package multipath

import (
	"math/rand/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// The constants of REPS.
const (
	goodKept       = 8
	freezeTime     = 10 * engine.Millisecond
	drawsAfterThaw = 16
)

// Entropy chooses the entropy values of one flow, which switches hash to a path.
// Its zero value is ready.
type Entropy struct {
	frozenUntil engine.Time     // 0 unless frozen
	good        [goodKept]uint8 // a ring of the last that came back unmarked
	end         uint8           // in the ring, after the newest
	unused      uint8           // of the newest
	kept        uint8
	toDraw      uint8 // after a thaw
	turn, mask  uint8 // of spraying; while frozen, turn goes round the ring
}

// Next returns the value of the next packet, new or sent again.
func (e *Entropy) Next(routing config.Routing, random *rand.PCG) uint8 {
	switch routing {
	case config.Spray:
		if e.turn %= packet.EntropyValues; e.turn == 0 {
			e.mask = draw(random)
		}
		e.turn++
		return (e.turn - 1) ^ e.mask
	case config.REPS:
		return e.recycle(random)
	default:
		return 0
	}
}

func draw(random *rand.PCG) uint8 { return uint8(random.Uint64() % packet.EntropyValues) }

func (e *Entropy) recycle(random *rand.PCG) uint8 {
	switch {
	case e.toDraw > 0:
		e.toDraw--
	case e.frozenUntil > 0 && e.kept > 0:
		e.turn = (e.turn + 1) % e.kept
		return e.good[e.turn]
	case e.unused > 0:
		e.unused--
		return e.good[(e.end+goodKept-1-e.unused)%goodKept]
	}
	return draw(random)
}

// Hear takes the value that an ACK or a NACK echoes, and whether its path was good.
func (e *Entropy) Hear(value uint8, good bool, now engine.Time) {
	if e.frozenUntil > 0 && now >= e.frozenUntil {
		e.frozenUntil, e.unused, e.toDraw = 0, 0, drawsAfterThaw
	}
	if good {
		e.good[e.end], e.end = value, (e.end+1)%goodKept
		e.unused, e.kept = min(e.unused+1, goodKept), min(e.kept+1, goodKept)
	}
}

// TimeOut keeps a flow to the paths that have worked, as another may have failed.
func (e *Entropy) TimeOut(now engine.Time) {
	if e.frozenUntil == 0 && e.toDraw == 0 {
		e.frozenUntil = now + freezeTime
	}
}
