package collectives

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// A collective within one server is replayed when the first of its ranks to
// start can show, from the scripts of that server's ranks alone, when each of
// the others will start and that nothing else will use their links before its
// last ACK. The outcome comes from a rehearsal of the same collective, with the
// same offsets, on a copy of those links in the same state.
//
// The decision never depends on what is cached, so it is the same for any
// number of workers. Recording a live run instead would save nothing on the
// first collective, which all servers begin at once.

// plannedReplay is the end of a stream that the rank has yet to start.
type plannedReplay struct {
	phase  uint32
	finish engine.Time
}

// replayScratch holds the members of the collective under consideration.
type replayScratch struct {
	ranks    []int32
	arrivals []arrival
	key      []byte
}

// replays reports whether a stream that is starting needs no executor.
func (r *rank) replays(s *stream) bool {
	if r.shard.runtime.outcomes == nil {
		return false
	}
	if r.planned.phase != s.id && !r.planReplay(s) {
		return false
	}
	r.shard.site.WakeAt(r.planned.finish, r.id, makeTag(s.id, replayLane, 0))
	return true
}

func (r *rank) planReplay(s *stream) bool {
	shard, p := r.shard, s.phase
	runtime := shard.runtime
	site, canReplay := shard.site.(netmodel.Replayer)
	first, perServer := p.group.first(r.id), runtime.layout.RanksPerServer
	if !canReplay || first/perServer != (first+(p.group.Size-1)*p.group.Stride)/perServer || !runtime.schedule.isWholeCollective(s.id) {
		return false
	}
	scratch := &shard.replay
	scratch.ranks = scratch.ranks[:0]
	for member := range p.group.Size {
		scratch.ranks = append(scratch.ranks, int32(first+member*p.group.Stride))
	}
	found := isolation{stream: s, members: scratch.ranks, sendLatency: site.SendLatency()}.outcome(site)
	if found == nil {
		if p.group.index(r.id) == 0 {
			shard.status.Declined++
		}
		return false
	}
	site.Replay(scratch.ranks, found.recording)
	for member, id := range scratch.ranks {
		runtime.ranks[id].planned = plannedReplay{s.id, shard.now + found.finishes[member]}
	}
	shard.status.Replayed++
	shard.status.ReplayedFlows += found.recording.Flows()
	return true
}

// isWholeCollective reports whether a phase is all there is to its call.
func (s *schedule) isWholeCollective(id uint32) bool {
	p := &s.phases[id]
	chunks := s.calls[p.call].chunks
	return len(chunks) == 1 && chunks[0] == id && p.next == 0 && p.queue != s.transferQueue()
}

// outcome is what a rehearsal found. It is written once and then shared.
type outcome struct {
	once      sync.Once
	recording *netmodel.Recording // nil if there can be no replay
	finishes  []engine.Time       // by member
}

type outcomeKey struct {
	shape shape
	state string // the members' offsets and links
}

// outcomeCache is shared by all shards. It forgets everything when it is full,
// so that memory does not grow with the length of a job.
type outcomeCache struct {
	outcomes *xsync.MapOf[outcomeKey, *outcome]
	bytes    atomic.Int64
}

const (
	maxCachedBytes = 32 << 20
	outcomeBytes   = 256 // of an entry without its recording, roughly
)

func newOutcomeCache() *outcomeCache {
	return &outcomeCache{outcomes: xsync.NewMapOf[outcomeKey, *outcome]()}
}

// rehearsed returns the outcome of a phase whose members and arrivals are in the
// shard's scratch, along with the description of their links.
func (s *shard) rehearsed(site netmodel.Replayer, p *phase) *outcome {
	scratch, cache := &s.replay, s.runtime.outcomes
	for _, a := range scratch.arrivals {
		scratch.key = binary.AppendVarint(scratch.key, int64(a.at-s.now))
	}
	key := outcomeKey{p.shape, string(scratch.key)}
	o, _ := cache.outcomes.LoadOrCompute(key, func() *outcome { return &outcome{} })
	o.once.Do(func() {
		o.recording = site.Rehearse(scratch.ranks, func(stage netmodel.Network) bool {
			o.finishes = s.rehearse(stage, *p)
			return o.finishes != nil
		})
		cache.account(key, o)
	})
	return o
}

// account keeps the newest outcome even if it fills the cache alone, because
// the other servers are about to ask for it.
func (c *outcomeCache) account(key outcomeKey, o *outcome) {
	bytes := int64(outcomeBytes + len(key.state))
	if o.recording != nil {
		bytes += o.recording.MemoryBytes()
	}
	if c.bytes.Add(bytes) > maxCachedBytes {
		c.outcomes.Clear()
		c.outcomes.Store(key, o)
		c.bytes.Store(bytes)
	}
}

// rehearse runs one phase as a job of its own, and returns when each member
// finished, or nil if the run was interrupted. What lasts beyond the stop time
// is of no use wherever it starts, so the rehearsal has the same one.
func (s *shard) rehearse(stage netmodel.Network, p phase) []engine.Time {
	p.group, p.call = Group{Stride: 1, Size: p.group.Size}, 0
	job := Job{Ranks: p.group.Size, Calls: []Call{{Op: Op(p.spec.Op), Bytes: p.spec.Bytes, Group: p.group}}}
	for _, a := range s.replay.arrivals {
		job.Scripts = append(job.Scripts, []Step{{Kind: Idle, Duration: a.at - s.now}, {Kind: Issue}})
	}
	r := newRuntime(stage, job, Options{StopAt: s.runtime.options.StopAt})
	schedule := *s.runtime.schedule
	schedule.phases, schedule.calls = []phase{{}, p}, []scheduledCall{{chunks: []uint32{1}}}
	r.schedule = &schedule
	r.makeRanks()
	if r.Run(s.runtime.ctx, nil) != nil {
		return nil
	}
	finishes := make([]engine.Time, len(r.ranks))
	for member := range r.ranks {
		finishes[member] = r.ranks[member].totals.Finish
	}
	return finishes
}
