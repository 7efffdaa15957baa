package collectives

import "github.com/weftsim/weft/collectives/internal/plan"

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

// Volume returns the traffic of the whole job. It goes by the first set of each
// group, and in a large set by its first members, so it is an estimate for
// large trees and for sets that are spread unevenly over servers.
func (r *Runtime) Volume() Volume {
	issuers := r.job.issuers()
	var total Volume
	perRank := map[route]Volume{}
	for i := range r.schedule.phases {
		p := &r.schedule.phases[i]
		if p.algorithm == nil || r.job.Calls[p.call].isSignal() {
			continue
		}
		key := route{p.shape, p.group}
		if _, known := perRank[key]; !known {
			perRank[key] = r.meanVolume(p)
		}
		senders := issuers[p.call]
		if r.barrier.boosts(p) {
			senders = min(senders, p.group.Size)
		}
		flows, bytes := perRank[key].Flows*float64(senders), perRank[key].Bytes*float64(senders)
		total.Flows, total.Bytes = total.Flows+flows, total.Bytes+bytes
		if r.set(p.group, 0).Servers() == 1 {
			total.ServerFlows, total.ServerBytes = total.ServerFlows+flows, total.ServerBytes+bytes
		}
	}
	return total
}

// meanVolume returns what one rank that takes part in a phase sends.
func (r *Runtime) meanVolume(p *phase) Volume {
	if p.spec.Op == plan.Transfer {
		return Volume{Flows: 0.5, Bytes: float64(p.spec.Bytes) / 2}
	}
	var flows, bytes float64
	members := 0
	for ; members < p.group.Size && (members < sampledMembers || flows < sampledFlows); members++ {
		r.eachSend(p, int32(members*p.group.Stride), func(_ int32, flow plan.Flow) {
			flows++
			bytes += float64(flow.Bytes)
		})
	}
	return Volume{Flows: flows / float64(members), Bytes: bytes / float64(members)}
}
