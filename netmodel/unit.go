package netmodel

import "github.com/weftsim/weft/engine"

// unit is a part of a site that runs through a frame on its own: a station or a
// switch port.
type unit struct {
	queue queue
	due   engine.Time // when it next has something to do
	set   *unitSet
	index uint32 // in the set
}

// unitSet is a site's stations, or its switch ports.
type unitSet struct {
	due    engine.Time // the earliest of the units
	active []uint64    // a bit for each unit whose due time is not engine.Never
}

func newUnitSet(units int) unitSet {
	// A whole cache line at least, which no other worker writes to.
	return unitSet{engine.Never, make([]uint64, (units+63)/64, max((units+63)/64, 8))}
}

func (u *unit) wake(at engine.Time) {
	if at < u.due {
		u.due, u.set.due = at, min(u.set.due, at)
		u.set.active[u.index/64] |= 1 << (u.index % 64)
	}
}

func (u *unit) add(a *arrival) {
	u.queue.insert(a)
	u.wake(a.At)
}
