package critical

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weftsim/weft/engine"
)

// Timing sums up the finished calls of one account, without their time in queues
// and their update delays.
type Timing struct {
	Algorithm string
	// Rank0 is as rank 0 ran them. Transfers are those that it received, timed
	// as in Slowest.
	Rank0 CallTotal
	// Slowest is from the last member's start, or that of a broadcast's or
	// transfer's source, to the last member's end, in the set that took longest
	// for a call.
	Slowest     CallTotal
	SlowestRank int // the lowest of that set, or the receiver

	isTransfer bool
}

// CallTotal is the time of a number of calls.
type CallTotal struct {
	Calls int
	Time  engine.Time
}

func (c CallTotal) mean() float64 { return float64(c.Time) / float64(max(c.Calls, 1)) }

type period struct{ start, end engine.Time }

// span times a call across the members of a set.
type span struct {
	start, end atomic.Int64 // the latest of each
	members    atomic.Int32
}

// add takes one member's period, and gives the last of them the time of all.
func (s *span) add(p period, members int32) (took engine.Time, isLast bool) {
	raise(&s.start, int64(p.start))
	raise(&s.end, int64(p.end))
	if s.members.Add(1) < members {
		return 0, false
	}
	return engine.Time(s.end.Load() - s.start.Load()), true
}

func raise(value *atomic.Int64, to int64) {
	for old := value.Load(); old < to && !value.CompareAndSwap(old, to); {
		old = value.Load()
	}
}

// setTimes sums the calls of the sets that one rank hosts. Any member may be the
// last to end a call, hence the lock, which it takes once for the whole set.
type setTimes struct {
	mutex  sync.Mutex
	totals []accountTotal // few of the accounts, for most ranks
}

type accountTotal struct {
	account int
	CallTotal
}

func (s *setTimes) add(account int, more CallTotal) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	i := slices.IndexFunc(s.totals, func(t accountTotal) bool { return t.account == account })
	if i < 0 {
		i, s.totals = len(s.totals), append(s.totals, accountTotal{account: account})
	}
	s.totals[i].Calls += more.Calls
	s.totals[i].Time += more.Time
}

// Timings returns the timing of each account, after the run.
func (t *Tracker) Timings() []Timing {
	timings := slices.Clone(t.rank0.timings)
	for id := range t.ranks {
		for _, total := range t.ranks[id].hosted.totals {
			timing := &timings[total.account]
			if total.mean() > timing.Slowest.mean() {
				timing.Slowest, timing.SlowestRank = total.CallTotal, id
			}
			if id == 0 && timing.isTransfer {
				timing.Rank0 = total.CallTotal
			}
		}
	}
	for call := range int32(len(t.schedule.Job.Calls)) {
		// Rank 0 has named only the algorithms of the calls that it ended.
		if timing := &timings[t.accounts.Of(call)]; timing.Algorithm == "" && timing.Slowest.Calls > 0 {
			timing.Algorithm = t.schedule.Calls[call].Algorithm
		}
	}
	return timings
}
