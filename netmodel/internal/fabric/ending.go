package fabric

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/switching"
)

// Diagnose implements network.Diagnoser.
func (f *Fabric) Diagnose() (at engine.Time, cause string) {
	if fatal := f.tallies.FirstFatal(); fatal.Err != nil {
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
