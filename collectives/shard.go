package collectives

import (
	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// shard is the client of one site, and owns the ranks there. Only that site's
// LP writes to its maps, so their locks are never contended.
type shard struct {
	runtime  *Runtime
	site     netmodel.Site
	now      engine.Time // of the last callback
	inline   bool        // a receive may stay in its stream
	receives match.Table[*lane]
	streams  *xsync.MapOf[streamKey, *stream] // waiting and running
	stage    plan.Stage                       // scratch
	lanes    []plan.ThreadBlock               // scratch
	replay   replayScratch

	finishedRanks int
	status        Status
	fastPaths     fastPaths
}

// fastPaths counts how often each fast path was taken, so that tests can tell.
type fastPaths struct{ InlineReceives, StreamCacheHits, QueueSearches int64 }

type streamKey struct {
	rank  int32
	phase uint32
}

func hashStream(key streamKey, seed uint64) uint64 {
	return match.Mix(match.Mix(uint64(key.rank)<<32 ^ uint64(key.phase) ^ seed))
}

func newShard(r *Runtime, site int) *shard {
	ranks := min(r.layout.RanksPerServer, r.job.Ranks)
	s := &shard{
		runtime:  r,
		inline:   r.options.Lockstep && !r.options.Reference,
		receives: match.New[*lane](8 * ranks),
		streams:  xsync.NewMapOfWithHasher[streamKey, *stream](hashStream, xsync.WithPresize(2*ranks), xsync.WithGrowOnly()),
	}
	s.site = r.network.Attach(site, s)
	return s
}

// Wake implements netmodel.Client.
func (s *shard) Wake(node int32, tag uint64) {
	s.now = s.site.Now()
	r := &s.runtime.ranks[node]
	switch {
	case tag == scriptTag:
		r.resume()
	case tag == deadlockTag:
		r.startOldest()
	case phaseOf(tag) == 0:
		r.bus.handle(tag)
	case channelOf(tag) == replayLane:
		r.leave(r.stream(phaseOf(tag)))
	case channelOf(tag) == reductionLane:
		r.stream(phaseOf(tag)).lanes[0].reduce(stepOf(tag))
	default:
		r.stream(phaseOf(tag)).lanes[channelOf(tag)].endHop()
	}
}

// Sent implements netmodel.Client. Nothing waits for an NVSwitch's sends.
func (s *shard) Sent(node int32, tag uint64) {
	s.now = s.site.Now()
	if int(node) < len(s.runtime.ranks) {
		s.runtime.ranks[node].stream(phaseOf(tag)).sent(tag)
	}
}

// Delivered implements netmodel.Client.
func (s *shard) Delivered(m netmodel.Message) {
	s.now = s.site.Now()
	key := match.Key{From: m.From, To: m.To, Tag: m.Tag}
	waiter := s.deliverSole(key)
	if waiter == nil {
		waiter, _ = s.receives.Deliver(key, m.Bytes)
	}
	if waiter != nil {
		s.status.PendingReceives--
		waiter.received()
	} else if int(m.To) < len(s.runtime.ranks) {
		r := &s.runtime.ranks[m.To]
		r.earlyMessages++
		r.claim(phaseOf(m.Tag), m.Note)
	}
}
