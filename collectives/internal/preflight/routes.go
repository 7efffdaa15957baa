package preflight

import (
	"fmt"
	"iter"

	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/netmodel"
)

// routeCheck looks for flows whose ends cannot reach each other, and for their relays.
type routeCheck struct {
	Options
	schedule *schedule.Schedule
	network  netmodel.Network
	found    schedule.Forwarding
}

func checkRoutes(s *schedule.Schedule, network netmodel.Network, options Options) (schedule.Forwarding, error) {
	c := routeCheck{options, s, network, schedule.Forwarding{
		Relays: plan.Relays{GPUsPerServer: network.Layout().RanksPerServer, Through: map[int32]map[int32]int32{}},
		Groups: map[program.Group]bool{},
	}}
	checked := map[pattern]bool{}
	for i := range s.Phases {
		p := &s.Phases[i]
		if p.Algorithm == nil || checked[endsOf(p)] || program.IsSignal(&s.Job.Calls[p.Call]) {
			continue
		}
		checked[endsOf(p)] = !c.Reference
		for rank := range senders(p, program.Covered(p.Group, s.Job.Ranks)) {
			if err := c.sendsOf(p, rank); err != nil {
				return schedule.Forwarding{}, fmt.Errorf("%s: %w", s.CallName(p.Call), err)
			}
		}
	}
	return c.found, nil
}

// senders yields the ranks that may send in a phase. It passes over the others, as
// a job can have a transfer for each rank.
func senders(p *schedule.Phase, ranks int) iter.Seq[int32] {
	first, run, period := 0, ranks, ranks
	if p.Spec.Op == program.Transfer {
		first, run, period = p.Spec.From*p.Group.Stride, p.Group.Stride, program.Span(p.Group)
	}
	return func(yield func(int32) bool) {
		for start := first; start < ranks; start += period {
			for place := start; place < start+run; place++ {
				if !yield(program.RankAt(p.Group, place)) {
					return
				}
			}
		}
	}
}

func (c *routeCheck) sendsOf(p *schedule.Phase, rank int32) (err error) {
	reached := [2]int32{-1, -1} // spares a ring one question for each step
	eachSend(c.schedule, p, rank, func(from int32, flow plan.Flow) {
		if ends := [2]int32{from, flow.Peer}; (ends != reached || c.Reference) && err == nil {
			if reached = ends; !c.network.Reaches(from, flow.Peer) {
				c.found.Groups[p.Group], err = true, c.forward(from, flow.Peer)
			}
		}
	})
	return err
}

// forward gives a relay to two nodes without a route, or says why it cannot.
func (c *routeCheck) forward(from, to int32) error {
	relay, found := c.relay(from, to)
	if !found || !c.PXN {
		err := fmt.Errorf("%s must send to %s, and the topology has no route between them", c.name(from), c.name(to))
		if found {
			err = fmt.Errorf("%w; with --pxn (AS_PXN_ENABLE=1) it would send through %s", err, c.name(relay))
		}
		return err
	}
	through := c.found.Relays.Through
	if through[from] == nil {
		through[from] = map[int32]int32{}
	}
	if through[from][to] = relay; len(through[from]) > plan.MaxForwardedPeers {
		return fmt.Errorf("%s would need PXN to reach over %d ranks, which is the limit; use smaller groups", c.name(from), plan.MaxForwardedPeers)
	}
	return nil
}

// relay returns a GPU of the sender's server that joins two GPUs of different
// servers. The search begins on the receiver's rail.
func (c *routeCheck) relay(from, to int32) (gpu int32, found bool) {
	gpus, perServer := int32(c.network.Layout().Ranks), int32(c.found.Relays.GPUsPerServer)
	if max(from, to) >= gpus || from/perServer == to/perServer {
		return 0, false
	}
	for i := range perServer {
		gpu = from - from%perServer + (to+i)%perServer
		if gpu < gpus && gpu != from && c.schedule.Cluster.Placement.MayRelayThrough(gpu) &&
			c.network.SiteOf(gpu) == c.network.SiteOf(from) && c.network.Reaches(from, gpu) && c.network.Reaches(gpu, to) {
			return gpu, true
		}
	}
	return 0, false
}

func (c *routeCheck) name(node int32) string {
	if rank, found := c.schedule.Cluster.Placement.Rank(node); found {
		return fmt.Sprint("rank ", rank)
	}
	return fmt.Sprint("node ", node)
}
