package preflight

import (
	"fmt"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/netmodel"
)

// routeCheck looks for a flow whose ends cannot reach each other.
type routeCheck struct {
	schedule  *schedule.Schedule
	network   netmodel.Network
	reference bool
}

func (c routeCheck) all() error {
	s := c.schedule
	checked := map[pattern]bool{}
	for i := range s.Phases {
		p := &s.Phases[i]
		key := endsOf(p)
		if p.Algorithm == nil || checked[key] || program.IsSignal(&s.Job.Calls[p.Call]) {
			continue
		}
		checked[key] = !c.reference
		for rank := range int32(s.Job.Ranks) {
			if err := c.sendsOf(p, rank); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c routeCheck) sendsOf(p *schedule.Phase, rank int32) (err error) {
	reached := [2]int32{-1, -1} // spares a ring one question for each step
	eachSend(c.schedule, p, rank, func(from int32, flow plan.Flow) {
		if ends := [2]int32{from, flow.Peer}; (ends != reached || c.reference) && err == nil {
			if reached = ends; !c.network.Reaches(from, flow.Peer) {
				err = fmt.Errorf("%s: %s must send to %s, and the topology has no route between them",
					c.schedule.CallName(p.Call), c.name(from), c.name(flow.Peer))
			}
		}
	})
	return err
}

func (c routeCheck) name(node int32) string {
	if rank, found := c.schedule.Cluster.Placement.Rank(node); found {
		return fmt.Sprint("rank ", rank)
	}
	return fmt.Sprint("node ", node)
}
