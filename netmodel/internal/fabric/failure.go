package fabric

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/blueprint"
	"github.com/weftsim/weft/netmodel/internal/config"
)

// failuresOf leaves all but the routes to each site's next run. The wires have known
// the time all along, and lose what would arrive too late.
func failuresOf(f *Fabric) blueprint.Failures {
	return blueprint.NewFailures(f.blueprint, func(failure config.Failure) engine.Time { return failure.At }, func(failure config.Failure) {
		f.directory.Routes, f.directory.Horizon = f.blueprint.Routes, f.failures.Horizon()
		for id := range f.sites {
			s := &f.sites[id]
			s.switches.UseRoutes()
			s.rerouted = true
			f.wake(s.ID, failure.At)
		}
	})
}
