package fastforward

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
)

// searchWindow is as short as a window is made for a search that only watches.
const searchWindow = 500 * engine.Nanosecond

// Forwarder surveys the fabric from time to time, and looks after the islands that
// it finds until they have been skipped or disturbed.
type Forwarder struct {
	fabric Fabric
	survey survey
	budget budget

	searches []*search   // one for each island in hand
	spare    []*search   // for their storage
	until    engine.Time // which no island passes
	dueAt    engine.Time // the first of the searches' times
	limit    engine.Time // the first at which one wants a window to end
	changed  bool        // a survey may find more than the last
	stopped  bool
}

// New returns the forwarder of a fabric whose transport can repeat itself.
func New(fabric Fabric) *Forwarder {
	f := &Forwarder{fabric: fabric, dueAt: engine.Never, limit: engine.Never}
	f.survey.init(&f.fabric)
	fabric.LongFlowBytes = fewestPackets * fabric.Params.PayloadBytes
	return f
}

// Interlude is the engine.Interlude of the fabric.
func (f *Forwarder) Interlude(s engine.Standing) (limit engine.Time, deliver bool) {
	if f.stopped {
		return engine.Never, false
	}
	if f.recallDisturbed(s) < s.Next { // the engine catches up, and calls again
		return engine.Never, false
	}
	if f.dueAt <= s.Next {
		if s.Mail && slices.ContainsFunc(f.searches, func(one *search) bool { return one.needsMail(s.Next) }) {
			return engine.Never, true
		}
		f.pursue(s.Next)
	}
	common := f.fabric.hasCommonHorizon()
	if f.changed && f.budget.allowsSurvey(s.Events) && (!common || len(f.searches) == 0) {
		if s.Mail && common {
			return engine.Never, true
		}
		f.look(s)
	}
	if f.fabric.NotesNewcomers = len(f.searches) > 0; f.fabric.NotesNewcomers && !common {
		return min(f.limit, s.Next+f.fabric.Params.SendLatency), false
	}
	return f.limit, false
}

// Settle counts the hops of the islands that the fabric has caught up with. It is
// for a pause, where the counters must be whole.
func (f *Forwarder) Settle(next engine.Time) {
	for _, s := range f.searches {
		if s.isAhead() && s.dueAt <= next {
			s.settle()
		}
	}
}

// Stop moves every island back to no later than a time, for a run that ends there.
// It returns the earliest time at which one has landed, or engine.Never.
func (f *Forwarder) Stop(at engine.Time) (landed engine.Time) {
	f.stopped, f.fabric.NotesNewcomers = true, false
	landed = f.recallAll(at)
	f.Settle(engine.Never)
	f.searches = nil
	return landed
}

// recallDisturbed keeps the islands clear of the last window's newcomers, and of a
// pause that has been brought forward. It returns what Stop does.
func (f *Forwarder) recallDisturbed(s engine.Standing) (landed engine.Time) {
	if landed = engine.Never; s.Until < f.until {
		landed = f.recallAll(s.Until)
	}
	if f.until = s.Until; !s.Asked {
		return landed
	}
	f.changed = true
	count, first := 0, engine.Never
	for i := range f.fabric.Tallies {
		for _, n := range f.fabric.Tallies[i].Newcomers {
			count, first = count+1, min(first, n.At)
		}
	}
	// Which worker met a newcomer must not matter, so it is all of them or none.
	allClear := f.budget.allowsNewcomers(count)
	for i := range f.fabric.Tallies {
		tally := f.fabric.Tallies[i]
		for n := 0; n < len(tally.Newcomers) && allClear; n++ {
			var at engine.Time
			at, allClear = f.meet(tally.Newcomers[n])
			landed = min(landed, at)
		}
		tally.Newcomers = tally.Newcomers[:0]
	}
	if !allClear {
		landed = min(landed, f.recallAll(first))
	}
	return landed
}

// meet recalls the islands on a newcomer's way, and reports whether all others are safe.
func (f *Forwarder) meet(n lp.Newcomer) (landed engine.Time, allClear bool) {
	stops, allClear := f.survey.addNewcomer(n)
	landed = engine.Never
	for _, at := range stops {
		if at.claim.owner != nil {
			landed = min(landed, f.recall(at.claim.owner, n.At))
		}
	}
	return landed, allClear
}

func (f *Forwarder) recallAll(by engine.Time) (landed engine.Time) {
	landed = engine.Never
	for _, s := range f.searches {
		landed = min(landed, f.recall(s, by))
	}
	return landed
}

func (f *Forwarder) recall(s *search, by engine.Time) (landed engine.Time) {
	hops := s.skippedHops
	landed = s.recall(by)
	f.budget.gain(s.skippedHops - hops)
	f.dueAt = min(f.dueAt, s.dueAt)
	return landed
}

// look surveys the fabric, and begins a search on each new island.
func (f *Forwarder) look(s engine.Standing) {
	cost, hasLongFlows := f.survey.glance()
	if f.changed = hasLongFlows; hasLongFlows {
		cost += eventsPerFlow * int64(len(f.survey.flows))
		horizon := s.Until
		for _, members := range f.survey.islands(s.Next, &horizon) {
			search := new(search)
			if last := len(f.spare) - 1; last >= 0 {
				search, f.spare = f.spare[last], f.spare[:last]
			}
			search.begin(&f.fabric, members, s.Next, horizon)
			f.searches = append(f.searches, search)
			f.schedule(search, s.Next)
		}
		f.changed = f.survey.leftOut
	}
	f.budget.noteSurvey(s.Events, cost, len(f.survey.flows))
}

// pursue goes on with the searches that are due, and lets go of those that are over.
func (f *Forwarder) pursue(next engine.Time) {
	f.dueAt, f.limit = engine.Never, engine.Never
	f.searches = slices.DeleteFunc(f.searches, func(s *search) bool {
		for s.dueAt <= next {
			if s.isOver(next) {
				s.end()
				f.spare, f.changed = append(f.spare, s), true
				return true
			}
			f.budget.spend(s.step(next))
			f.budget.gain(s.skippedHops)
		}
		f.schedule(s, next)
		return false
	})
}

func (f *Forwarder) schedule(s *search, next engine.Time) {
	switch f.dueAt = min(f.dueAt, s.dueAt); {
	case s.isComparing():
		f.limit = min(f.limit, s.dueAt)
	case !s.isAhead():
		f.limit = min(f.limit, max(s.dueAt, next+searchWindow))
	}
}
