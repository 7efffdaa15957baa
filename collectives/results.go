package collectives

import (
	"github.com/weftsim/weft/collectives/internal/exec"
	"github.com/weftsim/weft/collectives/internal/preflight"
	"github.com/weftsim/weft/collectives/internal/timeline"
)

// RankTotals sums up one rank, in the fields Finish and Compute, both engine.Time.
// In a run that was cut short, Finish is engine.Never and Compute includes the
// step under way.
type RankTotals = exec.RankTotals

// Timeline is the history of one rank. Times not reached are engine.Never. Its
// fields:
//
//   - Rank int is the rank, and Finish engine.Time when it finished.
//   - StepEnds []engine.Time holds the end of each step that the rank's script
//     runs. A step begins when the one before it ends.
//   - Calls map[int32]CallTimes holds the calls issued, by their numbers in the
//     [Job].
//   - Busy [][]Span holds, for each stream queue, the periods in which it ran
//     something.
type Timeline = timeline.Timeline

// History is what a [Timeline] holds, in sequences that are unpacked as they are
// read, as often as needed. Its fields:
//
//   - Rank int is the rank, and Finish engine.Time when it finished.
//   - Steps iter.Seq[*StepTimes] yields every step that the rank's script runs,
//     reached or not. Each is valid until the next.
//   - Busy []iter.Seq[Span] holds, for each stream queue, the periods in which it
//     ran something.
type History = timeline.History

// StepTimes is one run of a step. Times not reached are engine.Never. Its fields:
//
//   - Step, embedded, is the step, whose Call has the number of this turn.
//   - Index int is its index in its script.
//   - Span, embedded, is when it ran.
//   - Times CallTimes is the history of an Issue step's call.
type StepTimes = timeline.StepTimes

// CallTimes is the history of one call on one rank. Its fields:
//
//   - Issued, Started, Done engine.Time: a call starts when its queue admits it,
//     and is done after its update delay.
//   - Algorithm string is the one used, or empty for a call that cost nothing.
type CallTimes = timeline.CallTimes

// Span is the half-open period from its field Start to its field End, both
// engine.Time.
type Span = timeline.Span

// Volume is an amount of traffic. Its fields, all float64:
//
//   - Flows and Bytes are the whole.
//   - ServerFlows and ServerBytes are the part of the groups that lie within a
//     server, which is all that replay can spare.
type Volume = preflight.Volume

// Peak is what decides a run's memory. Its fields, all float64 and for all ranks
// together:
//
//   - Flows are in flight at once.
//   - Streams, a rank's part in a chunk, run or wait at once.
//   - Blocks are the thread blocks of those that run.
//   - Phases, one algorithm on one chunk, are kept for the whole run.
type Peak = preflight.Peak
