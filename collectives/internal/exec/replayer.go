package exec

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Replayer may take over the streams of one site. It runs on that site's LP.
type Replayer interface {
	// Replay is asked as a rank starts its stream of a phase. If it accounts for
	// the stream's flows itself, it returns when the stream ends.
	Replay(rank int32, s schedule.Instance) (finish engine.Time, replayed bool)
	// ReplayStretch is asked as a rank is about to issue a call. It reports whether it
	// has moved the rank on by Rank.Take, and with it all that the rank would have met.
	ReplayStretch(rank int32) bool
}

// Site is what a Replayer may see of the executor. It changes a rank only by Rank.Take.
type Site struct {
	shard *shard
	ranks []rank
}

// Network returns the site's access to the network.
func (s Site) Network() netmodel.Site { return s.shard.site }

// Now returns the time of the callback under way.
func (s Site) Now() engine.Time { return s.shard.now }

// Rank returns one of the job's ranks, unless it belongs to another site and so
// may not be read.
func (s Site) Rank(id int32) (r Rank, here bool) {
	if s.ranks[id].shard != s.shard {
		return Rank{}, false
	}
	return Rank{&s.ranks[id]}, true
}

// Rank is the present state of a rank.
type Rank struct{ rank *rank }

// ID returns the rank's number in the job.
func (r Rank) ID() int32 { return r.rank.id }

// StepsLeft returns the rest of the script, and when its first step begins.
func (r Rank) StepsLeft() (steps program.Cursor, clock engine.Time) {
	return r.rank.script.next, r.rank.script.clock
}

// Speed returns the factors on the rank's compute steps.
func (r Rank) Speed() program.Speed { return r.rank.script.speed }

// IsBlocked reports whether the script waits for a call.
func (r Rank) IsBlocked() bool { return r.rank.script.blockedOn != notBlocked }

// IsBusy reports whether a queue runs a stream.
func (r Rank) IsBusy(queue int) bool { return len(r.rank.dispatcher.queues[queue].running) > 0 }

// MayHaveStream reports whether a running or waiting stream passes a test.
// It gives up, and says yes, at a list of more streams than the limit.
func (r Rank) MayHaveStream(limit int, test func(schedule.Instance) bool) bool {
	for i := range r.rank.dispatcher.queues {
		q := &r.rank.dispatcher.queues[i]
		for _, streams := range [...][]*stream{q.running, q.waiting} {
			if len(streams) > limit || slices.ContainsFunc(streams, func(s *stream) bool { return test(s.instance()) }) {
				return true
			}
		}
	}
	return false
}
