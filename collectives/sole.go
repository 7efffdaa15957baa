package collectives

import "github.com/weftsim/weft/collectives/internal/match"

// In lockstep one shard holds every rank, and its table of receives outgrows the
// processor's caches. Most plans wait for one message at a time, so such a
// receive stays in its stream, which the delivery has to touch anyway.

// soleReceive is a posted receive that is not in the shard's table.
type soleReceive struct {
	lane *lane // nil if there is none
	missingFlow
}

// postSole reports whether it could keep a receive out of the table. It cannot
// if the table may hold the message already.
func (l *lane) postSole(key match.Key, bytes int64) bool {
	s := l.stream
	if !s.rank.shard.inline || s.sole.lane != nil || s.rank.earlyMessages > 0 || l.Node != s.rank.id {
		return false
	}
	s.sole = soleReceive{l, missingFlow{key, bytes}}
	s.rank.shard.fastPaths.InlineReceives++
	return true
}

// deliverSole returns the lane whose sole receive a message is, or nil.
func (s *shard) deliverSole(key match.Key) *lane {
	if !s.inline || int(key.To) >= len(s.runtime.ranks) {
		return nil
	}
	receiver := s.runtime.ranks[key.To].stream(phaseOf(key.Tag))
	if receiver == nil || receiver.sole.key != key {
		return nil
	}
	l := receiver.sole.lane
	receiver.sole = soleReceive{}
	return l
}
