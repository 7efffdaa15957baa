package program

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
)

// Traffic is single flows between ranks, each of which starts at a time or when a
// trigger fires.
type Traffic struct {
	Flows    []Flow
	Triggers []Trigger // trigger n is Triggers[n-1], so that 0 names none
}

// Flow is one message of a Traffic.
type Flow struct {
	Bytes    int64
	Start    engine.Time // unless it has a Trigger
	From, To int32
	Trigger  int32 // that starts it
	// OnFinish is the trigger that it activates as its sender gets the last ACK, and
	// OnArrival the one as its receiver has the last byte.
	OnFinish, OnArrival int32
}

// Trigger counts activations, and starts the flows that name it.
type Trigger struct {
	// Count is the activation that starts all of its flows. If it is 0, each
	// activation starts one, in the order of the flows.
	Count int32
}

func checkTraffic(job *Job, flowName func(flow int32) string) error {
	t := job.Traffic
	if len(job.Calls) > 0 || job.Graphs != nil || slices.ContainsFunc(job.Scripts, func(steps []Step) bool { return len(steps) > 0 }) {
		return errors.New("a job with traffic can have no calls or steps")
	}
	if slices.ContainsFunc(t.Triggers, func(trigger Trigger) bool { return trigger.Count < 0 }) {
		return errors.New("a trigger's count is negative")
	}
	for i := range t.Flows {
		if err := t.Flows[i].check(job.Ranks, len(t.Triggers)); err != nil {
			return fmt.Errorf("%s: %w", flowName(int32(i)), err)
		}
	}
	return nil
}

func (f *Flow) check(ranks, triggers int) error {
	switch {
	case min(f.From, f.To) < 0 || int(max(f.From, f.To)) >= ranks || f.From == f.To:
		return fmt.Errorf("found a flow from rank %d to %d, expected two different ranks from 0 to %d", f.From, f.To, ranks-1)
	case f.Bytes < 1 || f.Start < 0 || f.Start > LongestScript:
		return errors.New("the size or the start is out of range")
	case min(f.Trigger, f.OnFinish, f.OnArrival) < 0 || int(max(f.Trigger, f.OnFinish, f.OnArrival)) > triggers:
		return fmt.Errorf("it names a trigger that is not among the job's %d", triggers)
	}
	return nil
}
