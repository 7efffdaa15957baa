package multipath

import "math/bits"

// Held is the packets of a flow that a receiver has, by number. Its zero value has none.
type Held struct {
	Missing int64    // the lowest number that is
	Above   int64    // how many are held above that
	words   []uint64 // from Missing's; the bits below it are set
}

// Reset empties the set, and keeps its storage.
func (h *Held) Reset() { *h = Held{words: h.words[:0]} }

func (h *Held) word(index int64) uint64 {
	switch index -= h.Missing / 64; {
	case index < 0:
		return ^uint64(0)
	case index < int64(len(h.words)):
		return h.words[index]
	default:
		return 0
	}
}

// Has reports whether a packet is held.
func (h *Held) Has(number int64) bool { return h.word(number/64)>>(number%64)&1 != 0 }

// Bitmap returns which of 64 packets are held, from the lowest bit.
func (h *Held) Bitmap(first int64) uint64 {
	return h.word(first/64)>>(first%64) | h.word(first/64+1)<<(64-first%64)
}

// Add takes a packet that is not held.
func (h *Held) Add(number int64) {
	index := number/64 - h.Missing/64
	for int64(len(h.words)) <= index {
		h.words = append(h.words, 0)
	}
	h.words[index] |= 1 << (number % 64)
	if h.Above++; number != h.Missing {
		return
	}
	full := 0
	for full < len(h.words) && h.words[full] == ^uint64(0) {
		full++
	}
	missing := (h.Missing/64 + int64(full)) * 64
	if h.words = h.words[:copy(h.words, h.words[full:])]; len(h.words) > 0 {
		missing += int64(bits.TrailingZeros64(^h.words[0]))
	}
	h.Missing, h.Above = missing, h.Above-(missing-h.Missing)
}
