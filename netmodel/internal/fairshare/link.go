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
	held int32
	rate float64
	// If it is crowded, a change may wait for that part of its flow's duration, up to longestWait.
	waitShift   uint8
	longestWait engine.Time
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

// isSlowed reports whether a rate is clearly less than a flow's sender would give it.
func (ls *Links) isSlowed(firstLink int32, rate float64) bool {
	const clearly = 0.99
	first := &ls.all[firstLink]
	return rate*float64(len(first.flows)) < clearly*first.shared
}

func (l *link) demandOf(f *flow) int64 { return int64(math.Ceil(f.peak * wholeLink / l.shared)) }

func (l *link) isOverloaded() bool { return l.demand > wholeLink }
