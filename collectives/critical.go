package collectives

import "github.com/weftsim/weft/collectives/internal/critical"

// Accounts divides a job's calls into the kinds whose times are summed. It knows a
// call by its index in the job's Calls, whatever the round. Its fields:
//
//   - Count int is their number, at least 1. Keep it to a few dozen, as each set
//     copies a time for each account in every call.
//   - Of func(call int32) int returns a call's account, below Count. It is called
//     by several goroutines at once.
//   - OnWait func(call int32, waited engine.Time), if not nil, hears what rank 0's
//     waits were for. While the awaited call is in a queue, that is the call that
//     runs there.
type Accounts = critical.Accounts

// CriticalPath divides the time until the last rank finished by what held that
// rank up, and what held that up in turn. Its times, which add up to the finish:
//
//   - Compute engine.Time is the Compute and Idle steps of one script, as far as
//     its median rank takes as long.
//   - Straggler engine.Time is compute beyond the median rank's of the same script.
//   - Bubble engine.Time is the further compute of the scripts that the path
//     crosses by transfers.
//   - Communication []engine.Time holds, by account, the streams and update delays
//     that no compute hid.
//
// SlowestRank int computed longest beyond its script's median, or is -1 if none did.
type CriticalPath = critical.Path

// Timing sums up the finished calls of one account, without their time in queues
// and their update delays. Its fields:
//
//   - Algorithm string is the one used.
//   - Slowest, with the fields Calls int and Time engine.Time, is of the set that
//     took longest for a call. A call runs from its last member's start, or that of
//     a broadcast's or transfer's source, to its last member's end.
//   - SlowestRank int is that set's lowest rank, or a transfer's receiver.
//   - Rank0 has the same fields as Slowest, from rank 0's own start to its own end.
//     Transfers are those that it received, timed as in Slowest.
type Timing = critical.Timing

// CriticalPath may be called after a complete Run with Options.Accounts.
func (r *Runtime) CriticalPath() CriticalPath { return r.tracker.Path() }

// Timings returns the timing of each of Options.Accounts, after Run.
func (r *Runtime) Timings() []Timing { return r.tracker.Timings() }
