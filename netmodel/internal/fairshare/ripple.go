package fairshare

import (
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/timeheap"
)

// ripple finds the rates that a change moves, and looks no further. It raises a level as
// the filler does, but only on the links that it has opened. Any other link is taken to do
// as before. A flow on an open link is watched: if it stops at another level than its
// rate, its other links are opened from there on.
//
// It changes no rate itself, and only holds storage between instants.
type ripple struct {
	links  *Links
	table  *table
	now    engine.Time
	shares shares
	checks timeheap.Heap[int64, slot] // at a flow's rate, and then at its limit

	watched []slot  // each has a level, which is rising until it stops
	opened  []int32 // each is inSet
	blocked []int32 // links that it would have had to open, and whose sets need the filler
	moved   []slot  // in this round
	rates   []float64
}

var rising = math.Inf(1)

// begin takes a link whose flows or capacity have changed.
func (r *ripple) begin(id int32, isSolved func(*flow) bool) {
	for _, f := range r.links.all[id].flows {
		if !isSolved(&r.table.flows[f]) {
			r.watch(f)
			r.open(id, 0)
		}
	}
}

func (r *ripple) watch(f slot) {
	if state := &r.table.flows[f]; state.level == 0 {
		state.level, r.watched = rising, append(r.watched, f)
		r.checks.Push(keyOf(min(state.rate, math.Abs(r.links.limit(state, r.table.linksOf(f))))), f)
	}
}

func (r *ripple) open(id int32, level float64) {
	l := &r.links.all[id]
	if !l.isShared() || r.links.fills[id].inSet {
		return
	}
	if l.isWide() || l.dueAt > r.now && l.dueAt != engine.Never {
		r.blocked = append(r.blocked, id)
		return
	}
	r.rates = r.rates[:0]
	for _, f := range l.flows {
		switch state := &r.table.flows[f]; {
		case state.level == 0 && state.rate < level:
			r.rates = append(r.rates, state.rate)
		case state.level == 0:
			r.watch(f)
		case state.level != rising:
			r.rates = append(r.rates, math.Abs(state.level))
		}
	}
	fill := linkFill{r.links.capacityNow(id), int32(len(l.flows) - len(r.rates)), true}
	slices.Sort(r.rates) // so that the rounding does not depend on the order of the flows
	for _, rate := range r.rates {
		fill.left -= rate
	}
	if r.links.fills[id], r.opened = fill, append(r.opened, id); fill.waiting > 0 {
		r.shares.Push(keyOf(max(fill.share(), level)), id)
	}
}

// spread gives each watched flow its level, which is negative if a link that queues set it.
func (r *ripple) spread() {
	for len(r.checks) > 0 {
		key := min(r.shares.Least(), r.checks.Least())
		level := math.Float64frombits(uint64(key))
		r.moved = r.moved[:0]
		for _, id := range r.shares.takeFull(r.links, level) {
			for _, f := range r.links.all[id].flows {
				r.stop(f, r.links.all[id].signed(level))
			}
		}
		for r.checks.Least() == key {
			r.check(r.checks.Pop(), level)
		}
		for _, f := range r.moved {
			for _, id := range r.table.linksOf(f) {
				r.open(id, level)
			}
		}
	}
	r.shares.Heap = r.shares.Heap[:0]
}

func (r *ripple) check(f slot, level float64) {
	state, links := &r.table.flows[f], r.table.linksOf(f)
	if state.level != rising {
		return
	}
	isHeld := func(id int32) bool {
		before := &r.links.solved[id]
		return r.links.all[id].isShared() && !r.links.fills[id].inSet && before.held > 0 && before.rate == level
	}
	switch limit := r.links.limit(state, links); {
	case math.Abs(limit) <= level:
		r.stop(f, limit)
	case slices.ContainsFunc(links, isHeld):
		r.stop(f, level)
	default:
		r.moved = append(r.moved, f)
		r.checks.Push(keyOf(math.Abs(limit)), f)
	}
}

func (r *ripple) stop(f slot, level float64) {
	state := &r.table.flows[f]
	if state.level != rising {
		return
	}
	if state.level, level = level, math.Abs(level); level < state.rate {
		r.moved = append(r.moved, f)
	}
	r.links.give(r.table.linksOf(f), level)
}

// noteBottlenecks tells the open links which flows they hold back, once these have their
// rates. A link that is full holds back its fastest.
func (r *ripple) noteBottlenecks() {
	const roundingError = 1e-12
	for _, id := range r.opened {
		l, solved := &r.links.all[id], linkSolved{}
		if r.links.fills[id].left <= roundingError*l.alone {
			for _, f := range l.flows {
				if rate := r.table.flows[f].rate; rate > solved.rate {
					solved = linkSolved{rate: rate, held: 1}
				} else if rate == solved.rate {
					solved.held++
				}
			}
		}
		r.links.solved[id] = solved
	}
}

func (r *ripple) clear() {
	for _, f := range r.watched {
		r.table.flows[f].level = 0
	}
	for _, id := range r.opened {
		r.links.fills[id].inSet = false
	}
	r.watched, r.opened, r.blocked = r.watched[:0], r.opened[:0], r.blocked[:0]
}
