package exec

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/weftsim/weft/collectives/internal/critical"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/timeline"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Party is consecutive ranks of one site and one script that are all about to run the same
// stretch of steps, in which they meet only each other. A Replayer can rehearse that, and
// move them over it.
type Party struct {
	shard *shard
	ranks []rank
	path  critical.Members
}

// Party returns so many ranks, if they belong to the site and sleep before the same step
// as one of them, which is awake. None may have a stream that is yet to start: its critical
// path would depend on how far the script has got by then.
func (s Site) Party(first int32, count int, awake int32) (_ Party, found bool) {
	ranks, next := s.ranks[first:][:count], &s.ranks[awake].script.next
	for i := range ranks {
		if r := &ranks[i]; r.shard != s.shard || r.script.blockedOn != notBlocked || !r.script.next.IsWith(next) || r.dispatcher.hasMoreToStart() {
			return Party{}, false
		}
	}
	return Party{s.shard, ranks, s.shard.options.Tracker.Members(first, count)}, true
}

// AppendState appends all of the ranks' state that a stretch's outcome depends on. It
// depends on the last Pace only if it paces.
func (p Party) AppendState(key []byte, paces bool) []byte {
	for i := range p.ranks {
		r, entry := &p.ranks[i], p.path.Entry(i)
		key = binary.AppendVarint(binary.AppendVarint(key, int64(r.script.clock-p.shard.now)), int64(entry.Progress))
		if paces {
			key = binary.AppendVarint(key, int64(r.script.clock-r.script.pacedAt))
		}
		var flags byte
		if r.timeline != nil {
			flags = 1
		}
		if usual := (program.Speed{Slowdown: 1, Load: 1}); r.script.speed == usual && (entry.Median == usual || p.path == nil) {
			key = append(key, flags)
			continue
		}
		key = append(key, flags|2)
		for _, factor := range [...]float64{r.script.speed.Slowdown, r.script.speed.Load, entry.Median.Slowdown, entry.Median.Load} {
			key = binary.LittleEndian.AppendUint64(key, math.Float64bits(factor))
		}
	}
	return key
}

// Outcome is what a stretch does to a party, in times from its first start. It never changes.
type Outcome struct {
	members []memberOutcome
	path    *critical.Gains
	done    []doneCall // for Options.OnDone
}

type memberOutcome struct {
	end, pacedAt, compute engine.Time
	hasPaced              bool
	priority              int
	started               []uint32 // by queue
	timeline              *timeline.Recorder
}

type doneCall struct {
	call int32
	took engine.Time
}

// End returns when a member's last step ends.
func (o *Outcome) End(member int) engine.Time { return o.members[member].end }

// Rehearse runs a schedule of the stretch's steps on a private network, from the party's
// state. It returns nil if that was interrupted or stopped.
func (p Party) Rehearse(ctx context.Context, network netmodel.Network, s *schedule.Schedule, newReplayer func(context.Context, Site) Replayer) *Outcome {
	o, offsets := &Outcome{}, make([]engine.Time, len(p.ranks))
	for i := range p.ranks {
		offsets[i] = p.ranks[i].script.clock - p.shard.now
	}
	tracker, gains := p.path.Rehearsal(s, offsets)
	options := Options{StopAt: p.shard.options.StopAt, Tracker: tracker, NewReplayer: newReplayer}
	if p.shard.options.OnDone != nil {
		options.OnDone = func(call int32, took engine.Time) { o.done = append(o.done, doneCall{call, took}) }
	}
	e := New(network, s, options)
	for i := range e.ranks {
		r, played := &e.ranks[i], &p.ranks[i]
		r.script.clock, r.script.speed, r.script.pacedAt = offsets[i], played.script.speed, played.script.pacedAt-p.shard.now
		if played.timeline != nil {
			r.timeline = timeline.NewExcerpt(s.TransferQueue(), offsets[i])
		}
	}
	if e.Run(ctx, nil) != nil {
		return nil
	}
	hasPaced := false
	for _, step := range s.Job.Scripts[0] {
		hasPaced = hasPaced || step.Kind == program.Pace
	}
	for i := range e.ranks {
		r := &e.ranks[i]
		m := memberOutcome{r.script.clock, r.script.pacedAt, r.script.totals.Compute, hasPaced, r.script.priority, nil, r.timeline}
		for _, q := range r.dispatcher.queues {
			m.started = append(m.started, q.started)
		}
		o.members = append(o.members, m)
	}
	o.path = gains()
	return o
}

// CanTake reports whether an outcome of the party's state holds for its critical path too.
func (p Party) CanTake(o *Outcome) bool { return p.path.CanTake(o.path) }

// Take moves the party to the step after a stretch. The ranks that sleep go on from there
// as they wake.
func (p Party) Take(o *Outcome, next *program.Cursor) {
	now := p.shard.now
	for i := range p.ranks {
		r, m := &p.ranks[i], &o.members[i]
		s := &r.script
		s.next, s.clock, s.priority, s.totals.Compute = *next, now+m.end, s.priority+m.priority, s.totals.Compute+m.compute
		if m.hasPaced {
			s.pacedAt = now + m.pacedAt
		}
		for queue, started := range m.started {
			r.dispatcher.queues[queue].started += started
		}
		r.timeline.Append(m.timeline, now)
	}
	p.path.Take(o.path, now)
	for _, d := range o.done {
		p.shard.options.OnDone(d.call, d.took)
	}
}
