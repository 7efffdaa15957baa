package transport

import (
	"math/bits"

	"github.com/weftsim/weft/netmodel/internal/packet"
)

// golden spreads the bits of what it multiplies.
const golden = 0x9E3779B97F4A7C15

// inboundTable finds a packet's connection by open addressing, which unlike a map
// takes a few instructions and never allocates once it has grown.
type inboundTable struct {
	entries []Inbound // a power of two, at most half full
	shift   uint32
	count   uint32
}

func (t *inboundTable) home(conn packet.ConnID, slot uint32) int {
	return int((uint64(conn) ^ uint64(slot)<<12) * golden >> (t.shift % 64))
}

// probe returns a flow's entry, or the free one that ends the search. It may be
// called only after the first add.
func (t *inboundTable) probe(conn packet.ConnID, slot uint32) *Inbound {
	for i := t.home(conn, slot); ; i = (i + 1) & (len(t.entries) - 1) {
		if in := &t.entries[i]; in.ID == conn && in.slot == slot || in.ID == 0 {
			return in
		}
	}
}

func (t *inboundTable) find(conn packet.ConnID, slot uint32) *Inbound {
	if in := t.probe(conn, slot); in.ID != 0 {
		return in
	}
	return nil
}

// add returns a connection's entry, which it makes if there is none.
func (t *inboundTable) add(conn packet.ConnID, slot uint32) *Inbound {
	if int(t.count) >= len(t.entries)/2 {
		old := t.entries
		t.entries = make([]Inbound, max(8, 2*len(old)))
		t.shift = uint32(64 - bits.TrailingZeros(uint(len(t.entries))))
		for _, in := range old {
			if in.ID != 0 {
				*t.probe(in.ID, in.slot) = in
			}
		}
	}
	in := t.probe(conn, slot)
	if in.ID == 0 {
		*in = Inbound{ID: conn, slot: slot}
		t.count++
	}
	return in
}

// remove takes out an entry, and closes the gap with later ones that may stand in it.
func (t *inboundTable) remove(in *Inbound) {
	mask := len(t.entries) - 1
	gap := t.home(in.ID, in.slot)
	for &t.entries[gap] != in {
		gap = (gap + 1) & mask
	}
	for i := (gap + 1) & mask; t.entries[i].ID != 0; i = (i + 1) & mask {
		if later := &t.entries[i]; (i-t.home(later.ID, later.slot))&mask >= (i-gap)&mask {
			t.entries[gap], gap = *later, i
		}
	}
	t.entries[gap].ID = 0
	t.count--
}
