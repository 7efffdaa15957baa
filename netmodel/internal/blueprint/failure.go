package blueprint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Failures takes links down during pauses, each when all events before it have run.
type Failures struct {
	Coming []config.Failure // by the time of their pauses
	Err    error

	blueprint *Blueprint
	pauseAt   func(config.Failure) engine.Time
	apply     func(config.Failure)
	mayCutOff bool // the links that have failed may leave a flow without a route
}

// NewFailures returns the failures of a blueprint. At the engine's time pauseAt, it
// gives the blueprint new routes and leaves the rest to apply.
func NewFailures(b *Blueprint, pauseAt func(config.Failure) engine.Time, apply func(config.Failure)) Failures {
	coming := slices.SortedStableFunc(slices.Values(b.Config.Failures), func(a, b config.Failure) int { return cmp.Compare(pauseAt(a), pauseAt(b)) })
	return Failures{Coming: coming, blueprint: b, pauseAt: pauseAt, apply: apply}
}

// Pause stands between the engine and the pause of the network's user.
func (f *Failures) Pause(next engine.Time, user engine.Pause) (until engine.Time, proceed bool) {
	if len(f.Coming) == 0 {
		return user(next)
	}
	due := f.pauseAt(f.Coming[0])
	if next == engine.Never {
		until, proceed = user(next)
		return min(until, due), proceed
	}
	until, proceed = user(min(next, due))
	if proceed && due <= next && due < until {
		f.Err = f.applyNext()
		return due, f.Err == nil // pause again at once, for the next failure
	}
	return min(until, due), proceed
}

func (f *Failures) applyNext() (err error) {
	failure, graph := f.Coming[0], f.blueprint.Graph
	for i := range graph.Ports[failure.A] {
		if port := &graph.Ports[failure.A][i]; int(port.Peer) == failure.B {
			port.Down, graph.Ports[port.Peer][port.PeerPort].Down = true, true
		}
	}
	routes, err := route.New(graph)
	if err != nil {
		return fmt.Errorf("after link %d-%d failed: %w", graph.ID(int32(failure.A)), graph.ID(int32(failure.B)), err)
	}
	f.blueprint.Routes, f.Coming = routes, f.Coming[1:]
	f.mayCutOff = f.mayCutOff || !f.leavesRoutes(failure)
	f.apply(failure)
	return nil
}

// Horizon returns the time from which a failed link may end the run.
func (f *Failures) Horizon() engine.Time {
	switch {
	case f.mayCutOff:
		return 0
	case len(f.Coming) > 0:
		return f.pauseAt(f.Coming[0])
	default:
		return engine.Never
	}
}

// leavesRoutes reports whether every flow surely has a route after a failure:
// no NVSwitch has lost a GPU, and some switch still reaches them all.
func (f *Failures) leavesRoutes(failure config.Failure) bool {
	graph := f.blueprint.Graph
	if graph.NVSwitch[failure.A] || graph.NVSwitch[failure.B] {
		return false
	}
	for node := graph.GPUs; int(node) < len(graph.Ports); node++ {
		if reachesAll(f.blueprint.Routes.Router(node), graph.GPUs) {
			return true
		}
	}
	return false
}

func reachesAll(router *route.Router, gpus int32) bool {
	for gpu := range gpus {
		if router.Port(route.Header{To: gpu}) == route.None {
			return false
		}
	}
	return true
}
