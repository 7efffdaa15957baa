package collectives

import (
	"iter"

	"github.com/weftsim/weft/collectives/internal/program"
)

// Job is what the ranks of one run do: a table of calls, and scripts that
// compute, issue those calls and wait for them. Its fields:
//
//   - Ranks int: ranks 0 to Ranks-1 take part.
//   - Calls []Call should be in the order in which they are issued: a [System]
//     deals out queues and dimensions in this order.
//   - Scripts [][]Step divides the ranks into equal consecutive parts, one per
//     script, as pipeline stages do. A script issues a call at most once in a round.
//   - Rounds int, if above 1, is how often the calls can be made. A call's number
//     is its index in Calls, plus len(Calls) for each round before its own. A
//     script issues the rounds of a call in order, and may leave some out.
//   - Loops [][]Loop holds the loops of each script that has any, in the order of
//     their first steps, and outer ones first.
//   - Slowdown map[int]float64 multiplies the Compute steps of single ranks.
//   - Jitter float64, from 0 to 1, multiplies each run of each Compute step, and each
//     node that computes, by a log-normal draw with mean 1 and this standard deviation.
//     The draw depends only on JitterSeed uint64, the rank, and how many Compute steps
//     the rank has run, or the node's index. A job whose rank 0 is not on the network's
//     first GPU draws differently, so copies that share a network are not alike.
//   - Cut int, if above 1, is a number of consecutive ranks at which a logical
//     dimension ends, whether or not the Group of any call shows it.
//   - Traffic *Traffic, if not nil, takes the place of calls and steps: the job has
//     one empty script, and a rank finishes with the last flow from or to it.
//   - Graphs *Graphs, if not nil, takes the place of steps: the job has one empty
//     script, and a rank finishes with the last node of its graph.
//   - Skew float64, if not 0, is the load of the first member of each set of
//     SkewedGroup Group over the mean. The other members share the rest evenly.
//
// Rounds and loops cost no memory. The job runs as one without them would whose
// table held every round of the first script's calls, then every round of the
// calls that the second script adds, and so on.
type Job = program.Job

// Loop repeats some steps of a script. Loops nest up to four deep. Its fields,
// all int:
//
//   - First and End are the index of its first step, and of the one after its last.
//   - Times is the number of its turns.
//   - Rounds is how far each turn moves on the calls that its steps name, which
//     name them as the first turn does. A Wait may name a call of the round before
//     the first, by a negative number, and is left out for as long as it does.
type Loop = program.Loop

// Turns yields each step of one of a job's scripts, with the number of times that
// its loops run it. An Issue names its call by the index in Job.Calls, whatever the
// round. The job must be one that [New] accepts.
func Turns(job *Job, script int) iter.Seq2[Step, int] { return program.Turns(job, script) }

// Op is a communication operation. Its String method gives its name in nccl-tests.
type Op = program.Op

// The operations. Transfer is point to point; the others are collective.
const (
	AllReduce     Op = program.AllReduce
	AllGather     Op = program.AllGather
	ReduceScatter Op = program.ReduceScatter
	AllToAll      Op = program.AllToAll
	Broadcast     Op = program.Broadcast
	Transfer      Op = program.Transfer
)

// Group divides the ranks into sets of Size ranks that lie Stride apart. Rank r
// has the index r / Stride % Size in its set. Its fields are Stride, Size int.
// [Listed] makes a group of any ranks.
type Group = program.Group

// Call is one operation, run by every set of its Group whose ranks issue it.
// A collective of no bytes, or on a group of one, is done as it is issued and
// has no update delay. Its fields:
//
//   - Op Op, Bytes int64 and Group Group say what is done.
//   - UpdateDelay engine.Time lies between the end of a rank's flows and the call
//     being done.
//   - Interference float64 is the share of its running time that a Wait for it adds
//     to the script, as it has slowed the compute beside it. Of a Transfer, only the
//     sender pays it.
//   - Skew, Fanout int are for an all-to-all under [NCCL]. Skew is 1 if what members
//     receive follows the Skew of the [Job], and -1 if what they send does. A Fanout
//     makes it DeepEP's: Bytes are a rank's tokens, each for so many experts, and a
//     token crosses each link once.
//   - Queue int is the level of stream queues, 0 to 2, of a collective that NCCL
//     or SimAI's model of it runs. A classic algorithm waits in the level of its dimension.
//   - Cycle int is the number of a channel's releases from one zero-latency
//     release to the next.
//   - Tensor bool marks a tensor-parallel call, the only kind for which NVLS is
//     chosen automatically.
//   - Order Order overrides the Policy of the [System].
//   - From, To int are the indices in Group of a Transfer's two ends, and both
//     ends issue it. It waits in no queue. With no bytes it is done at the
//     receiver at the instant that the sender issues it, and the sender's script
//     must let at least 1 ns pass just before.
type Call = program.Call

// Order says how a call ranks among the calls that wait with it.
type Order = program.Order

// The orders.
const (
	DefaultOrder Order = program.DefaultOrder // as the scheduling policy says
	LIFO         Order = program.LIFO         // as if the policy were LIFO
	FIFO         Order = program.FIFO         // as if the policy were FIFO
	Highest      Order = program.Highest      // ahead of all others
)

// StepKind says what a Step does.
type StepKind = program.StepKind

// The kinds of step.
const (
	Compute StepKind = program.Compute // pass Duration, times the rank's slowdown and jitter
	Idle    StepKind = program.Idle    // pass Duration
	Issue   StepKind = program.Issue   // issue Call and go on
	Wait    StepKind = program.Wait    // wait until Call, issued earlier, is done
	Pace    StepKind = program.Pace    // go on until Duration has passed since the last Pace
)

// Step is one instruction of a script. A rank has finished when its script has
// ended and every call that it issued is done. Its fields:
//
//   - Kind StepKind says what it does.
//   - Call int32 is the number of a call, for Issue and Wait. In a [Job] of one
//     round, that is its index in Calls.
//   - Duration engine.Time is for Compute, Idle and Pace.
//   - Skewed bool makes a Compute step follow the Skew of the [Job].
type Step = program.Step
