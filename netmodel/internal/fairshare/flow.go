package fairshare

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weftsim/weft/engine"
)

// Flow describes a fluid.
type Flow struct {
	Links []int32 // each only once; the first is the sender's own
	Work  float64 // in packets
	// Peak is at most each link's Capacity. SharedPeak, no more than that, holds while the
	// first link has flows the other way.
	Peak, SharedPeak float64
	// Slowed says that it has had less than its share of its first link, at one that queues.
	Slowed bool
	// Convoys lets it keep together with others that leave its sender at nearly the same time.
	Convoys bool
}

// slot is a flow's place in its solver's table.
type slot int32

// flow is the state of a Flow, in one cache line.
type flow struct {
	work             float64 // that was left at since
	rate             float64 // 0 until its first solve
	since, began     engine.Time
	peak, sharedPeak float64 // 0 in a free slot
	level            float64 // that a solve gives it, and otherwise 0
	batch            int32   // that holds its end, or 0
	linkCount        uint16
	slowed           bool
	isRunning        bool // on its links
}

// advance takes off the work that is done by a time.
func (f *flow) advance(now engine.Time) {
	if f.rate > 0 {
		f.work, f.since = max(0, f.work-float64(f.rate*float64(now-f.since))), now
	}
}

// timeFor returns how long work takes, in whole nanoseconds.
func timeFor(work, rate float64) engine.Time {
	const roundingError, longest = 1e-3, 1 << 61 // past the engine's limit
	return engine.Time(min(math.Ceil(work/rate-roundingError), longest))
}

// table holds a solver's flows side by side. A large set is then mostly read in order,
// where following pointers cost ten times as much.
type table struct {
	flows []flow
	sizes []float64 // the work that each began with, or 0 if it joins no convoy
	// Each slot has width entries in both: its links, and its places in their lists.
	links, places []int32
	width         int
	// Slots that are closed become free in batches, in their order, so that flows
	// that start together stand together.
	free   []slot
	closed []uint64 // a bit for each slot
	used   int
}

func (t *table) linksOf(s slot) []int32 {
	return t.links[int(s)*t.width:][:t.flows[s].linkCount]
}

func (t *table) placesOf(s slot) []int32 { return t.places[int(s)*t.width:][:t.width] }

func (t *table) open(links []int32) (s slot) {
	if len(links) > t.width {
		t.widen(len(links))
	}
	if t.used++; len(t.free) == 0 && t.used <= len(t.flows)-len(t.flows)/8 {
		t.free = takeSlots(t.closed, t.free)
		slices.Reverse(t.free)
	}
	if last := len(t.free) - 1; last >= 0 {
		s, t.free = t.free[last], t.free[:last]
	} else {
		s, t.flows, t.sizes = slot(len(t.flows)), append(t.flows, flow{}), append(t.sizes, 0)
		t.links, t.places = append(t.links, make([]int32, t.width)...), append(t.places, make([]int32, t.width)...)
		if s%64 == 0 {
			t.closed = append(t.closed, 0)
		}
	}
	t.flows[s] = flow{linkCount: uint16(len(links))}
	for i, own := 0, t.linksOf(s); i < len(own); i++ { // too few for copy
		own[i] = links[i]
	}
	return s
}

func (t *table) close(s slot) {
	t.flows[s].peak, t.used = 0, t.used-1
	t.closed[s>>6] |= 1 << (s & 63)
}

// takeSlots clears a set of bits, and appends their slots in order.
func takeSlots(set []uint64, slots []slot) []slot {
	for i, word := range set {
		for set[i] = 0; word != 0; word &= word - 1 {
			slots = append(slots, slot(i*64+bits.TrailingZeros64(word)))
		}
	}
	return slots
}

func (t *table) widen(width int) {
	links, places := make([]int32, width*len(t.flows)), make([]int32, width*len(t.flows))
	for s := range t.flows {
		copy(links[s*width:], t.linksOf(slot(s)))
		copy(places[s*width:], t.placesOf(slot(s)))
	}
	t.links, t.places, t.width = links, places, width
}

func (t *table) describe(s slot) Flow {
	f := &t.flows[s]
	return Flow{t.linksOf(s), f.work, f.peak, f.sharedPeak, f.slowed, t.sizes[s] > 0}
}
