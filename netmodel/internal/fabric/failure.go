package fabric

import (
	"fmt"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// failures takes links down during pauses, each when all events before it have run.
type failures struct {
	fabric    *Fabric
	coming    []config.Failure // by time
	mayCutOff bool             // the links that have failed may leave a flow without a route
	err       error
}

// pause stands between the engine and the pause of the fabric's user.
func (f *failures) pause(next engine.Time, user engine.Pause) (until engine.Time, proceed bool) {
	if len(f.coming) == 0 {
		return user(next)
	}
	due := f.coming[0].At
	if next == engine.Never {
		until, proceed = user(next)
		return min(until, due), proceed
	}
	until, proceed = user(min(next, due))
	if proceed && due <= next && due < until {
		f.err = f.applyNext()
		return due, f.err == nil // pause again at once, for the next failure
	}
	return min(until, due), proceed
}

// applyNext changes the routes, and leaves the rest to each site's next run. The
// wires have known the time all along, and lose what would arrive too late.
func (f *failures) applyNext() (err error) {
	failure, d := f.coming[0], &f.fabric.directory
	for i := range d.Graph.Ports[failure.A] {
		if port := &d.Graph.Ports[failure.A][i]; int(port.Peer) == failure.B {
			port.Down, d.Graph.Ports[port.Peer][port.PeerPort].Down = true, true
		}
	}
	routes, err := route.New(d.Graph)
	if err != nil {
		return fmt.Errorf("after link %d-%d failed: %w", d.Graph.ID(int32(failure.A)), d.Graph.ID(int32(failure.B)), err)
	}
	d.Routes, f.coming = routes, f.coming[1:]
	f.mayCutOff = f.mayCutOff || !f.leavesRoutes(failure)
	d.Horizon = f.horizon()
	for id := range f.fabric.sites {
		s := &f.fabric.sites[id]
		s.switches.UseRoutes()
		s.rerouted = true
		f.fabric.wake(s.ID, failure.At)
	}
	return nil
}

// horizon returns the time from which a failed link may end the run.
func (f *failures) horizon() engine.Time {
	switch {
	case f.mayCutOff:
		return 0
	case len(f.coming) > 0:
		return f.coming[0].At
	default:
		return engine.Never
	}
}

// leavesRoutes reports whether every flow surely has a route after a failure:
// no NVSwitch has lost a GPU, and some switch still reaches them all.
func (f *failures) leavesRoutes(failure config.Failure) bool {
	d := &f.fabric.directory
	if d.Kinds[failure.A] == topology.NVSwitch || d.Kinds[failure.B] == topology.NVSwitch {
		return false
	}
	for node := d.Graph.GPUs; int(node) < len(d.Kinds); node++ {
		if reachesAll(d.Routes.Router(node), d.Graph.GPUs) {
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
