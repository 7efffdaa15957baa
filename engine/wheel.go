package engine

import "math/bits"

// wheelSlots is the longest span, in nanoseconds, that a wheel holds.
const wheelSlots = 1024

// wheel orders the events of one LP in one frame, a span of at most wheelSlots
// nanoseconds, with a list for each nanosecond.
//
// A worker owns one wheel and lends it to each of its LPs in turn, so it stays
// in the first-level cache. A wheel for each LP would be touched a few slots
// at a time and miss the cache at every one.
//
// Node i < wheelSlots is the empty head of slot i's list, which spares append
// a branch. A list ends at its tail; the tail's link means nothing.
type wheel[E any] struct {
	slot    uint32 // being run
	current uint32 // node being run, in slot's list
	used    uint32 // nodes taken in this frame, heads included
	summary uint32 // bit i: occupied[i] != 0

	events   []E
	links    []uint32
	origins  []uint32 // set by insert alone, which no append precedes in a frame
	occupied [wheelSlots / 64]uint64
	tails    [wheelSlots]uint32
	hints    [wheelSlots]uint32 // the node that insert last put in each slot
}

func (w *wheel[E]) init() {
	w.used = wheelSlots
	w.events = make([]E, wheelSlots)
	w.links = make([]uint32, wheelSlots)
	w.origins = make([]uint32, wheelSlots)
	for slot := range w.tails {
		w.tails[slot] = uint32(slot)
	}
}

func (w *wheel[E]) grow() {
	more := max(len(w.events)-wheelSlots, 256)
	w.events = append(w.events, make([]E, more)...)
	w.links = append(w.links, make([]uint32, more)...)
	w.origins = append(w.origins, make([]uint32, more)...)
}

// append adds a node at the end of a slot's list.
func (w *wheel[E]) append(slot uint32) *E {
	node := w.used
	if int(node) >= len(w.events) {
		w.grow()
	}
	w.used++
	slot %= wheelSlots
	w.links[w.tails[slot]] = node
	w.tails[slot] = node
	w.occupied[slot/64] |= 1 << (slot % 64)
	w.summary |= 1 << (slot / 64)
	return &w.events[node]
}

// insert adds a node behind those of the slot whose origin is not greater.
// Events come in a few runs of ascending origin, one for each worker, so the
// search resumes at the last insertion.
func (w *wheel[E]) insert(slot, origin uint32) *E {
	node := w.used
	if int(node) >= len(w.events) {
		w.grow()
	}
	w.used++
	slot %= wheelSlots
	after := w.tails[slot]
	if w.origins[after] <= origin {
		w.tails[slot] = node
		w.occupied[slot/64] |= 1 << (slot % 64)
		w.summary |= 1 << (slot / 64)
	} else {
		if after = w.hints[slot]; w.origins[after] > origin {
			after = slot
		}
		for w.origins[w.links[after]] <= origin {
			after = w.links[after]
		}
		w.links[node] = w.links[after]
	}
	w.links[after] = node
	w.origins[node] = origin
	w.hints[slot] = node
	return &w.events[node]
}

// closeSlot empties the slot being run and returns the first occupied one, or
// wheelSlots if there is none.
func (w *wheel[E]) closeSlot() uint32 {
	slot := w.slot % wheelSlots
	w.tails[slot] = slot
	rest := w.occupied[slot/64] &^ (1 << (slot % 64))
	w.occupied[slot/64] = rest
	if rest != 0 {
		return slot&^63 + uint32(bits.TrailingZeros64(rest))
	}
	w.summary &^= 1 << (slot / 64)
	return w.firstSlot()
}

func (w *wheel[E]) firstSlot() uint32 {
	if w.summary == 0 {
		return wheelSlots
	}
	word := uint32(bits.TrailingZeros32(w.summary)) % (wheelSlots / 64)
	return word*64 + uint32(bits.TrailingZeros64(w.occupied[word]))
}
