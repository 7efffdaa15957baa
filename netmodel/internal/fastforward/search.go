package fastforward

import (
	"cmp"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
)

const (
	// mostMultiples bounds the multiples of a guess that are tried with one snapshot.
	mostMultiples = 16
	// longestLeap keeps times far from overflowing, however slow a flow is.
	longestLeap engine.Time = 1 << 50
)

// search looks for the period of one island, and moves it ahead. It watches a flow
// until the gaps between its packets repeat, takes a snapshot, and compares the
// island with it at multiples of that guess, for the other flows may take longer to
// repeat. After each failure it watches for longer and tries more multiples.
type search struct {
	island
	rhythm   rhythm
	dueAt    engine.Time // of its next step; once it is ahead, the island's time
	horizon  engine.Time // when something may reach the island
	began    engine.Time
	guess    engine.Time // 0 for none
	takenAt  engine.Time
	tries    int // comparisons left; 0 while watching
	patience int // for the next snapshot

	period        engine.Time // 0 until the island is ahead
	hopsPerPeriod int64
	skippedHops   int64 // and not yet counted
}

func (s *search) begin(f *Fabric, flows []*flow, now, horizon engine.Time) {
	s.claim(f, flows, s)
	// The flow with the longest way is the likeliest to be held up by its window.
	s.rhythm.listen(slices.MaxFunc(s.flows, func(a, b member) int { return cmp.Compare(a.links, b.links) }))
	s.began, s.horizon, s.patience, s.period = now, min(horizon, now+longestLeap), 1, 0
	s.watch(now)
}

func (s *search) end() {
	s.settle()
	s.rhythm.stop()
	s.release()
}

func (s *search) isComparing() bool { return s.tries > 0 }
func (s *search) isAhead() bool     { return s.period > 0 }

// isOver is for a search that is due.
func (s *search) isOver(next engine.Time) bool {
	return s.isAhead() || next >= s.horizon || s.isEnding()
}

// watch lets a quarter of the search's time so far go by, so that an island that
// never repeats costs little.
func (s *search) watch(now engine.Time) {
	s.guess, s.tries, s.dueAt = 0, 0, min(now+(now-s.began)/4+s.rhythm.port.PacketTime(), s.horizon)
}

// hasGuess makes one if there is none yet.
func (s *search) hasGuess() bool {
	if s.guess == 0 {
		s.guess = s.rhythm.guessPeriod()
	}
	return s.guess > 0
}

// needsMail reports whether a step is due that will look at packets.
func (s *search) needsMail(next engine.Time) bool {
	return s.dueAt <= next && !s.local && !s.isOver(next) && (s.isComparing() || s.hasGuess())
}

// step does what is due, and returns its cost in events. No event before next is
// left, and no mail if needsMail.
func (s *search) step(next engine.Time) (cost int64) {
	now := s.dueAt
	switch guessed := s.hasGuess(); {
	case !guessed:
		s.watch(next)
		return 1
	case !s.isComparing():
		guess := s.guess
		if s.watch(next); s.take(next) {
			s.guess, s.takenAt, s.dueAt, s.tries = guess, next, min(next+guess, s.horizon), s.patience
			s.patience = min(2*s.patience, mostMultiples)
		}
	case s.repeats(now) && s.leap(now, next):
	case s.tries > 1:
		s.dueAt, s.tries = min(now+s.guess, s.horizon), s.tries-1
	default:
		s.watch(next)
	}
	return eventsPerWindow + int64(s.state.Fields()/fieldsPerEvent)
}

// leap moves an island that has just repeated as far ahead as it can go, and
// reports whether that is beyond next.
func (s *search) leap(now, next engine.Time) bool {
	period := now - s.takenAt
	periods, hops := s.reach(now, period, s.horizon)
	if now+engine.Time(periods)*period <= next {
		return false
	}
	s.move(periods)
	s.period, s.hopsPerPeriod, s.skippedHops = period, hops, periods*hops
	s.tries, s.dueAt = 0, now+engine.Time(periods)*period
	return true
}

// recall keeps the island from passing a time. If it has to be moved back for that,
// it returns where it lands, and otherwise engine.Never.
func (s *search) recall(by engine.Time) (landed engine.Time) {
	s.horizon = min(s.horizon, by)
	if !s.isAhead() || s.dueAt <= by {
		s.dueAt = min(s.dueAt, by)
		return engine.Never
	}
	periods := int64((s.dueAt - by + s.period - 1) / s.period)
	s.move(-periods)
	s.dueAt, s.skippedHops = s.dueAt-engine.Time(periods)*s.period, s.skippedHops-periods*s.hopsPerPeriod
	s.wake(s.dueAt)
	s.fabric.Tallies[0].Took[lp.Recall] = true
	return s.dueAt
}

// settle counts the skipped hops. That waits until none can be taken back, so that
// counters only rise.
func (s *search) settle() {
	if tally := s.fabric.Tallies[0]; s.skippedHops > 0 {
		tally.PacketHops += s.skippedHops
		tally.SkippedHops += s.skippedHops
		tally.Took[lp.FastForward], s.skippedHops = true, 0
	}
}
