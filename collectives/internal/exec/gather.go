package exec

import (
	"iter"
	"math/bits"
	"sync/atomic"

	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/tag"
)

const (
	leastGathered = 3
	// sparsestGather is how many nodes a gather may span for each receive, before
	// its bits would take more room than entries in the table.
	sparsestGather = 256
)

// gather holds a stage's receives that differ only in their sender, as one bit
// each. In the shard's table, those of an all-to-all would take 70 bytes a flow.
type gather struct {
	block   *block
	tag     uint64
	bytes   int64 // of each
	first   int32 // the node of the first bit
	missing int
	senders []uint64
	// last is the highest sender that is missing, for observers. Senders tend to
	// arrive lowest first, so it seldom changes.
	last atomic.Int32
}

// newGather returns an empty gather for the receives that are like the first, or
// nil if it would not pay.
func (b *block) newGather(receives []plan.Flow) *gather {
	s := b.stream
	if len(receives) < leastGathered || s.gather != nil || b.Node != s.rank.gpu || s.rank.shard.options.Reference {
		return nil
	}
	like := receives[0]
	first, last := like.Peer, like.Peer
	for _, flow := range receives {
		first, last = min(first, flow.Peer), max(last, flow.Peer)
	}
	if int(last-first) > sparsestGather*len(receives) {
		return nil
	}
	return &gather{
		block: b, tag: tag.Make(s.id, like.Channel, like.Step), bytes: like.Bytes,
		first: first, senders: make([]uint64, (last-first)/64+1),
	}
}

// post reports whether it could keep a receive out of the table. It cannot if the
// table holds the message already.
func (g *gather) post(key match.Key, bytes int64) bool {
	if g == nil || key.Tag != g.tag || bytes != g.bytes {
		return false
	}
	s := g.block.stream
	r := s.rank
	if r.earlyMessages > 0 && r.shard.receives.Has(key) {
		return false
	}
	if g.missing++; g.missing == 1 {
		s.gather = g
		r.gathers++
	}
	bit := key.From - g.first
	g.senders[bit/64] |= 1 << (bit % 64)
	r.shard.gatheredReceives++
	return true
}

// deliverGathered returns the block whose gather waits for a message, or nil.
func (r *rank) deliverGathered(key match.Key) *block {
	s := r.streams.find(tag.Phase(key.Tag))
	if s == nil || s.gather == nil || s.gather.tag != key.Tag || !s.gather.awaits(key.From) {
		return nil
	}
	g := s.gather
	bit := key.From - g.first
	g.senders[bit/64] &^= 1 << (bit % 64)
	if g.missing--; g.missing == 0 {
		s.gather = nil
		s.shownGather.Store(nil)
		r.gathers--
	} else if key.From == g.last.Load() {
		g.showLast(int(bit / 64))
	}
	return g.block
}

// showLast searches down from a word of the senders.
func (g *gather) showLast(word int) {
	for g.senders[word] == 0 {
		word--
	}
	g.last.Store(g.first + int32(64*word+bits.Len64(g.senders[word])-1))
}

func (g *gather) awaits(node int32) bool {
	bit := uint(node - g.first)
	return bit/64 < uint(len(g.senders)) && g.senders[bit/64]&(1<<(bit%64)) != 0
}

// posted yields the receives that are not complete.
func (g *gather) posted() iter.Seq[missingFlow] {
	return func(yield func(missingFlow) bool) {
		for node := g.first; int(node-g.first) < 64*len(g.senders); node++ {
			if g.awaits(node) && !yield(missingFlow{match.Key{From: node, To: g.block.Node, Tag: g.tag}, g.bytes}) {
				return
			}
		}
	}
}
