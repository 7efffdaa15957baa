package preflight

import (
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
)

// A set's flows are counted member by member, until both of these are reached.
const (
	sampledMembers = 16
	sampledFlows   = 1 << 16
)

// Volume is an amount of traffic.
type Volume struct {
	Flows, Bytes float64
	// ServerFlows and ServerBytes are the part of the groups that lie within a
	// server, which is all that replay can spare.
	ServerFlows, ServerBytes float64
}

// Estimate returns the traffic of the whole job. It goes by the first set of each
// group, and in a large set by its first members, so it is an estimate for
// large trees and for sets that are spread unevenly over servers.
func Estimate(s *schedule.Schedule) Volume {
	if s.Job.Traffic != nil {
		return trafficVolume(s.Job.Traffic)
	}
	issuers, issues := program.Issuers(&s.Job), program.Issues(&s.Job)
	var total Volume
	perRank := map[pattern]Volume{}
	for p, share := range s.PhaseShares() {
		if issuers[p.Call] == 0 || program.IsSignal(&s.Job.Calls[p.Call]) {
			continue
		}
		key := pattern{p.Shape, p.Group}
		if _, known := perRank[key]; !known {
			perRank[key] = meanVolume(s, p)
		}
		senders := issuers[p.Call]
		if p.Boosted {
			senders = min(senders, p.Group.Size)
		}
		sends := float64(senders) * share * float64(issues[p.Call]) / float64(issuers[p.Call])
		flows, bytes := perRank[key].Flows*sends, perRank[key].Bytes*sends
		total.Flows, total.Bytes = total.Flows+flows, total.Bytes+bytes
		if s.Cluster.FirstSet(p.Group).Servers() == 1 {
			total.ServerFlows, total.ServerBytes = total.ServerFlows+flows, total.ServerBytes+bytes
		}
	}
	return total
}

// meanVolume returns what one rank that takes part in a phase sends.
func meanVolume(s *schedule.Schedule, p *schedule.Phase) Volume {
	var flows, bytes float64
	count := func(member int) {
		eachSend(s, p, program.RankAt(p.Group, member*p.Group.Stride), func(_ int32, flow plan.Flow) {
			flows++
			bytes += float64(flow.Bytes)
		})
	}
	if p.Spec.Op == program.Transfer {
		count(p.Spec.From)
		return Volume{Flows: flows / 2, Bytes: bytes / 2}
	}
	members := 0
	for ; members < p.Group.Size && (members < sampledMembers || flows < sampledFlows); members++ {
		count(members)
	}
	return Volume{Flows: flows / float64(members), Bytes: bytes / float64(members)}
}
