package schedule

// Level is a run of queues that phases take round robin.
type Level struct {
	first, queues int
	next          [UpperQueues + 1]int // by part: the position in its round robin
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
	position, half := l.next[part], l.queues/2
	switch part {
	case LowerQueues:
		l.next[part] = (position + 1) % max(half, 1)
		return l.first + position, false
	case UpperQueues:
		l.next[part] = (position + 1) % (l.queues - half)
		return l.first + half + position, true
	default:
		l.next[part] = (position + 1) % l.queues
		return l.first + position, l.queues > 1 && position >= half
	}
}
