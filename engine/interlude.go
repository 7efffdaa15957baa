package engine

// Standing is where a run stands between two windows.
type Standing struct {
	Next   Time  // every event before it has run, and no other
	Until  Time  // of the last pause
	Events int64 // so far
	// Workers is the number in use, or that would be in the run that is being projected.
	// No result may depend on it.
	Workers int
	Asked   bool // some LP has called Context.AskInterlude since the last call
	Mail    bool // some LP has yet to be given what was sent to it
}

// An Interlude is called before every window that all LPs begin together, so it
// must mostly return at once. It may read the whole model, and put off work that LPs keep in
// order themselves. It may take such work back with Engine.Inject, even to before
// Next; the engine then runs up to Next again before it calls or pauses.
//
// It returns a time after Next that no LP may pass until it is called again. Or it asks that the
// mail be delivered first, by a window of no length, after which it is called again.
type Interlude func(Standing) (limit Time, deliver bool)

// interludes is what the engine keeps for its Interlude.
type interludes struct {
	asked    bool
	injected Time // the earliest since the Interlude was called
	reached  Time // by the other LPs, when it last took work back
}

// interlude calls the Interlude before a window, and returns where that starts
// instead, and a time that it must not pass.
func (e *Engine[E]) interlude(next Time) (start, limit Time) {
	state := &e.interludes
	if next < state.reached {
		return next, state.reached
	}
	standing := Standing{Next: next, Until: e.until, Events: e.stats.Events, Workers: e.active, Asked: state.asked, Mail: e.mailNext != Never}
	if e.projector != nil {
		standing.Workers = e.projector.balance.workers
	}
	state.asked, state.injected = false, Never
	switch limit, deliver := e.options.Interlude(standing); {
	case state.injected < next:
		state.reached = next
		return state.injected, next
	case deliver && next > 0: // no mail is for time 0, and a window that ends there ends the run
		return next, next
	default:
		return next, min(limit, e.until)
	}
}

// NextEvent returns the time of the first event that the engine holds for an LP,
// or Never. It is for an Interlude with no mail under way.
func (e *Engine[E]) NextEvent(lp int32) Time {
	return min(e.lps[lp].ordered.earliest(), e.lps[lp].keyed.earliest())
}
