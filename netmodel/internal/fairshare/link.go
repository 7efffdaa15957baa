package fairshare

import (
	"math"

	"github.com/weftsim/weft/engine"
)

// Links is the table of all links, each one direction of a cable or of a pool of them.
// Links 2i and 2i+1 are each other's reverse. Both belong to the Solver of their flows.
type Links struct {
	all    []link
	fills  []linkFill
	solved []linkSolved
}

// linkSolved is what the last solve found of an overloaded link that has several flows.
type linkSolved struct {
	// The link is the bottleneck of so many flows, which all have that rate.
	held     int32
	rate     float64
	shortest engine.Time // the duration of a flow in its crowd, if it is crowded
}

// link fills one cache line, as a large run spends most of its time fetching these.
type link struct {
	flows []slot
	// The capacity is in work a nanosecond: alone, or shared with the reverse flows' ACKs.
	alone, shared float64
	demand        int64       // the flows' peaks, where wholeLink is the shared capacity
	dueAt         engine.Time // when its flows must be solved again
	first         [1]slot     // room for flows, while there is only one
	crowded       bool        // its set was, when last solved
	wasIdle       bool        // before this instant's newcomers
	queues        bool
	hasSharedPeak bool // since it was idle, it was the first link of a flow whose SharedPeak is lower
}

// wholeLink is a power of two, as demand is counted in integers to be free of drift.
const wholeLink = 1 << 20

// NewLinks returns so many links, which need Set.
func NewLinks(count int) Links {
	return Links{make([]link, count), make([]linkFill, count), make([]linkSolved, count)}
}

// Set gives a link without flows its capacities, which may be infinite. A link that queues
// is the port of a switch, and not of a sender.
func (ls *Links) Set(id int32, alone, shared float64, queues bool) {
	l := &ls.all[id]
	*l = link{flows: l.first[:0], alone: alone, shared: shared, queues: queues, dueAt: engine.Never}
}

// Capacity returns the most that a link can carry.
func (ls *Links) Capacity(id int32) float64 { return ls.all[id].alone }

func (ls *Links) hasReverseFlows(id int32) bool { return len(ls.all[id^1].flows) > 0 }

func (ls *Links) capacityNow(id int32) float64 {
	if ls.hasReverseFlows(id) {
		return ls.all[id].shared
	}
	return ls.all[id].alone
}

func (ls *Links) peakNow(f *flow, firstLink int32) float64 {
	if ls.hasReverseFlows(firstLink) {
		return f.sharedPeak
	}
	return f.peak
}

// limit returns the most that a flow can have whatever the others get: its peak, or a link
// that it has to itself. That is negative if the link queues.
func (ls *Links) limit(f *flow, links []int32) float64 {
	limit := ls.peakNow(f, links[0])
	for _, id := range links {
		if l := &ls.all[id]; len(l.flows) == 1 && l.isOverloaded() {
			if capacity := ls.capacityNow(id); capacity < math.Abs(limit) || capacity == limit {
				limit = l.signed(capacity)
			}
		}
	}
	return limit
}

// isSlowed reports whether a rate is clearly less than a flow's peak and its share of each
// link that does not queue, and so less than its sender would give it.
func (ls *Links) isSlowed(f *flow, links []int32, rate float64) bool {
	const clearly = 0.99
	if rate >= clearly*f.sharedPeak {
		return false
	}
	for i, id := range links {
		if l := &ls.all[id]; (i == 0 || !l.queues) && rate*float64(len(l.flows)) >= clearly*l.shared {
			return false
		}
	}
	return true
}

// signed makes a level negative if the link queues.
func (l *link) signed(level float64) float64 {
	if l.queues {
		return -level
	}
	return level
}

func (l *link) demandOf(f *flow) int64 { return int64(math.Ceil(f.peak * wholeLink / l.shared)) }

func (l *link) isOverloaded() bool { return l.demand > wholeLink }

func (l *link) isShared() bool { return len(l.flows) > 1 && l.isOverloaded() }

// isWide reports whether a change on the link is likely to reach most of its set.
func (l *link) isWide() bool {
	return l.crowded || len(l.flows) > wideFlows
}
