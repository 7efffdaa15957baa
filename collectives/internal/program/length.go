package program

import (
	"errors"
	"fmt"

	"github.com/weftsim/weft/collectives/internal/jitter"
	"github.com/weftsim/weft/engine"
)

// Speed holds the factors on a rank's Compute steps: Slowdown on all, Load on the skewed,
// and a draw of Jitter on each run of each.
type Speed struct {
	Slowdown, Load float64
	Jitter         *jitter.Source
}

// SpeedOf returns that of a rank.
func SpeedOf(j *Job, rank int32) Speed {
	speed := Speed{1, 1, jitter.New(j.Jitter, j.JitterSeed, rank)}
	if factor, isSlow := j.Slowdown[int(rank)]; isSlow {
		speed.Slowdown = factor
	}
	if j.Skew != 0 {
		speed.Load = Load(j.Skew, j.SkewedGroup.Size, Index(j.SkewedGroup, rank))
	}
	return speed
}

// Load returns a member's load over the mean, in a set of some size whose first has a skew.
func Load(skew float64, size, member int) float64 {
	if member == 0 {
		return skew
	}
	return (float64(size) - skew) / float64(size-1)
}

// SteadyLength is Length without jitter.
func SteadyLength(s Step, speed Speed) engine.Time {
	switch {
	case s.Kind == Pace:
		return 0
	case s.Kind == Compute && s.Skewed:
		return engine.Time(float64(s.Duration) * speed.Slowdown * speed.Load)
	case s.Kind == Compute && speed.Slowdown != 1:
		return engine.Time(float64(s.Duration) * speed.Slowdown)
	}
	return s.Duration
}

// Length returns how long the step at a cursor takes at least.
func Length(c *Cursor, speed Speed) engine.Time {
	step := c.steps[c.at]
	if step.Kind != Compute {
		return SteadyLength(step, speed)
	}
	return speed.Jitter.Vary(SteadyLength(step, speed), c.computes)
}

// SteadyNodeLength is NodeLength without jitter.
func SteadyNodeLength(n *Node, slowdown float64) engine.Time {
	if Computes(n) && slowdown != 1 {
		return engine.Time(float64(n.Duration) * slowdown)
	}
	return n.Duration
}

// NodeLength returns how long one of a rank's nodes takes, if it is no CallNode.
func NodeLength(nodes []Node, index int32, speed Speed) engine.Time {
	n := &nodes[index]
	if !Computes(n) {
		return n.Duration
	}
	return speed.Jitter.Vary(SteadyNodeLength(n, speed.Slowdown), index)
}

// ComputeTime returns the sum of a rank's Compute steps, or of its GPU's nodes.
func ComputeTime(j *Job, rank int32) (total engine.Time) {
	speed := SpeedOf(j, rank)
	switch {
	case j.Graphs != nil:
		nodes := j.Graphs.Nodes[rank]
		for i := range int32(len(nodes)) {
			if nodes[i].Kind == GPUNode {
				total += NodeLength(nodes, i, speed)
			}
		}
	case speed.Jitter == nil:
		for step, turns := range Turns(j, ScriptOf(j, rank)) {
			if step.Kind == Compute {
				total += SteadyLength(step, speed) * engine.Time(turns)
			}
		}
	default:
		for c := NewCursor(j, ScriptOf(j, rank)); !c.Done(); c.Next() {
			if c.Step().Kind == Compute {
				total += Length(&c, speed)
			}
		}
	}
	return total
}

// speedRange returns the factors that bound those of all ranks, but for their loads.
func speedRange(j *Job) (least Speed, most float64) {
	least, most = Speed{Slowdown: 1, Jitter: jitter.New(j.Jitter, 0, 0)}, 1
	for _, factor := range j.Slowdown {
		least.Slowdown, most = min(least.Slowdown, factor), max(most, factor)
	}
	return least, most * least.Jitter.MostFactor()
}

func checkSpeeds(j *Job) error {
	if !(j.Jitter >= 0 && j.Jitter <= jitter.Most) {
		return fmt.Errorf("found a jitter of %g, expected one from 0 to %d", j.Jitter, jitter.Most)
	}
	if least, _ := speedRange(j); !(least.Slowdown >= 0) {
		return errors.New("a rank's slowdown is negative")
	}
	return nil
}

// factorsOf names what multiplies a rank's times, for a message.
func factorsOf(j *Job) string {
	if j.Jitter > 0 {
		return "its slowdown and the largest draw of jitter"
	}
	return "its slowdown"
}
