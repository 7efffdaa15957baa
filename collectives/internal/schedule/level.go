package schedule

// Level is a run of queues that phases take round robin.
type Level struct {
	first, queues int
	taken         [UpperQueues + 1]int // so far, by part
}

// LevelPart is some of a level's queues, with a round robin of their own.
type LevelPart uint8

// The parts of a level. A level of one queue has it in both halves.
const (
	AllQueues LevelPart = iota
	LowerQueues
	UpperQueues
)

// Take returns the next queue of a part, and the direction of its rings.
func (l *Level) Take(part LevelPart) (queue int, anticlockwise bool) {
	taken, half := l.taken[part], l.queues/2
	l.taken[part]++
	switch part {
	case LowerQueues:
		return l.first + taken%max(half, 1), false
	case UpperQueues:
		return l.first + half + taken%(l.queues-half), true
	default:
		position := taken % l.queues
		return l.first + position, l.queues > 1 && position >= half
	}
}
