package exec

import (
	"slices"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/program"
)

// streamMap holds the waiting and running streams of one shard. Only that
// shard writes to it, and anyone may read it without a lock.
type streamMap = xsync.MapOf[streamKey, *stream]

type streamKey struct {
	rank  int32
	phase uint32
}

func newStreamMap(size int) *streamMap {
	hash := func(key streamKey, seed uint64) uint64 {
		return match.Mix(match.Mix(uint64(key.rank)<<32 ^ uint64(key.phase) ^ seed))
	}
	return xsync.NewMapOfWithHasher[streamKey, *stream](hash, xsync.WithPresize(size), xsync.WithGrowOnly())
}

// registry finds one rank's streams by phase. A cache spares most look-ups in the
// shard's map; it has room for a running stream in each of a few dimensions. A
// transfer, of which a pipeline has millions, enters the map only as it leaves the cache.
// Until then, observers find it in shown.
type registry struct {
	phases   [4]uint32 // 0 in an empty place
	streams  [4]*stream
	unmapped [4]bool
	hits     int64
	oldest   uint8
	caches   bool // false in reference mode
	rank     int32
	all      *streamMap
	shown    [4]atomic.Pointer[stream]
}

func (g *registry) add(s *stream) {
	if g.caches && s.phase.Spec.Op == program.Transfer {
		if i := slices.Index(g.phases[:], 0); i >= 0 {
			g.phases[i], g.streams[i], g.unmapped[i] = s.id, s, true
			return
		}
	}
	g.all.Store(streamKey{g.rank, s.id}, s)
}

// show lets observers read a stream's start, its blocks' sizes and whether it is replayed,
// none of which changes again. It takes one atomic store, wherever the stream is.
func (g *registry) show(s *stream) {
	if i := slices.Index(g.streams[:], s); i >= 0 && g.unmapped[i] {
		g.shown[i].Store(s)
	} else {
		s.isShown.Store(true)
	}
}

// peek is find for an observer, on any goroutine. It also reports whether the stream is shown.
func (g *registry) peek(phase uint32) (s *stream, isShown bool) {
	for i := range g.shown {
		if s := g.shown[i].Load(); s != nil && s.id == phase {
			return s, true
		}
	}
	s, found := g.all.Load(streamKey{g.rank, phase})
	return s, found && s.isShown.Load()
}

// find returns the waiting or running stream of a phase, or nil.
func (g *registry) find(phase uint32) *stream {
	for i, cached := range &g.phases {
		if cached == phase {
			g.hits++
			return g.streams[i]
		}
	}
	return g.load(phase)
}

// newest returns the stream that was cached last, or nil.
func (g *registry) newest() *stream { return g.streams[int(g.oldest-1)%len(g.streams)] }

// load goes to the map, and caches what it finds in place of the oldest.
func (g *registry) load(phase uint32) *stream {
	s, found := g.all.Load(streamKey{g.rank, phase})
	if found && g.caches {
		i := int(g.oldest) % len(g.phases)
		if g.unmapped[i] {
			g.streams[i].isShown.Store(g.shown[i].Load() != nil)
			g.all.Store(streamKey{g.rank, g.phases[i]}, g.streams[i])
			g.shown[i].Store(nil)
		}
		g.phases[i], g.streams[i], g.unmapped[i] = phase, s, false
		g.oldest++
	}
	return s
}

func (g *registry) remove(phase uint32) {
	i := slices.Index(g.phases[:], phase)
	if i < 0 || !g.unmapped[i] {
		g.all.Delete(streamKey{g.rank, phase})
	} else {
		g.shown[i].Store(nil)
	}
	if i >= 0 {
		g.phases[i], g.streams[i], g.unmapped[i] = 0, nil, false
	}
}
