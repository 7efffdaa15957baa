package fairshare

import (
	"math"

	"github.com/weftsim/weft/engine"
)

// Link is one direction of a link, or of a pool of them. Links 2i and 2i+1 are the
// directions of one. A link belongs to the Solver of its flows, as does its reverse.
type Link[T any] struct {
	flows []*Flow[T]
	// The capacity is in work a nanosecond: alone, or shared with the reverse flows' ACKs.
	alone, shared float64
	demand        int64       // the flows' peaks, where wholeLink is the shared capacity
	perRate       float64     // of demand
	dueAt         engine.Time // when its flows must be solved again
	// Bytes is the user's.
	Bytes int64

	// While a set is filled: the capacity and the flows that have no share yet.
	left    float64
	waiting int32
	inSet   bool

	crowded bool // its set was, when last solved
	wasIdle bool // before this instant's newcomers
	queues  bool
}

// wholeLink is a power of two, as demand is counted in integers to be free of drift.
const wholeLink = 1 << 20

// Set gives a link without flows its capacities, which may be infinite. A link that queues
// is the port of a switch, and not of a sender.
func (l *Link[T]) Set(alone, shared float64, queues bool) {
	l.alone, l.shared, l.perRate, l.queues, l.dueAt = alone, shared, wholeLink/shared, queues, engine.Never
}

// Capacity returns the most that the link can carry.
func (l *Link[T]) Capacity() float64 { return l.alone }

func (l *Link[T]) demandOf(f *Flow[T]) int64 { return int64(math.Ceil(f.Peak * l.perRate)) }

func (l *Link[T]) isOverloaded() bool { return l.demand > wholeLink }

// Hop is a link on a flow's path, which has it only once.
type Hop struct {
	Link  int32
	place int32 // in the link's flows
}

// Flow is a fluid. Its user sets the exported fields while it is in no solver.
type Flow[T any] struct {
	Hops []Hop // the first is the sender's own
	// Peak is at most each link's Capacity. SharedPeak, no more than that, holds while its
	// first link has flows the other way.
	Peak, SharedPeak float64
	Work             float64 // that was left at the last change of its rate

	level float64 // 0, or while its set is filled, waiting and then its share
	rate  float64 // 0 until its first solve
	since engine.Time
	began engine.Time
	batch *batch[T] // that holds its end
	// Slowed says that it has had less than its share of its first link, at one that queues.
	Slowed bool
	User   T
}

// waiting is the level of a flow that is in the set and has no share yet.
const waiting = -1

// advance takes off the work that is done by a time.
func (f *Flow[T]) advance(now engine.Time) {
	if f.rate > 0 {
		f.Work, f.since = max(0, f.Work-float64(f.rate*float64(now-f.since))), now
	}
}

// timeFor returns how long work takes, in whole nanoseconds.
func timeFor(work, rate float64) engine.Time {
	const roundingError, longest = 1e-3, 1 << 61 // past the engine's limit
	return engine.Time(min(math.Ceil(work/rate-roundingError), longest))
}
