package fastforward

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/nic"
)

// A period is guessed from this many gaps between packets, at least and at most.
const (
	fewestGaps = 2
	mostGaps   = 2048
)

// rhythm guesses a period from the times at which one flow sends.
type rhythm struct {
	port    *nic.Port
	log     nic.SendLog
	borders []int32 // scratch
}

func (r *rhythm) listen(to member) {
	r.port, r.log.Of, r.log.Times = to.port, to.Connection, r.log.Times[:0]
	r.port.Log(&r.log)
}

func (r *rhythm) stop() { r.port.Log(nil) }

// guessPeriod returns the shortest time after which the later half of the log
// repeats, at least twice, or 0. Nothing repeats before the first ACK.
func (r *rhythm) guessPeriod() engine.Time {
	if !r.log.Of.HasBeenAnswered() {
		r.log.Times = r.log.Times[max(len(r.log.Times)-fewestGaps, 0):]
		return 0
	}
	times := r.log.Times
	gaps := min(max(len(times)/2, fewestGaps), mostGaps)
	if len(times) <= gaps {
		return 0
	}
	times = times[len(times)-1-gaps:]
	gap := func(i int32) engine.Time { return times[i+1] - times[i] }
	// As in Knuth-Morris-Pratt, borders[i] is the length of the longest proper prefix
	// of the gaps up to i that is also their suffix.
	r.borders = append(r.borders[:0], 0)
	for i, border := int32(1), int32(0); int(i) < gaps; i++ {
		for border > 0 && gap(i) != gap(border) {
			border = r.borders[border-1]
		}
		if gap(i) == gap(border) {
			border++
		}
		r.borders = append(r.borders, border)
	}
	if packets := gaps - int(r.borders[gaps-1]); 2*packets <= gaps {
		return times[packets] - times[0]
	}
	return 0
}
