package replay

import (
	"slices"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
)

// senders knows who else can use a rank's NVLink under NCCL's model. There a collective sends
// nothing until all its members have begun, so only transfers come unasked.
type senders struct{ groups []groupSenders }

// groupSenders holds, for each member of a group, those that send to it and may lie in its server.
type groupSenders struct {
	program.Group
	byReceiver map[int][]int
}

// newSenders returns nil if any of a server's ranks might be one.
func newSenders(s *schedule.Schedule, ranksPerServer int) *senders {
	if !s.PlansSignal || len(s.Forwarding.Groups) > 0 || slices.ContainsFunc(s.Phases[1:], func(p schedule.Phase) bool { return p.Algorithm.Relays }) {
		return nil
	}
	all := &senders{}
	for i := range s.Job.Calls {
		c := &s.Job.Calls[i]
		if c.Op != program.Transfer || program.IsSignal(c) || max(c.From-c.To, c.To-c.From)*c.Group.Stride >= ranksPerServer {
			continue
		}
		at := slices.IndexFunc(all.groups, func(g groupSenders) bool { return g.Group == c.Group })
		if at < 0 {
			at, all.groups = len(all.groups), append(all.groups, groupSenders{c.Group, map[int][]int{}})
		}
		if byReceiver := all.groups[at].byReceiver; !slices.Contains(byReceiver[c.To], c.From) {
			byReceiver[c.To] = append(byReceiver[c.To], c.From)
		}
	}
	return all
}

// appendTo adds the ranks from first up to end that may send to one, unless they are listed.
func (s *senders) appendTo(ranks []int32, to, first, end int32) []int32 {
	for _, g := range s.groups {
		for _, member := range g.byReceiver[program.Index(g.Group, to)] {
			if from := program.Member(g.Group, to, member); from >= first && from < end && !slices.Contains(ranks, from) {
				ranks = append(ranks, from)
			}
		}
	}
	return ranks
}
