package preflight

import (
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// This file does for a job's single flows what the others do for its calls.

func checkTrafficRoutes(s *schedule.Schedule, network netmodel.Network) error {
	placed := s.Cluster.Placement
	for i, f := range s.Job.Traffic.Flows {
		if !network.Reaches(placed.GPU(f.From), placed.GPU(f.To)) {
			return fmt.Errorf("%s: the network has no route from rank %d to rank %d", s.CallName(int32(i)), f.From, f.To)
		}
	}
	return nil
}

// trafficVolume counts nothing as within a server, as no single flow is replayed.
func trafficVolume(t *program.Traffic) Volume {
	total := Volume{Flows: float64(len(t.Flows))}
	for _, f := range t.Flows {
		total.Bytes += float64(f.Bytes)
	}
	return total
}

// shortestFlow is roughly the least time that a flow is under way.
const shortestFlow = 10 * engine.Microsecond

// trafficPeak goes by the most flows that start together, by time or by one trigger.
func trafficPeak(t *program.Traffic) Peak {
	starts, waiting, most := make([]engine.Time, 0, len(t.Flows)), make([]int, len(t.Triggers)), 0
	for _, f := range t.Flows {
		if f.Trigger == 0 {
			starts = append(starts, f.Start)
		} else if t.Triggers[f.Trigger-1].Count > 0 {
			waiting[f.Trigger-1]++
			most = max(most, waiting[f.Trigger-1])
		}
	}
	slices.Sort(starts)
	first := 0
	for last, start := range starts {
		for starts[first]+shortestFlow <= start {
			first++
		}
		most = max(most, last-first+1)
	}
	return Peak{Flows: float64(most)}
}
