package blueprint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Network is the part of a network in its failures.
type Network interface {
	// PauseAt returns the engine's time at which a change is applied.
	PauseAt(change Change) engine.Time
	// Apply gets the changes of a pause, once the blueprint has its new routes.
	Apply(now engine.Time, changes []Change)
	// Waits reports whether some flow waits for a change, with no event of its own.
	Waits() bool
	// Wake gives some LP an event at a time, which keeps the engine going.
	Wake(at engine.Time)
}

// Failures changes links during pauses, each when all events before it have run.
type Failures struct {
	Coming []Change // by the time of their pauses
	// Ailing holds the pairs that are not healthy now.
	Ailing map[Pair]Condition
	// MendAt is the pause of the next change that mends, or engine.Never. Until then, no
	// flow fails for want of a route.
	MendAt engine.Time
	Err    error

	blueprint *Blueprint
	network   Network
	mayCutOff bool // the links that have failed may leave a flow without a route
}

// NewFailures returns the failures of a blueprint.
func NewFailures(b *Blueprint, n Network) Failures {
	f := Failures{Coming: changesOf(b.Config), Ailing: map[Pair]Condition{}, blueprint: b, network: n}
	slices.SortStableFunc(f.Coming, func(a, b Change) int { return cmp.Compare(n.PauseAt(a), n.PauseAt(b)) })
	f.findMend()
	return f
}

func (f *Failures) findMend() {
	f.MendAt = engine.Never
	if i := slices.IndexFunc(f.Coming, func(c Change) bool { return c.Mends }); i >= 0 {
		f.MendAt = f.network.PauseAt(f.Coming[i])
	}
}

// Pause stands between the engine and the pause of the network's user.
func (f *Failures) Pause(next engine.Time, user engine.Pause) (until engine.Time, proceed bool) {
	if len(f.Coming) == 0 {
		return user(next)
	}
	due := f.network.PauseAt(f.Coming[0])
	if next == engine.Never {
		if !f.network.Waits() {
			until, proceed = user(next)
			return min(until, due), proceed
		}
		f.network.Wake(due)
	}
	until, proceed = user(min(next, due))
	if proceed && due <= next && due < until {
		f.Err = f.apply(due)
		return due, f.Err == nil // pause again at once, for the next change
	}
	return min(until, due), proceed
}

func (f *Failures) apply(now engine.Time) error {
	count, graph := 0, f.blueprint.Graph
	var rerouted *Change
	for ; count < len(f.Coming) && f.network.PauseAt(f.Coming[count]) == now; count++ {
		change := &f.Coming[count]
		if change.Unrouted != f.Ailing[change.Pair].Unrouted {
			rerouted = change
		}
		if f.Ailing[change.Pair] = change.Condition; change.Condition == Healthy() {
			delete(f.Ailing, change.Pair)
		}
		for _, number := range f.blueprint.PortsOf(change.Pair) {
			port := &graph.Ports[change.A][number]
			port.Down, graph.Ports[port.Peer][port.PeerPort].Down = change.Unrouted, change.Unrouted
		}
	}
	if rerouted != nil {
		routes, err := route.New(graph)
		if err != nil {
			return fmt.Errorf("after link %d-%d failed: %w", graph.ID(rerouted.A), graph.ID(rerouted.B), err)
		}
		f.blueprint.Routes = routes
		f.mayCutOff = !f.leavesRoutes()
	}
	changes := f.Coming[:count]
	f.Coming = f.Coming[count:]
	f.findMend()
	f.network.Apply(now, changes)
	return nil
}

// PortsOf returns the ports of a pair's first node that lead to its second.
func (b *Blueprint) PortsOf(pair Pair) (numbers []int32) {
	for number, port := range b.Graph.Ports[pair.A] {
		if port.Peer == pair.B {
			numbers = append(numbers, int32(number))
		}
	}
	return numbers
}

// Horizon returns the time from which a link may change, or a failed one end the run.
func (f *Failures) Horizon() engine.Time {
	switch {
	case f.mayCutOff && f.MendAt == engine.Never:
		return 0
	case len(f.Coming) > 0:
		return f.network.PauseAt(f.Coming[0])
	default:
		return engine.Never
	}
}

// leavesRoutes reports whether every flow surely has a route: no NVSwitch has lost a
// GPU, and some switch still reaches them all.
func (f *Failures) leavesRoutes() bool {
	graph := f.blueprint.Graph
	for pair, condition := range f.Ailing { // in any order
		if condition.Unrouted && (graph.NVSwitch[pair.A] || graph.NVSwitch[pair.B]) {
			return false
		}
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
