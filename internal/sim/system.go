package sim

import (
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/systemfile"
	"github.com/weftsim/weft/internal/workload"
)

// chooseSystem applies the settings to the system file, or to its default.
func (s *setup) chooseSystem() {
	switch {
	case s.inputs.System != nil:
		s.system = *s.inputs.System
	case s.inputs.Topology == nil:
		s.system = ringSystem(len(s.inputs.Analytical))
	default:
		s.system = systemfile.Default()
	}
	s.system.Queues = s.settings.QueuesPerDim
	if s.system.HopDelayStated && s.system.Bus == nil {
		s.system.HopDelay = engine.Time(float64(s.system.HopDelay) * s.settings.InjectionScale)
	}
}

// ringSystem is the system of an analytical network without a system file.
// SimAI's model would know nothing of its dimensions.
func ringSystem(dimensions int) systemfile.System {
	rings := collectives.Implementation{
		Source: "the default system", Algorithms: slices.Repeat([]collectives.Algorithm{{Name: "ring"}}, dimensions),
	}
	system := systemfile.Default()
	system.Hierarchical = true
	system.Classic = map[collectives.Op]collectives.Implementation{
		collectives.AllReduce: rings, collectives.ReduceScatter: rings, collectives.AllGather: rings, collectives.AllToAll: rings,
	}
	return system
}

// gatherWarning is for a workload of SimAI's, known by its all_gpus, whose
// all-gathers a classic algorithm would take to be many times as large.
func (s *setup) gatherWarning() []string {
	w := s.inputs.Workload
	gathers := func(row workload.Row) bool {
		return slices.ContainsFunc(row.Phases[:], func(work workload.Work) bool { return work.Collective == workload.AllGather })
	}
	if _, classic := s.system.Classic[collectives.AllGather]; !classic || w.AllGPUs == 0 || !slices.ContainsFunc(w.Rows, gathers) {
		return nil
	}
	return []string{fmt.Sprintf("%s looks like a workload of SimAI's, whose all-gathers state the whole buffer; "+
		"a classic algorithm takes that size to be one rank's contribution", w.File)}
}
