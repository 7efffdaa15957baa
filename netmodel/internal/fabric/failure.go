package fabric

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/blueprint"
	"github.com/weftsim/weft/netmodel/internal/nic"
	"github.com/weftsim/weft/netmodel/internal/switching"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// faults is a fabric's blueprint.Network. The wires know the time of their next outage
// all along, and lose what would arrive too late.
type faults struct{ *Fabric }

func (faults) PauseAt(change blueprint.Change) engine.Time { return change.At }

// Apply leaves the packets and the flows to each site's next run.
func (f faults) Apply(now engine.Time, changes []blueprint.Change) {
	d := &f.directory
	d.Routes, d.Horizon, d.MendAt = f.blueprint.Routes, f.failures.Horizon(), f.failures.MendAt
	for _, change := range changes {
		for _, number := range f.blueprint.PortsOf(change.Pair) {
			port := d.Graph.Ports[change.A][number]
			f.alter(change.A, number, change)
			f.alter(port.Peer, port.PeerPort, change)
		}
	}
	for id := range f.sites {
		s := &f.sites[id]
		s.switches.UseRoutes()
		s.rerouted = true
		f.wake(s.ID, now)
	}
}

func (f faults) alter(node, number int32, change blueprint.Change) {
	s, rate := f.site(node), change.Rate(f.directory.Graph.Ports[node][number].Rate)
	if f.directory.Kinds[node] == topology.GPU {
		s.hosts.PortsOf(node)[number].Alter(rate, change.FailAt)
	} else {
		switching.Alter(&s.switches.PortsOf(node)[number], change.At, rate, change.FailAt)
	}
}

func (f faults) Wake(at engine.Time) { f.wake(0, at) }

func (f faults) Waits() bool {
	for id := range f.sites {
		if nic.HasWaiting(&f.sites[id].hosts) {
			return true
		}
	}
	return false
}
