package replay

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
)

// senders knows who else can use a rank's NVLink under NCCL's model. There a collective sends
// nothing until all its members have begun, so only transfers come unasked.
type senders struct{ transfers []transfer }

// transfer is the ends of calls that may lie in one server.
type transfer struct {
	group    program.Group
	from, to int
}

// newSenders returns nil if any of a server's ranks might be one.
func newSenders(s *schedule.Schedule, ranksPerServer int) *senders {
	if !s.PlansSignal || len(s.Forwarding.Groups) > 0 || slices.ContainsFunc(s.Phases[1:], func(p schedule.Phase) bool { return p.Algorithm.Relays }) {
		return nil
	}
	all, seen := &senders{}, map[transfer]bool{}
	for i := range s.Job.Calls {
		c := &s.Job.Calls[i]
		t := transfer{c.Group, c.From, c.To}
		if c.Op == program.Transfer && !program.IsSignal(c) && max(c.From-c.To, c.To-c.From)*c.Group.Stride < ranksPerServer && !seen[t] {
			all.transfers, seen[t] = append(all.transfers, t), true
		}
	}
	return all
}

// appendTo adds the ranks from first up to end that may send to one, unless they are listed.
func (s *senders) appendTo(ranks []int32, to, first, end int32) []int32 {
	for _, t := range s.transfers {
		if program.Index(t.group, to) != t.to {
			continue
		}
		if from := program.Member(t.group, to, t.from); from >= first && from < end && !slices.Contains(ranks, from) {
			ranks = append(ranks, from)
		}
	}
	return ranks
}
