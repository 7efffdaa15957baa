package critical

import "github.com/weftsim/weft/engine"

// mark sums up the critical path to one instant. Its compute, straggler, bubble,
// latest and settled times add up to at.
type mark struct {
	at                         engine.Time
	compute, straggler, bubble engine.Time
	// progress is how much of its script's compute the path has covered, in the
	// time of the script's median rank.
	progress engine.Time

	// latest is the communication of the last stream on the path. Marks share
	// settled, which holds the rest by account, so it never changes.
	latest  engine.Time
	account int32
	origin  int32 // in a rehearsal, the member with whose mark it began
	settled []engine.Time
}

// communication returns a new slice with all of the mark's communication.
func (m *mark) communication(accounts int) []engine.Time {
	times := make([]engine.Time, accounts)
	copy(times, m.settled)
	times[m.account] += m.latest
	return times
}

// settle makes room for another stream.
func (m *mark) settle(accounts int) {
	if m.latest > 0 {
		m.settled, m.latest = m.communication(accounts), 0
	}
}

// turnTo begins a stream of an account.
func (m *mark) turnTo(account, accounts int) {
	m.settle(accounts)
	m.account = int32(account)
}

// communicate lengthens the last stream.
func (m *mark) communicate(until engine.Time) {
	m.latest += until - m.at
	m.at = until
}

// overlap turns up to limit of a part of the path into compute, as far as a
// script that has got to progress computed meanwhile.
func (m *mark) overlap(part *engine.Time, limit, progress engine.Time) {
	if hidden := min(limit, progress-m.progress); hidden > 0 {
		*part -= hidden
		m.compute += hidden
		m.progress += hidden
	}
}

// hide leaves only the exposed part of the last stream as communication.
func (m *mark) hide(progress engine.Time) { m.overlap(&m.latest, m.latest, progress) }

// enterStage takes the path to another script, which has got to progress. To that
// script, what the path computed beyond its own work is bubble.
func (m *mark) enterStage(progress engine.Time) {
	if idle := min(m.progress-progress, m.compute); idle > 0 {
		m.compute -= idle
		m.bubble += idle
	}
	m.progress = min(m.progress, progress)
	m.overlap(&m.bubble, m.bubble, progress)
}

// resume makes the mark of a call that of the script that waited for it. What
// held the call up costs the script nothing while it had work of its own. It reports
// whether the bubbles and stragglers of the two marks had a say.
func (m *mark) resume(script *mark) (hasCompared bool) {
	m.hide(script.progress)
	hasCompared = m.progress < script.progress
	m.overlap(&m.bubble, m.bubble-script.bubble, script.progress)
	m.overlap(&m.straggler, m.straggler-script.straggler, script.progress)
	m.progress = script.progress
	return hasCompared
}
