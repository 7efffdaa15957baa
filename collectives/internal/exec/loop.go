package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives/internal/invariant"
	"github.com/weftsim/weft/collectives/internal/tenancy"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// ErrStopped is returned by Run when it reaches Options.StopAt.
var ErrStopped = errors.New("the run reached its stop time")

// Tenant is an executor with its place on a network.
type Tenant struct {
	*Executor
	View *tenancy.View // that it was given as its network; nil if that is its own
	Name string        // in messages

	isStuck bool // idle, with no deadlock to break
}

func (t *Tenant) origin() engine.Time {
	if t.View == nil {
		return 0
	}
	return t.View.Origin()
}

// A job's deadlock is broken 1 ns after its last callback. Beside a neighbour, events do not
// run out to show when that is, and the network has gone on before a pause can tell. So the
// loop looks at fixed times, and holds an idle job's clock until then: the job takes the time
// that it would alone, and meets its neighbours up to one period late.
const (
	checkPeriod = 100 * engine.Microsecond
	// NCCL's model runs calls in the order of issue, and a traffic matrix has none. Neither
	// should ever need it, and each look is a pause.
	rareCheckPeriod = 10 * engine.Millisecond
)

// checkAfter returns the first time after one of the network's at which the loop looks at the job.
func (t *Tenant) checkAfter(now engine.Time) engine.Time {
	period := checkPeriod
	if s := t.schedule; s.Job.Traffic != nil || s.PlansSignal && s.Job.Graphs == nil {
		period = rareCheckPeriod
	}
	return now + min(period-now%period, engine.Never-now)
}

// loop runs a network until all its tenants have finished. Its times are the network's.
type loop struct {
	network netmodel.Network
	tenants []*Tenant
	stopAt  engine.Time
	observe func(now engine.Time) engine.Time

	started bool
	stopped error
}

// RunTogether is Executor.Run for all the tenants of a network.
func RunTogether(ctx context.Context, network netmodel.Network, tenants []*Tenant, stopAt engine.Time, observe func(now engine.Time) engine.Time) error {
	l, lead := &loop{network: network, tenants: tenants, stopAt: stopAt, observe: observe}, engine.Never
	if observe == nil {
		l.observe = func(engine.Time) engine.Time { return engine.Never }
	}
	for _, t := range tenants {
		lead = min(lead, t.prepare(ctx))
	}
	switch err := network.Run(lead, func(next engine.Time) (engine.Time, bool) { return l.pause(ctx, next) }); {
	case err != nil:
		l.observe(l.failedAt()) // the engine does not pause after a failure
		return err
	case l.finished():
		for i := 0; invariant.Enabled && i < len(tenants); i++ {
			tenants[i].checkNothingIsLeft()
		}
		return nil
	case l.stopped != nil:
		return l.stopped
	default:
		return l.stallError()
	}
}

func (l *loop) pause(ctx context.Context, next engine.Time) (until engine.Time, proceed bool) {
	switch {
	case !l.started:
		l.started, next = true, 0
		for _, t := range l.tenants {
			t.begin()
		}
	case len(l.tenants) > 1:
		next = l.breakDeadlocks(next)
	case next == engine.Never:
		if next = l.tenants[0].breakDeadlock(); next != engine.Never {
			next += l.tenants[0].origin()
		}
	}
	until, finished := l.stopAt, l.finished()
	if finished {
		// Repeated packets may still be on their way. Pauses follow the wall
		// clock, so to end at one would make the counters differ between runs.
		if next < until {
			return until, true
		}
		next = engine.Never
	}
	switch {
	case next == engine.Never && finished:
		next, until = l.lastCallback()+1, 0
	case next == engine.Never:
		next, until = max(l.failedAt(), l.lastCallback()), 0
	case next >= l.stopAt:
		next, l.stopped = l.stopAt, ErrStopped
	default:
		l.stopped, until = context.Cause(ctx), min(until, l.nextCheck(next))
	}
	if due := l.observe(next); until > 0 {
		until = min(until, due)
	}
	return until, l.stopped == nil && until > 0
}

// breakDeadlocks lets the idle jobs go on whose time to be looked at has come, and returns
// the time of the next event or look. Pauses between those times change nothing.
func (l *loop) breakDeadlocks(next engine.Time) engine.Time {
	soonest := next
	for _, t := range l.tenants {
		if t.isStuck || t.finished() || !t.View.IsIdle() {
			continue
		}
		last := t.lastCallback()
		check := t.checkAfter(t.origin() + last)
		if min(check, l.stopAt) > next {
			continue
		}
		origin := t.origin()
		t.View.Hold(last+1, check)
		if t.isStuck = t.breakDeadlock() == engine.Never; t.isStuck {
			t.View.Hold(last, origin+last)
		} else {
			soonest = min(soonest, check)
		}
	}
	return soonest
}

func (l *loop) nextCheck(now engine.Time) engine.Time {
	check := engine.Never
	for _, t := range l.tenants {
		if len(l.tenants) > 1 && !t.isStuck && !t.finished() {
			check = min(check, t.checkAfter(max(now, t.origin())))
		}
	}
	return check
}

func (l *loop) finished() bool {
	return !slices.ContainsFunc(l.tenants, func(t *Tenant) bool { return !t.finished() })
}

func (l *loop) lastCallback() (last engine.Time) {
	for _, t := range l.tenants {
		last = max(last, t.origin()+t.lastCallback())
	}
	return last
}

// failedAt returns the time of the network's error, or else of its last event.
func (l *loop) failedAt() engine.Time {
	if network, can := l.network.(netmodel.Diagnoser); can {
		at, _ := network.Diagnose()
		return at
	}
	return l.lastCallback()
}

func (l *loop) stallError() (err error) {
	for _, t := range l.tenants {
		switch {
		case t.finished():
		case t.View == nil:
			return t.stallError()
		case t.origin() == 0:
			err = errors.Join(err, fmt.Errorf("%s: %w", t.Name, t.stallError()))
		default:
			err = errors.Join(err, fmt.Errorf("%s, whose times count from %d ns: %w", t.Name, t.origin(), t.stallError()))
		}
	}
	return err
}
