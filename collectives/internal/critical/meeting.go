package critical

import (
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weftsim/weft/collectives/internal/invariant"
	"github.com/weftsim/weft/collectives/internal/match"
)

// venue holds the meetings of one site's ranks that some member has yet to join.
type venue = xsync.MapOf[meetingKey, *meeting]

type meetingKey struct {
	host  int32
	phase uint32
}

func newVenue() *venue {
	return xsync.NewMapOfWithHasher[meetingKey, *meeting](func(key meetingKey, seed uint64) uint64 {
		return match.Mix(match.Mix(uint64(key.host)<<32 ^ uint64(key.phase) ^ seed))
	}, xsync.WithGrowOnly())
}

// transfers holds the meetings of one receiver that the other end has yet to join. Only two
// ranks want each, so a lock costs less than a venue, whose entries are allocated.
type transfers struct {
	mutex   sync.Mutex
	byPhase map[uint32]*meeting
}

func (t *transfers) join(receiver int32, phase uint32) *meeting {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	m, isSecond := t.byPhase[phase]
	if isSecond {
		delete(t.byPhase, phase)
		return m
	}
	if m = (&meeting{set: set{receiver, 2}}); t.byPhase == nil {
		t.byPhase = map[uint32]*meeting{}
	}
	t.byPhase[phase] = m
	return m
}

// set is the ranks of a meeting.
type set struct {
	host int32 // the lowest, or a transfer's receiver
	size int32
}

// meeting is what the members of a set share about one phase, from whichever
// sites. They write to it without a lock, in ways whose order does not matter.
type meeting struct {
	set
	joined atomic.Int32
	span   span

	// last is the start that all wait for: the latest, or a transfer's sender's.
	last  atomic.Pointer[start]
	first start // of the member that made the meeting, which spares most an allocation
	// chain takes the place of last where members wait only for some others.
	chain []link
}

// start is the mark with which a rank started a stream.
type start struct {
	mark
	rank int32
}

// follows breaks ties in favour of the lower rank.
func (s *start) follows(other *start) bool {
	return s.at > other.at || s.at == other.at && s.rank < other.rank
}

// link is one member's place in a chain.
type link struct {
	start
	last atomic.Pointer[start] // of the members up to this one, once someone has asked
}

// join counts a member that has written its start, and reports whether it is the
// last. From then on only the members' streams know of the meeting.
func (m *meeting) join(v *venue, key meetingKey) bool {
	if m.joined.Add(1) < m.size {
		return false
	}
	v.Delete(key)
	return true
}

// offer makes a start the last, unless another follows it.
func (m *meeting) offer(s *start) {
	var kept *start
	for last := m.last.Load(); s.follows(last); last = m.last.Load() {
		if kept == nil {
			kept = new(*s)
		}
		if m.last.CompareAndSwap(last, kept) {
			return
		}
	}
}

// lastOfAll is for a member that cannot have got through before all had joined.
func (m *meeting) lastOfAll() *start {
	if invariant.Enabled {
		invariant.Check(m.joined.Load() == m.size, "a rank left a stream that only %d of %d had started", m.joined.Load(), m.size)
	}
	return m.last.Load()
}

// lastOfChain returns the last start of the members before below and from from on.
// Members that fill in the same link store the same value.
func (m *meeting) lastOfChain(below, from int) *start {
	known := below - 1
	for known > 0 && m.chain[known].last.Load() == nil {
		known--
	}
	last := &m.chain[0].start
	if known > 0 {
		last = m.chain[known].last.Load()
	}
	for member := known + 1; member < below; member++ {
		last = m.later(last, member)
		m.chain[member].last.Store(last)
	}
	for member := from; member < len(m.chain); member++ {
		last = m.later(last, member)
	}
	return last
}

func (m *meeting) later(last *start, member int) *start {
	s := &m.chain[member].start
	if invariant.Enabled {
		invariant.Check(s.rank > m.host, "a rank left a stream before member %d, upstream of it, had started", member)
	}
	if s.follows(last) {
		return s
	}
	return last
}
