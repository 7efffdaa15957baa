package collectives

// A tag holds a phase, a channel and a step, so tags order a rank's
// simultaneous events by collective, channel and step. In a wake, a lane takes
// the channel's place. Steps wrap, long after they have been matched.
const (
	stepBits    = 24
	channelBits = 14
	maxPhases   = 1 << (64 - stepBits - channelBits)
)

// The wakes that belong to no phase.
const (
	scriptTag   uint64 = iota // the script goes on
	deadlockTag               // nothing else can happen; see breakDeadlock
	firstBusTag               // this and the rest are the events of a sharedBus
)

// The lanes of wakes that end no hop.
const (
	replayLane    = 1<<channelBits - 1 - iota // a replayed stream ends
	reductionLane                             // a classic hop's data has arrived, and is to be reduced
)

func makeTag(phase uint32, channel, step int) uint64 {
	return uint64(phase)<<(stepBits+channelBits) | uint64(channel)<<stepBits | uint64(step)%(1<<stepBits)
}

func phaseOf(tag uint64) uint32 { return uint32(tag >> (stepBits + channelBits)) }
func channelOf(tag uint64) int  { return int(tag >> stepBits % (1 << channelBits)) }
func stepOf(tag uint64) int     { return int(tag % (1 << stepBits)) }
