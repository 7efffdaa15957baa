// Package collectives runs the ranks of a job on a network: it turns each call
// into point-to-point flows, schedules calls in each rank's stream queues, and
// matches sends to receives.
//
// All state that changes belongs to one site of the network. A rank learns of
// other ranks only through messages, so the sites can run in parallel.
//
// [New] gives a job a network to itself, and [Shared] runs several on one.
//
// # Terms
//
// Chunk, phase, stream and queue level are ASTRA-sim's words: a call is cut into
// chunks, a chunk goes through phases, and a stream is one rank's part in one
// phase. Channel and thread block are NCCL's: a stream runs as thread blocks,
// side by side, each on a channel. The rest are Weft's own:
//
//   - A set is the ranks of a [Group] that communicate with each other.
//   - A stage is one step of a thread block: some sends and some receives.
//   - A hop is the delay inside a rank before a stage. SimAI's NCCL model calls
//     its hops releases.
//   - A signal orders two ranks without a flow: a transfer of no bytes, a meeting
//     of NCCL's ranks, or a trigger of a traffic matrix.
//   - A claim is data that came for a stream that its receiver has not started.
//     It can start that stream out of turn, which keeps ranks that disagree about
//     the order of a queue from waiting for each other.
//   - A shard is the ranks of one site, with their table of receives.
//   - Replay applies the outcome of a rehearsal, a run of one collective on a
//     private copy of its server, in place of simulating the collective again.
package collectives
