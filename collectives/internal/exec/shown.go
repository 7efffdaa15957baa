package exec

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/weftsim/weft/engine"
)

// A block shows observers where it is by one atomic store for each stage, and the sender of
// its inline receive by another only when that changes. So the receives that stay out of the
// table can go on doing so. A store as the data arrives would double the cost, so a stage's
// last receive is shown until the hop after it has ended.
//
// Observers may read a shown block's node, channel and number of stages. They must not call
// its plan, which may keep state and ask the network.

// The flags of block.shown. Above them are the stages handed over, in as many bits as
// they can need, and then the time from the stream's start to the last of those.
const (
	shownWaiting = 1 << iota // for a receive
	shownInline              // one of which is from shownSender
	shownSignals             // and not data
	shownFlags   = iota      // how many there are
)

func timeShift(b *block) int { return shownFlags + bits.Len(uint(b.Stages)) }

// showStage follows the posting of a stage's receives.
func showStage(b *block, signals bool) {
	s, shift := b.stream, timeShift(b)
	word := min(uint64(s.rank.shard.now-s.started), math.MaxUint64>>shift)<<shift | uint64(b.handed)<<shownFlags
	switch {
	case b.outstanding == 0:
	case signals: // which take turns with data, so that the sender would change every time
		word |= shownWaiting | shownSignals
	case b.inline.key.Tag == 0:
		word |= shownWaiting
	default:
		if word |= shownWaiting | shownInline; b.shownSender.Load() != b.inline.key.From {
			b.shownSender.Store(b.inline.key.From)
		}
	}
	b.shown.Store(word)
}

// hide takes a flag back before the next stage.
func hide(b *block, flag uint64) {
	if word := b.shown.Load(); word&flag != 0 {
		b.shown.Store(word &^ flag)
	}
}

// blockSight is what an observer saw of a block of a shown stream.
type blockSight struct {
	block  *block
	handed int
	since  engine.Time // when it handed over the last stage
	flags  uint64
	sender int32
}

func sightOf(b *block) blockSight {
	word, shift := b.shown.Load(), timeShift(b)
	return blockSight{b, int(word & (1<<shift - 1) >> shownFlags), b.stream.started + engine.Time(word>>shift), word & (1<<shownFlags - 1), b.shownSender.Load()}
}

func (s blockSight) waits() bool { return s.flags&shownWaiting != 0 }

// unlistedSenders returns those that a waiting block misses, and the table does not know of.
// Of a gather it has one, and then others may be missing too.
func (s blockSight) unlistedSenders() (senders []int32, isPartial bool) {
	if s.flags&shownInline != 0 {
		senders = append(senders, s.sender)
	}
	if g := s.block.stream.shownGather.Load(); g != nil && g.block == s.block {
		return append(senders, g.last.Load()), true
	}
	return senders, false
}

// place is where a block is in its plan. Its step counts from 0, and is steps at the end.
type place struct{ step, steps, channel int }

func (s blockSight) place() place {
	p := place{s.handed, s.block.Stages, s.block.Channel}
	if s.waits() {
		p.step--
	}
	return p
}

func (p place) String() string {
	return fmt.Sprintf("at step %d of %d on channel %d", p.step, p.steps, p.channel)
}
