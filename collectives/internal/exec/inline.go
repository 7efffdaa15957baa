package exec

import (
	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/tag"
)

// inlineReceive is a posted receive that stays in its stream, out of the shard's
// table.
//
// In lockstep one shard holds every rank, and its table outgrows the processor's
// caches. Most plans wait for one message at a time, and the delivery has to
// touch that message's stream anyway.
type inlineReceive struct {
	block *block // nil if there is none
	missingFlow
}

// postInline reports whether it could keep a receive out of the table. It cannot
// if the table may hold the message already.
func (b *block) postInline(key match.Key, bytes int64) bool {
	s := b.stream
	r := s.rank
	if !r.shard.inlines || s.inline.block != nil || r.earlyMessages > 0 || b.Node != r.gpu {
		return false
	}
	s.inline = inlineReceive{b, missingFlow{key, bytes}}
	r.shard.inlineReceives++
	return true
}

// deliverInline returns the block whose inline receive a message is, or nil.
func (s *shard) deliverInline(key match.Key) *block {
	r := s.rankOn(key.To)
	if r == nil {
		return nil
	}
	receiver := r.streams.find(tag.Phase(key.Tag))
	if receiver == nil || receiver.inline.key != key {
		return nil
	}
	b := receiver.inline.block
	receiver.inline = inlineReceive{}
	return b
}
