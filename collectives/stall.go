package collectives

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives/internal/match"
)

// A stall report describes this many ranks, calls of each, and receives of each call.
const (
	stalledRanksShown = 128
	callsShown        = 3
	receivesShown     = 3
)

// missingFlow is a posted receive that is not complete.
type missingFlow struct {
	key   match.Key
	bytes int64
}

// stallError says what each unfinished rank waits for.
func (r *Runtime) stallError() error {
	missing := map[*stream][]missingFlow{}
	for _, s := range r.shards {
		s.receives.Posted(func(key match.Key, bytes int64, l *lane) {
			missing[l.stream] = append(missing[l.stream], missingFlow{key, bytes})
		})
	}
	var lines []string
	stalled := 0
	for id := range r.ranks {
		if rank := &r.ranks[id]; rank.blockedOn != notBlocked {
			if stalled++; stalled <= stalledRanksShown {
				lines = append(lines, rank.describeWait(missing))
			}
		}
	}
	if stalled > stalledRanksShown {
		lines = append(lines, fmt.Sprintf("  and %d more ranks", stalled-stalledRanksShown))
	}
	head := fmt.Sprintf("the run stalled at %d ns: no event is left, and %d of %d ranks are waiting", r.lastCallback(), stalled, len(r.ranks))
	if drops := r.network.Counters().Drops; drops > 0 {
		head += fmt.Sprintf(" (%d packets were dropped)", drops)
	}
	return errors.New(head + "\n" + strings.Join(lines, "\n"))
}

func (r *rank) describeWait(missing map[*stream][]missingFlow) string {
	var running []*stream
	for i := range r.queues {
		running = append(running, r.queues[i].running...)
	}
	var parts []string
	for _, s := range running[:min(len(running), callsShown)] {
		parts = append(parts, fmt.Sprintf("in %s for %s", r.shard.runtime.options.CallName(s.phase.call), s.describeWait(missing[s])))
	}
	if len(running) > callsShown {
		parts = append(parts, fmt.Sprintf("in %d more calls", len(running)-callsShown))
	}
	return fmt.Sprintf("  rank %d waits %s", r.id, strings.Join(parts, "; and "))
}

func (s *stream) describeWait(missing []missingFlow) string {
	if s.sole.lane != nil {
		missing = append(missing, s.sole.missingFlow)
	}
	slices.SortFunc(missing, func(a, b missingFlow) int {
		return cmp.Or(cmp.Compare(a.key.Tag, b.key.Tag), cmp.Compare(a.key.From, b.key.From), cmp.Compare(a.key.To, b.key.To))
	})
	var parts []string
	for _, flow := range missing[:min(len(missing), receivesShown)] {
		parts = append(parts, fmt.Sprintf("%d bytes from node %d (channel %d, step %d)",
			flow.bytes, flow.key.From, channelOf(flow.key.Tag), stepOf(flow.key.Tag)))
	}
	if len(missing) > receivesShown {
		parts = append(parts, fmt.Sprintf("%d more receives", len(missing)-receivesShown))
	}
	if s.unsent > 0 {
		parts = append(parts, fmt.Sprintf("%d of its own flows to leave", s.unsent))
	}
	if len(parts) == 0 {
		return "the other ranks to finish the phase"
	}
	return strings.Join(parts, ", ")
}
