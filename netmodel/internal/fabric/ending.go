package fabric

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/switching"
)

func firstFatal(f *Fabric) (first lp.Fatal) {
	for i := range f.tallies {
		first.KeepFirst(f.tallies[i].Fatal)
	}
	return first
}

// runOut is the pause of a run that has failed. The other sites have gone on to
// the end of that window, wherever it was, so all now go on to a time that no
// window could have passed. That keeps the partial results the same on every run.
func runOut(fatal lp.Fatal) engine.Pause {
	return func(next engine.Time) (engine.Time, bool) { return endAfter(fatal), next < endAfter(fatal) }
}

func endAfter(fatal lp.Fatal) engine.Time { return fatal.At + lp.LongestHoldBack }

// Diagnose implements network.Diagnoser.
func (f *Fabric) Diagnose() (at engine.Time, cause string) {
	if fatal := firstFatal(f); fatal.Err != nil {
		return fatal.At, ""
	}
	for i := range f.sites {
		s := &f.sites[i]
		for p := range s.hosts.Ports {
			at = max(at, s.hosts.Ports[p].LastArrival())
		}
		for p := range s.switches.Ports {
			at = max(at, s.switches.Ports[p].LastArrival())
		}
	}
	return at, switching.DescribeDeadlock(f.directory.Graph, func(node int32) []switching.Port { return f.site(node).switches.PortsOf(node) })
}
