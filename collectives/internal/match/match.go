// Package match pairs delivered messages with posted receives, by source,
// destination and tag, counting bytes.
package match

import "github.com/puzpuzpuz/xsync/v3"

// Key names a stream of bytes.
type Key struct {
	From, To int32
	Tag      uint64
}

// entry is a posted receive, or else bytes that came before theirs.
type entry[W comparable] struct {
	bytes  int64 // still missing, or else in credit
	waiter W     // zero unless a receive is posted
}

// Table holds the receives of one LP, which alone may change it. Anyone may
// read it at any time without a lock. W identifies who waits; its zero value is
// nobody.
type Table[W comparable] struct {
	entries *xsync.MapOf[Key, entry[W]]
}

// New returns a table with room for the given number of keys.
func New[W comparable](size int) Table[W] {
	return Table[W]{xsync.NewMapOfWithHasher[Key, entry[W]](hash, xsync.WithPresize(size), xsync.WithGrowOnly())}
}

func hash(k Key, seed uint64) uint64 { return Mix(Mix(k.Tag^seed) ^ uint64(k.From)<<32 ^ uint64(k.To)) }

// Mix spreads a word's bits, for hashing.
func Mix(word uint64) uint64 {
	word *= 0x9E3779B97F4A7C15
	return word ^ word>>32
}

// Post posts a receive, and reports whether earlier deliveries already cover
// it. On a key that has a receive, it does nothing.
func (t Table[W]) Post(key Key, bytes int64, waiter W) (complete bool) {
	var nobody W
	t.entries.Compute(key, func(e entry[W], found bool) (entry[W], bool) {
		switch {
		case e.waiter != nobody:
			return e, false
		case found && e.bytes >= bytes:
			complete = true
			return entry[W]{bytes: e.bytes - bytes}, e.bytes == bytes
		default:
			return entry[W]{bytes - e.bytes, waiter}, false
		}
	})
	return complete
}

// Has reports whether a key has a receive or a credit.
func (t Table[W]) Has(key Key) bool {
	_, found := t.entries.Load(key)
	return found
}

// Deliver adds bytes, and returns the waiter of the receive that they complete,
// if any. What no receive takes stays as credit.
func (t Table[W]) Deliver(key Key, bytes int64) (waiter W, complete bool) {
	var nobody W
	t.entries.Compute(key, func(e entry[W], _ bool) (entry[W], bool) {
		switch {
		case e.waiter == nobody:
			return entry[W]{bytes: e.bytes + bytes}, false
		case bytes < e.bytes:
			return entry[W]{e.bytes - bytes, e.waiter}, false
		default:
			waiter, complete = e.waiter, true
			return entry[W]{bytes: bytes - e.bytes}, bytes == e.bytes
		}
	})
	return waiter, complete
}

// Posted calls yield for each receive that is not complete, in no fixed order.
func (t Table[W]) Posted(yield func(key Key, missingBytes int64, waiter W)) {
	var nobody W
	t.entries.Range(func(key Key, e entry[W]) bool {
		if e.waiter != nobody {
			yield(key, e.bytes, e.waiter)
		}
		return true
	})
}

// Early calls yield for each key whose bytes no receive has taken, in no fixed order.
func (t Table[W]) Early(yield func(key Key, bytes int64)) {
	var nobody W
	t.entries.Range(func(key Key, e entry[W]) bool {
		if e.waiter == nobody {
			yield(key, e.bytes)
		}
		return true
	})
}
