package collectives

import "github.com/weftsim/weft/collectives/internal/plan"

// volumeSample is the number of a group's members whose flows are counted.
const volumeSample = 16

// Volume is an amount of traffic.
type Volume struct{ Flows, Bytes float64 }

// Volume returns the traffic of the whole job. It counts the flows of some
// members of each group, so it is exact for rings and all-to-alls, and an
// estimate for large trees.
func (r *Runtime) Volume() Volume {
	issuers := r.job.issuers()
	var total Volume
	perRank := map[route]Volume{}
	for i := range r.schedule.phases {
		p := &r.schedule.phases[i]
		if p.algorithm == nil {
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
		total.Flows += perRank[key].Flows * float64(senders)
		total.Bytes += perRank[key].Bytes * float64(senders)
	}
	return total
}

// meanVolume returns what one rank that takes part in a phase sends.
func (r *Runtime) meanVolume(p *phase) Volume {
	if p.spec.Op == plan.Transfer {
		return Volume{Flows: 0.5, Bytes: float64(p.spec.Bytes) / 2}
	}
	var sum Volume
	members := min(p.group.Size, volumeSample)
	for member := range members {
		r.eachSend(p, int32(member*p.group.Stride), func(_ int32, flow plan.Flow) {
			sum.Flows++
			sum.Bytes += float64(flow.Bytes)
		})
	}
	return Volume{sum.Flows / float64(members), sum.Bytes / float64(members)}
}
