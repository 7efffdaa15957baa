package lp

import (
	"unsafe"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/invariant"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// Unit is a part of a site that runs through a subwindow on its own: a station
// or a switch port.
type Unit struct {
	Clock invariant.Clock
	Queue packet.Queue
	Due   engine.Time // when it next has something to do
	set   *Units
	Index uint32 // in the set
}

// Units is a site's stations, or its switch ports.
type Units struct {
	Due    engine.Time // the earliest of the units
	Active []uint64    // a bit for each unit whose due time is not engine.Never
}

// NewUnits returns a set with room for a number of units.
func NewUnits(count int) Units {
	// A whole cache line at least, which no other worker writes to.
	return Units{engine.Never, make([]uint64, (count+63)/64, max((count+63)/64, 8))}
}

// NewUnit returns an idle member of the set.
func (s *Units) NewUnit(index int, empty packet.Queue) Unit {
	return Unit{Queue: empty, Due: engine.Never, set: s, Index: uint32(index)}
}

// Clear makes the set forget its units.
func (s *Units) Clear() {
	s.Due = engine.Never
	clear(s.Active)
}

// Adopt takes a unit into the set, or again after its due time has been moved.
func (s *Units) Adopt(u *Unit) {
	due := u.Due
	u.set, u.Due = s, engine.Never
	u.Wake(due)
}

// Wake makes the unit run no later than a time.
func (u *Unit) Wake(at engine.Time) {
	if at < u.Due {
		u.Due, u.set.Due = at, min(u.set.Due, at)
		u.set.Active[u.Index/64] |= 1 << (u.Index % 64)
	}
}

// Add queues an arrival.
func (u *Unit) Add(a *packet.Arrival) {
	u.Queue.Insert(a)
	u.Wake(a.At)
}

// Touch reads a byte of each cache line of a value's first bytes. The model
// follows pointers, and would wait for memory once for each; in a loop of
// independent loads the processor waits for many at once. Go has no other way
// to prefetch.
func Touch(value unsafe.Pointer, bytes uintptr) byte {
	sum := *(*byte)(unsafe.Add(value, bytes-1))
	for offset := uintptr(0); offset < bytes; offset += 64 {
		sum += *(*byte)(unsafe.Add(value, offset))
	}
	return sum
}
