package program

import (
	"errors"
	"fmt"
	"iter"
)

// Loop runs the steps of a script from First up to End so many Times. Each turn
// moves the calls that they name on by so many Rounds, until the loop ends.
type Loop struct{ First, End, Times, Rounds int }

const (
	// maxDepth is how deep loops can nest. It is fixed, so that a copy of a Cursor
	// allocates nothing.
	maxDepth = 4
	// maxRunSteps bounds a script with its loops written out, and so the time that
	// a walk through it takes.
	maxRunSteps = 1 << 30
	// maxNumbers keeps the numbers of calls, and a loop's shift of them, within 32 bits.
	maxNumbers = 1 << 30
)

// Rounds returns how many rounds of its calls a job has.
func Rounds(j *Job) int { return max(j.Rounds, 1) }

// CallIndex returns the index in Job.Calls of the call that has a number.
func CallIndex(j *Job, number int32) int32 {
	if calls := int32(len(j.Calls)); number >= calls {
		return number % calls
	}
	return number
}

// CallOf returns the call that has a number.
func CallOf(j *Job, number int32) *Call { return &j.Calls[CallIndex(j, number)] }

// Cursor is a place in a script, whose loops it follows. A copy moves on by itself.
type Cursor struct {
	steps []Step
	at    int32 // index into steps
	edge  int32 // the next index at which Next must do more than count
	shift int32 // of the calls' numbers
	// computes counts the Compute steps so far, which is the same with the loops written out.
	computes int32

	calls int32 // in a round
	loops []Loop
	ahead int32 // index of the next loop to begin
	depth int32
	turns [maxDepth]turn // of the loops under way, outermost first
}

type turn struct{ loop, done int32 }

// NewCursor returns the start of a script. The job must have passed Check.
func NewCursor(j *Job, script int) Cursor {
	c := Cursor{steps: j.Scripts[script], calls: int32(len(j.Calls)), loops: loopsOf(j, script)}
	c.cross()
	return c
}

// Steps yields the steps that a script runs.
func Steps(j *Job, script int) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for c := NewCursor(j, script); !c.Done() && yield(c.Step()); {
			c.Next()
		}
	}
}

// Turns yields each step as its script holds it, with the number of times that it
// runs. Unlike Steps, it takes no longer for more turns. An Issue has its call's index.
func Turns(j *Job, script int) iter.Seq2[Step, int] {
	return func(yield func(Step, int) bool) {
		type level struct{ end, turns, inFirstRound int }
		steps, loops := j.Scripts[script], loopsOf(j, script)
		around := []level{{len(steps), 1, 1}}
		for at, step := range steps {
			for at == around[len(around)-1].end {
				around = around[:len(around)-1]
			}
			inner := around[len(around)-1]
			for ; len(loops) > 0 && loops[0].First == at; loops = loops[1:] {
				if inner.end, inner.turns = loops[0].End, inner.turns*loops[0].Times; loops[0].Rounds == 0 {
					inner.inFirstRound *= loops[0].Times
				}
				around = append(around, inner)
			}
			if step.Kind == Wait && step.Call < 0 {
				inner.turns -= inner.inFirstRound
			}
			if step.Kind == Issue {
				step.Call = CallIndex(j, step.Call)
			}
			if !yield(step, inner.turns) {
				return
			}
		}
	}
}

func loopsOf(j *Job, script int) []Loop {
	if script < len(j.Loops) {
		return j.Loops[script]
	}
	return nil
}

// Done reports whether the script has ended.
func (c *Cursor) Done() bool { return int(c.at) == len(c.steps) }

// Index returns the index of the step in its script.
func (c *Cursor) Index() int { return int(c.at) }

// Position tells a place in a script from any other.
type Position struct {
	at    int32
	turns [maxDepth]int32
}

// Position returns the cursor's.
func (c *Cursor) Position() Position {
	p := Position{at: c.at}
	for level, t := range c.turns[:c.depth] {
		p.turns[level] = t.done
	}
	return p
}

// IsWith reports whether two cursors of one script are at one place.
func (c *Cursor) IsWith(other *Cursor) bool {
	return c.at == other.at && c.Position() == other.Position()
}

