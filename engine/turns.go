package engine

// If all mail that is soon due goes from one side of a model to the other, the sides
// can take turns. One runs to a look-ahead beyond the other's next event, which is two
// look-aheads beyond its own, and then the other does. The barriers are as many as
// before, but each LP runs half as often and for twice as long, which halves what it
// costs to begin with it and to fetch its state.
//
// Pauses and interludes wait until the sides are level again.
const (
	// Turns that would end sooner than after shortestTurns look-aheads are not worth
	// the extra round, and they end after longestTurns or mostTurnEvents.
	shortestTurns  = 4
	longestTurns   = 32
	mostTurnEvents = 1 << 22
)

const sides = 2

// bySide holds a time for each side. A model without sides has only the first.
type bySide [sides]Time

func never() bySide { return bySide{Never, Never} }

func (t bySide) earliest() Time { return min(t[0], t[1]) }
func (t bySide) latest() Time   { return max(t[0], t[1]) }

func (t bySide) min(other bySide) bySide { return bySide{min(t[0], other[0]), min(t[1], other[1])} }

// span is the half-open window of each side between two barriers. A side whose
// window has no length is only given its mail.
type span struct{ start, end bySide }

func together(start, end Time) span { return span{bySide{start, start}, bySide{end, end}} }

// turns is the state of two sides that take turns. No part of it depends on the workers.
type turns struct {
	across, within Time // the look-aheads
	reached        bySide
	levelAt        Time // which neither side passes
	events         int64
}

// begin reports whether turns are worth taking from a time to a limit.
func (t *turns) begin(start, limit Time) bool {
	if t.within <= t.across || limit-start < shortestTurns*t.across {
		return false
	}
	t.reached, t.levelAt, t.events = bySide{start, start}, min(limit, start+longestTurns*t.across), 0
	return true
}

// goOn takes a round's report, and says whether one side is still behind the other.
func (t *turns) goOn(r *report) bool {
	if t.events += r.events; t.events > mostTurnEvents || r.wantsPause || r.asked {
		t.levelAt = t.reached.latest()
	}
	if r.next.earliest() >= t.reached.latest() {
		t.reached = bySide{}
		return false
	}
	return true
}

// next returns the round in which the side that is behind runs.
func (t *turns) next(next bySide) span {
	side := 0
	if next[1] < next[0] {
		side = 1
	}
	s := span{t.reached, t.reached}
	s.start[side] = next[side]
	s.end[side] = min(min(next[1-side], lastTime)+t.across, next[side]+t.within, t.levelAt)
	t.reached = s.end
	return s
}
