// Package program describes what the ranks of a job do, and checks it. It knows
// nothing of networks or algorithms.
//
// Package collectives exports these types by alias, so what only the simulator
// needs of them is a function here, and not a method.
package program

import "github.com/weftsim/weft/engine"

// Job is what the ranks of one run do: a table of calls, and scripts that
// compute, issue those calls and wait for them.
type Job struct {
	Ranks int // ranks 0 to Ranks-1 take part
	// Calls should be in the order in which they are issued: a System deals out
	// queues and dimensions in this order.
	Calls []Call
	// Scripts divides the ranks into equal consecutive parts, one per script,
	// as pipeline stages do. A script issues a call at most once in a round.
	Scripts [][]Step
	// Rounds, if above 1, is how often the calls can be made. A step names a call
	// by its number: its index in Calls, plus len(Calls) for each round before.
	Rounds int
	// Loops holds the loops of each script, by their first steps and outer ones first.
	Loops [][]Loop
	// Slowdown multiplies the Compute steps of single ranks.
	Slowdown map[int]float64
	// Jitter is the standard deviation of a factor that JitterSeed draws for each run of
	// each Compute step of each rank.
	Jitter     float64
	JitterSeed uint64
	// Cut, if above 1, is a number of consecutive ranks at which a logical
	// dimension ends, whether or not the Group of any call shows it.
	Cut int
	// Traffic, if not nil, takes the place of calls and steps.
	Traffic *Traffic
	// Graphs, if not nil, takes the place of steps.
	Graphs *Graphs
	// Skew, if not 0, is the load of the first member of each set of SkewedGroup over
	// the mean. The other members share the rest evenly.
	Skew        float64
	SkewedGroup Group
}

// Issuers returns the number of ranks that issue each call.
func Issuers(j *Job) []int {
	if j.Graphs != nil {
		return graphIssuers[int](j)
	}
	counts, counted := make([]int, len(j.Calls)), make([]bool, len(j.Calls))
	for _, script := range j.Scripts {
		clear(counted)
		for _, step := range script {
			if step.Kind != Issue {
				continue
			}
			if call := CallIndex(j, step.Call); !counted[call] {
				counts[call], counted[call] = counts[call]+RanksPerScript(j), true
			}
		}
	}
	return counts
}

// Issues returns how often each call is issued, by all ranks in all rounds.
func Issues(j *Job) []int64 {
	if j.Graphs != nil {
		return graphIssuers[int64](j)
	}
	counts, ranks := make([]int64, len(j.Calls)), int64(RanksPerScript(j))
	for script := range j.Scripts {
		for step, turns := range Turns(j, script) {
			if step.Kind == Issue {
				counts[step.Call] += ranks * int64(turns)
			}
		}
	}
	return counts
}

// RanksPerScript returns the number of ranks that run each script.
func RanksPerScript(j *Job) int { return j.Ranks / len(j.Scripts) }

// ScriptOf returns the index of the script that a rank runs.
func ScriptOf(j *Job, rank int32) int { return int(rank) / RanksPerScript(j) }

// Op is a communication operation.
type Op uint8

// The operations. Transfer is point to point; the others are collective.
const (
	AllReduce Op = iota
	AllGather
	ReduceScatter
	AllToAll
	Broadcast
	Transfer
)

// String returns the operation's name in nccl-tests.
func (op Op) String() string {
	return [...]string{"all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast", "sendrecv"}[op]
}

// Call is one operation, run by every set of its Group whose ranks issue it.
// A collective of no bytes, or on a group of one, is done as it is issued and
// has no update delay.
type Call struct {
	Op    Op
	Bytes int64
	Group Group
	// UpdateDelay lies between the end of a rank's flows and the call being done.
	UpdateDelay engine.Time

	// Interference is the share of its running time that a Wait for it adds to the script,
	// as it has slowed the compute beside it.
	Interference float64
	// These two are for an all-to-all. Skew is 1 if what members receive follows Job.Skew,
	// and -1 if what they send does. Fanout, if not 0, makes it DeepEP's: Bytes are a
	// rank's tokens, each for so many experts, which cross each link once.
	Skew, Fanout int

	// Queue is the level of stream queues, 0 to 2, of a collective that the NCCL
	// model runs. A classic algorithm waits in the level of its dimension.
	Queue int
	// Cycle is the number of a channel's releases from one zero-latency release
	// to the next.
	Cycle int
	// Tensor marks a tensor-parallel call, the only kind for which NVLS is
	// chosen automatically.
	Tensor bool
	// Order overrides System.Policy.
	Order Order

	// From and To are the indices in Group of a Transfer's two ends, and both
	// ends issue it. It waits in no queue. With no bytes it is done at the
	// receiver at the instant that the sender issues it, and the sender's
	// script must let at least 1 ns pass just before.
	From, To int
}

// IsFree reports whether a call is done as it is issued.
func IsFree(c *Call) bool { return c.Op != Transfer && (c.Bytes == 0 || c.Group.Size == 1) }

// IsSignal reports whether a call orders two ranks without using the network.
func IsSignal(c *Call) bool { return c.Op == Transfer && c.Bytes == 0 }

// IsDoneAtIssue reports whether a rank's part in a call needs no flow and no wait.
func IsDoneAtIssue(c *Call, rank int32) bool {
	return IsFree(c) || IsSignal(c) && Index(c.Group, rank) == c.From
}

// QueueLevels is the number of values that Call.Queue can have.
const QueueLevels = 3

// Levels returns the levels of queues that a job needs, which is never under SimAI's two.
func Levels(j *Job) int {
	levels := 2
	for i := range j.Calls {
		levels = max(levels, j.Calls[i].Queue+1)
	}
	return levels
}

// Order says how a call ranks among the calls that wait with it.
type Order uint8

// The orders.
const (
	DefaultOrder Order = iota // as the scheduling policy says
	LIFO                      // as if the policy were LIFO
	FIFO                      // as if the policy were FIFO
	Highest                   // ahead of all others
)

// StepKind says what a Step does.
type StepKind uint8

// The kinds of step.
const (
	Compute StepKind = iota // pass Duration, times the rank's slowdown and jitter
	Idle                    // pass Duration
	Issue                   // issue Call and go on
	Wait                    // wait until Call, issued earlier, is done
	Pace                    // go on until Duration has passed since the last Pace, or since the start
)

// Step is one instruction of a script. A rank has finished when its script has
// ended and every call that it issued is done.
type Step struct {
	Kind     StepKind
	Skewed   bool  // a Compute step that follows Job.Skew
	Call     int32 // a call's number: see Job.Rounds
	Duration engine.Time
}

// HasCall reports whether a step names one.
func HasCall(s Step) bool { return s.Kind == Issue || s.Kind == Wait }
