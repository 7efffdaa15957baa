package collectives

// level is a run of queues that phases take in turn.
type level struct {
	first, queues int
	turns         [upperQueues + 1]int // taken so far, by part
	trees         int                  // all-reduce phases so far, whose trees alternate
}

// levelPart is the queues that one of a level's cursors goes round.
type levelPart uint8

const (
	allQueues levelPart = iota
	lowerQueues
	upperQueues
)

// take returns the next queue of a part, and the direction of its rings. A
// level of one queue has it in both halves.
func (l *level) take(part levelPart) (queue int, anticlockwise bool) {
	turn, half := l.turns[part], l.queues/2
	l.turns[part]++
	switch part {
	case lowerQueues:
		return l.first + turn%max(half, 1), false
	case upperQueues:
		return l.first + half + turn%(l.queues-half), true
	default:
		position := turn % l.queues
		return l.first + position, l.queues > 1 && position >= half
	}
}
