package report

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

// CriticalPath divides a step by what held up its last rank. Its first four times
// add up to the step; collectives.CriticalPath defines them.
type CriticalPath struct {
	Compute       engine.Time `json:"compute_ns"`
	Communication engine.Time `json:"communication_ns"`
	Straggler     engine.Time `json:"straggler_ns"`
	Bubble        engine.Time `json:"bubble_ns"`

	// ByGroup and Collectives, longest first, each add up to Communication.
	ByGroup     workload.GroupTimes `json:"communication_by_group_ns"`
	Collectives []CollectiveWait    `json:"collectives"`
	// StragglerRank computes longest beyond the median rank of its stage, if any does.
	StragglerRank *int `json:"straggler_rank,omitempty"`
	// Flows is the number on the path of a traffic matrix, each started by the one before.
	Flows int `json:"flows,omitempty"`
}

// CollectiveWait is the time that one operation on one kind of group adds to a step.
type CollectiveWait struct {
	Group         string      `json:"group"`
	Op            string      `json:"operation"`
	Communication engine.Time `json:"communication_ns"`
}

func (p *CriticalPath) addCommunication(group workload.GroupKind, op string, time engine.Time) {
	if time == 0 {
		return
	}
	p.Communication += time
	p.ByGroup.Add(group, time)
	if i := slices.IndexFunc(p.Collectives, func(c CollectiveWait) bool { return c.Group == group.String() && c.Op == op }); i >= 0 {
		p.Collectives[i].Communication += time
	} else {
		p.Collectives = append(p.Collectives, CollectiveWait{group.String(), op, time})
	}
}

// Division returns the critical path. For a run that is incomplete, or was written
// without one, it returns rank 0's times, which may leave some of Finish over.
func (s *Summary) Division() CriticalPath {
	if s.CriticalPath != nil {
		return *s.CriticalPath
	}
	return CriticalPath{Compute: s.Compute, Communication: s.Exposed, Bubble: s.Bubble, ByGroup: s.ExposedBy}
}