// Step returns the step, whose Call has the number that it has in this turn.
func (c *Cursor) Step() Step {
	step := c.steps[c.at]
	step.Call += c.shift
	return step
}

// Next moves on by one step.
func (c *Cursor) Next() {
	if c.steps[c.at].Kind == Compute {
		c.computes++
	}
	if c.at++; c.at == c.edge {
		c.cross()
	}
}

// cross ends and begins loops, and leaves out the waits for a round before the first.
func (c *Cursor) cross() {
	for {
		switch {
		case c.depth > 0 && int(c.at) == c.loops[c.turns[c.depth-1].loop].End:
			c.endTurn()
		case int(c.ahead) < len(c.loops) && int(c.at) == c.loops[c.ahead].First:
			c.turns[c.depth] = turn{loop: c.ahead}
			c.depth, c.ahead = c.depth+1, c.ahead+1
		case c.depth > 0 && c.shift == 0 && c.steps[c.at].Kind == Wait && c.steps[c.at].Call < 0:
			c.at++
		default:
			c.edge = c.nextEdge()
			return
		}
	}
}

func (c *Cursor) endTurn() {
	t := &c.turns[c.depth-1]
	loop := &c.loops[t.loop]
	stride := int32(loop.Rounds) * c.calls
	if int(t.done)+1 == loop.Times {
		c.depth, c.shift = c.depth-1, c.shift-t.done*stride
		return
	}
	t.done++
	c.at, c.ahead, c.shift = int32(loop.First), t.loop+1, c.shift+stride
}

func (c *Cursor) nextEdge() int32 {
	edge := len(c.steps)
	switch {
	case c.depth > 0 && c.shift == 0 && c.calls > 0: // any step may be one to leave out
		return c.at + 1
	case c.depth > 0:
		edge = c.loops[c.turns[c.depth-1].loop].End
	}
	if int(c.ahead) < len(c.loops) {
		edge = min(edge, c.loops[c.ahead].First)
	}
	return int32(edge)
}

// checkLoops makes sure that a Cursor can follow every script.
func checkLoops(j *Job) error {
	if j.Rounds < 0 || float64(Rounds(j))*float64(len(j.Calls)) > maxNumbers {
		return fmt.Errorf("found %d rounds of %d calls, expected 0 to %d calls in all", j.Rounds, len(j.Calls), maxNumbers)
	}
	if len(j.Loops) > len(j.Scripts) {
		return fmt.Errorf("found loops for %d scripts, and the job has %d", len(j.Loops), len(j.Scripts))
	}
	for script, loops := range j.Loops {
		if err := checkNesting(loops, len(j.Scripts[script]), Rounds(j)); err != nil {
			return fmt.Errorf("script %d: %w", script, err)
		}
	}
	return nil
}

func checkNesting(loops []Loop, steps, rounds int) error {
	type level struct {
		end              int
		turns, lastRound float64 // with those of the loops around it
	}
	around := []level{{end: steps, turns: 1}}
	first, runSteps := 0, float64(steps)
	for i, loop := range loops {
		for len(around) > 1 && loop.First >= around[len(around)-1].end {
			around = around[:len(around)-1]
		}
		outer := around[len(around)-1]
		inner := level{loop.End, outer.turns * float64(loop.Times), outer.lastRound + float64(loop.Times-1)*float64(loop.Rounds)}
		switch {
		case loop.First < first || loop.End <= loop.First || loop.End > outer.end:
			return fmt.Errorf("loop %d is empty, out of order, or not within its script and the loop around it", i)
		case loop.Times < 1 || loop.Rounds < 0 || inner.lastRound >= float64(rounds):
			return fmt.Errorf("loop %d has no turn, or leaves the job's %d rounds", i, rounds)
		case len(around) > maxDepth:
			return fmt.Errorf("loop %d lies within %d others, which is too deep", i, maxDepth)
		}
		first, around = loop.First, append(around, inner)
		runSteps += (inner.turns - outer.turns) * float64(loop.End-loop.First)
	}
	if runSteps > maxRunSteps {
		return errors.New("its loops run over 2^30 steps")
	}
	return nil
}
