package traffic

import (
	"cmp"
	"slices"

	"github.com/weftsim/weft/engine"
)

// activation is a flow's finish or arrival, as a trigger has counted it.
type activation struct {
	trigger, flow int32
	at            engine.Time
}

func compareActivations(a, b activation) int {
	return cmp.Or(int(a.trigger-b.trigger), cmp.Compare(a.at, b.at))
}

// Chain returns the critical path of a complete run: the flow that finished last,
// the one that fired its trigger, and so on back to one that had a start time.
func (r *Run) Chain() (flows []int32) {
	if len(r.flows) == 0 {
		return nil
	}
	var last int32
	for flow := range r.Times {
		if r.Times[flow].Finish > r.Times[last].Finish {
			last = int32(flow)
		}
	}
	all := r.activations()
	for flows = append(flows, last); r.flows[last].Trigger != 0; flows = append(flows, last) {
		firing := activation{trigger: r.flows[last].Trigger, at: r.Times[last].Start}
		if r.triggers[firing.trigger].home == shared {
			firing.at -= signalDelay
		}
		place, _ := slices.BinarySearchFunc(all, firing, compareActivations)
		cause := all[place].flow
		if r.Times[cause].Start == r.Times[last].Start { // it took no time, and could lead round in a circle
			break
		}
		last = cause
	}
	return flows
}

// activations returns all, by trigger and time, and the longest flow first.
func (r *Run) activations() (all []activation) {
	for flow, f := range r.flows {
		if f.OnFinish != 0 {
			all = append(all, activation{f.OnFinish, int32(flow), r.Times[flow].Finish})
		}
		if f.OnArrival != 0 {
			all = append(all, activation{f.OnArrival, int32(flow), r.Times[flow].arrival})
		}
	}
	slices.SortFunc(all, func(a, b activation) int {
		return cmp.Or(compareActivations(a, b), cmp.Compare(r.Times[a.flow].Start, r.Times[b.flow].Start), int(a.flow-b.flow))
	})
	return all
}
