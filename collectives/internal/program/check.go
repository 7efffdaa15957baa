package program

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weftsim/weft/engine"
)

// LongestScript leaves a run's communication half of the engine's range of time.
const LongestScript = 1 << 60

// Check says why a job cannot run on a network with so many GPUs. The recorded
// ranks must be the job's.
func Check(job *Job, gpus int, recorded []int, callName func(call int32) string) error {
	if job.Ranks < 1 || job.Ranks > gpus || len(job.Scripts) == 0 || job.Ranks%len(job.Scripts) != 0 {
		return fmt.Errorf("a job of %d ranks in %d scripts does not fit a network of %d ranks", job.Ranks, len(job.Scripts), gpus)
	}
	for _, id := range append(slices.Sorted(maps.Keys(job.Slowdown)), recorded...) {
		if id < 0 || id >= job.Ranks {
			return fmt.Errorf("there is no rank %d: the ranks are 0 to %d", id, job.Ranks-1)
		}
	}
	if job.Traffic != nil {
		return checkTraffic(job, callName)
	}
	for i := range job.Calls {
		if err := job.Calls[i].check(job.Ranks); err != nil {
			return fmt.Errorf("%s: %w", callName(int32(i)), err)
		}
	}
	if g := job.SkewedGroup; job.Skew != 0 && (IsListed(g) || !g.divides(job.Ranks) || g.Size < 2 || !(job.Skew >= 1 && job.Skew <= float64(g.Size))) {
		return fmt.Errorf("found a skew of %g, expected one from 1 to the size of a group that divides the ranks", job.Skew)
	}
	if err := checkSpeeds(job); err != nil {
		return err
	}
	if job.Graphs != nil {
		return checkGraphs(job, callName)
	}
	if slices.ContainsFunc(job.Calls, func(c Call) bool { return IsListed(c.Group) }) {
		return errors.New("only a job with graphs can have a listed group")
	}
	if err := checkLoops(job); err != nil {
		return err
	}
	return checkScripts(job)
}

func (g Group) divides(ranks int) bool {
	return min(g.Stride, g.Size) >= 1 && ranks%g.Stride == 0 && ranks/g.Stride%g.Size == 0
}

func (c *Call) check(ranks int) error {
	g := c.Group
	if IsListed(g) {
		if err := checkList(g, ranks); err != nil {
			return err
		}
		ranks = g.Size
	}
	switch {
	case !g.divides(ranks):
		return fmt.Errorf("groups of %d ranks, %d apart, do not divide %d ranks", g.Size, g.Stride, ranks)
	case c.Op > Transfer || c.Order > Highest:
		return errors.New("the operation or the order is unknown")
	case c.Bytes < 0 || c.UpdateDelay < 0 || c.UpdateDelay > LongestScript || c.Queue < 0 || c.Queue >= QueueLevels:
		return errors.New("the size, the update delay or the queue is out of range")
	case !(c.Interference >= 0 && c.Interference <= 1) || c.Fanout < 0 || c.Op != AllToAll && (c.Skew != 0 || c.Fanout != 0):
		return errors.New("the interference is not from 0 to 1, or the skew or the fan-out is not that of an all-to-all")
	case c.Op == Transfer && (min(c.From, c.To) < 0 || max(c.From, c.To) >= g.Size || c.From == c.To):
		return fmt.Errorf("found a transfer from index %d to %d, expected two different indices from 0 to %d", c.From, c.To, g.Size-1)
	}
	return nil
}

func checkScripts(job *Job) error {
	_, most := speedRange(job)
	unused := make([]int32, len(job.Calls))
	for part := range job.Scripts {
		clear(unused)
		var total float64
		for c := NewCursor(job, part); !c.Done(); c.Next() {
			step := c.Step()
			if err := step.check(job, unused); err != nil {
				return fmt.Errorf("step %d of script %d %w", c.Index(), part, err)
			}
			total += float64(step.Duration) * most * max(job.Skew, 1)
		}
		if total > LongestScript {
			return fmt.Errorf("a rank's compute time, with %s, passes the limit of 36 years", factorsOf(job))
		}
	}
	return nil
}

// check keeps, for each call, the number from which on the script has not issued it.
func (s Step) check(job *Job, unused []int32) error {
	switch {
	case s.Kind > Pace:
		return errors.New("is of an unknown kind")
	case s.Duration < 0:
		return errors.New("has a negative duration")
	case !HasCall(s):
		return nil
	case s.Call < 0 || int(s.Call) >= Rounds(job)*len(job.Calls):
		return fmt.Errorf("names call %d, and the job has %d calls", s.Call, Rounds(job)*len(job.Calls))
	}
	switch from := &unused[CallIndex(job, s.Call)]; {
	case s.Kind == Issue && s.Call+1 == *from:
		return fmt.Errorf("issues call %d again", s.Call)
	case s.Kind == Issue && s.Call < *from:
		return fmt.Errorf("issues call %d after call %d, which is the same in a later round", s.Call, *from-1)
	case s.Kind == Issue:
		*from = s.Call + 1
	case s.Call >= *from:
		return fmt.Errorf("waits for call %d before issuing it", s.Call)
	}
	return nil
}

// CheckSignals refuses a signal that its sender cannot announce ahead. It comes
// after the schedule, which may find more calls to be free.
func CheckSignals(job *Job) error {
	if SignalLead(job) < 1 {
		return errors.New("a transfer of no bytes needs at least 1 ns to pass just before it")
	}
	return nil
}

// SignalLead returns how long before a signal its sender surely knows of it. A
// script runs ahead of simulated time until it issues a call or is blocked.
func SignalLead(job *Job) engine.Time {
	least, _ := speedRange(job)
	lead := engine.Never
	if !slices.ContainsFunc(job.Calls, func(c Call) bool { return IsSignal(&c) }) {
		return lead
	}
	for part := range job.Scripts {
		rank := int32(part * RanksPerScript(job))
		var ahead engine.Time
		lastIssued := int32(-1)
		for step := range Steps(job, part) {
			if !HasCall(step) {
				length := SteadyLength(step, least)
				if step.Kind == Compute {
					length = least.Jitter.Least(length)
				}
				ahead += length
				continue
			}
			switch call := CallOf(job, step.Call); {
			case IsFree(call):
			case step.Kind == Issue && IsSignal(call) && Index(call.Group, rank) == call.From:
				lead = min(lead, ahead)
			case step.Kind == Issue:
				ahead, lastIssued = 0, step.Call
			case step.Call == lastIssued && ahead == 0: // it cannot have been done before
				ahead = call.UpdateDelay
			default:
				ahead = min(ahead, call.UpdateDelay)
			}
		}
	}
	return lead
}
