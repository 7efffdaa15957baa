package exec

import (
	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/tag"
)

// An inline receive stays in its block, out of the shard's table. Most blocks wait
// for one message at a time, and its delivery has to touch the block anyway, while the
// table costs an allocation, two locks and, on a large fabric, several cache misses.

// blockOf returns the one block that may keep a tag's receive inline.
func (s *stream) blockOf(messageTag uint64) *block {
	if channel := tag.Channel(messageTag); channel < len(s.blocks) {
		return &s.blocks[channel]
	}
	return &s.blocks[0]
}

// postInline reports whether it could keep a receive out of the table. It cannot
// if the table holds the message already.
func (b *block) postInline(key match.Key, bytes int64) bool {
	r := b.stream.rank
	if !r.shard.inlines || b.inline.key.Tag != 0 || b.Node != r.gpu || b.stream.blockOf(key.Tag) != b || r.earlyMessages > 0 && r.shard.receives.Has(key) {
		return false
	}
	b.inline = missingFlow{key, bytes}
	r.shard.inlineReceives++
	return true
}

// deliverInline returns the block whose inline receive a message is, or nil.
func (r *rank) deliverInline(key match.Key) *block {
	s := r.streams.find(tag.Phase(key.Tag))
	if s == nil || len(s.blocks) == 0 {
		return nil
	}
	b := s.blockOf(key.Tag)
	if b.inline.key != key {
		return nil
	}
	if b.inline.key.Tag = 0; b.outstanding > 1 {
		hide(b, shownInline)
	}
	return b
}
