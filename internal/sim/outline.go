package sim

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/workload"
	"github.com/weftsim/weft/netmodel"
)

// Outline is what can be said of a run without simulating it.
type Outline struct {
	Layout    workload.Layout
	Training  *report.Training // of a job, without its rates
	Footprint Footprint
	Groups    []GroupUse // in the order of their first use
	Volume    collectives.Volume
	Estimate  Estimate
	Fidelity  string
	Runs      int // that --repeats simulates, of which the estimate is for one
	// The largest of a fabric, which SimAI prints as maxRtt and maxBdp.
	RTT      engine.Time
	BDPBytes int64
	// A fabric's nodes, and its settings once the cluster and the flags have had their say.
	Nodes     *census.Census
	Protocols netmodel.Config
	Jobs      []JobOutline // of a jobs file
}

// GroupUse says how often rank 0 communicates in one kind of group.
type GroupUse struct {
	Name string
	collectives.Group
	Calls int
}

// Outline may be called before Run.
func (s *Simulation) Outline() Outline {
	o := Outline{Fidelity: s.Fidelity(), Estimate: s.Estimate(), Volume: s.load.Volume(), Footprint: s.Footprint()}
	o.Runs = distinctRuns(&s.inputs, &s.settings)
	s.load.outline(&o)
	if s.wired != nil {
		o.RTT, o.BDPBytes = s.wired.Largest()
		o.Nodes, o.Protocols = s.nodes, s.inputs.Config.Network
	}
	return o
}

// Fidelity returns that of the run's network, as summary.json names it.
func (s *Simulation) Fidelity() string {
	switch {
	case s.fluid != nil:
		return report.FlowFidelity
	case s.fabric != nil:
		return report.PacketFidelity
	default:
		return report.AnalyticalFidelity
	}
}

// Estimate may be called before Run.
func (s *Simulation) Estimate() Estimate {
	return estimateOf(&s.setup, s.load.Volume(), s.load.Peak())
}

// Footprint may be called before Run.
func (s *Simulation) Footprint() Footprint { return footprintOf(&s.setup, s.load.Peak()) }
