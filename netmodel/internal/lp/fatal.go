package lp

import (
	"cmp"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// Fatal is why a connection can never finish. Its zero value is no such thing.
type Fatal struct {
	Err  error
	At   engine.Time
	Conn packet.ConnID
}

// KeepFirst keeps the earlier of two, and of simultaneous ones the lowest sender's.
func (f *Fatal) KeepFirst(other Fatal) {
	if other.Err != nil && (f.Err == nil || cmp.Or(
		cmp.Compare(other.At, f.At), cmp.Compare(other.Conn.Sender(), f.Conn.Sender()), cmp.Compare(other.Conn.Receiver(), f.Conn.Receiver())) < 0) {
		*f = other
	}
}

// runOut is the pause of a run that has failed. The other sites have gone on to
// the end of that window, wherever it was, so all now go on to a time that no
// window could have passed. That keeps the partial results the same on every run.
func (f *Fatal) runOut(next engine.Time) (until engine.Time, proceed bool) {
	return f.End(), next < f.End()
}

// Or returns runOut if the run has failed, and else the pause of the network's user, who need
// not have one.
func (f *Fatal) Or(user engine.Pause) engine.Pause {
	switch {
	case f.Err != nil:
		return new(*f).runOut // a copy, so that only a failed run allocates
	case user == nil:
		return func(engine.Time) (engine.Time, bool) { return engine.Never, true }
	default:
		return user
	}
}

// End returns the time to which runOut goes.
func (f *Fatal) End() engine.Time { return f.At + LongestHoldBack }
