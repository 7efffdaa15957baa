// Package tag lays out the tags of messages and wakes.
//
// A tag holds a phase, a channel and a step, so tags order a rank's
// simultaneous events by collective, channel and step. In a wake, the index of a
// thread block takes the channel's place. Steps wrap, long after they have been
// matched.
package tag

const (
	stepBits    = 24
	channelBits = 14
)

// MaxPhases bounds the phases that tags can tell apart.
const MaxPhases = 1 << (64 - stepBits - channelBits)

// The wakes that belong to no phase. Their phase is 0.
const (
	Script   uint64 = iota // the script goes on
	Deadlock               // nothing else can happen
	FirstBus               // this and the next few are the events of a shared bus
)

// The channels of wakes that end no hop. No plan reaches them: see plan.MaxBlocks.
const (
	ReplayChannel    = 1<<channelBits - 1 - iota // a replayed stream ends
	ReductionChannel                             // a classic hop's data has arrived, and is to be reduced
)

// firstFlow is the tag of the first of a job's single flows. Theirs have phase 0 too.
const firstFlow = 1 << 32

// OfFlow returns the tag of a single flow's message, and of what starts it.
func OfFlow(flow int32) uint64 { return firstFlow + uint64(flow) }

// IsFlow reports whether a tag is that of a single flow.
func IsFlow(tag uint64) bool { return tag/firstFlow == 1 }

// Flow undoes OfFlow.
func Flow(tag uint64) int32 { return int32(tag - firstFlow) }

// Make returns the tag of a step.
func Make(phase uint32, channel, step int) uint64 {
	return uint64(phase)<<(stepBits+channelBits) | uint64(channel)<<stepBits | uint64(step)%(1<<stepBits)
}

// Phase returns a tag's phase.
func Phase(tag uint64) uint32 { return uint32(tag >> (stepBits + channelBits)) }

// Channel returns a tag's channel.
func Channel(tag uint64) int { return int(tag >> stepBits % (1 << channelBits)) }

// Step returns a tag's step.
func Step(tag uint64) int { return int(tag % (1 << stepBits)) }
