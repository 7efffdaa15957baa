package exec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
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

// OpenCalls returns when a rank issued each call whose flows have not finished.
func (e *Executor) OpenCalls(rank int) map[int32]engine.Time {
	open := e.ranks[rank].script.open
	issued := make(map[int32]engine.Time, len(open))
	for id, call := range open {
		issued[id] = call.issued
	}
	return issued
}

// diagnoseStall returns when the last thing happened, and what the network can
// say of the cause.
func (e *Executor) diagnoseStall() (at engine.Time, cause string) {
	if network, can := e.network.(netmodel.Diagnoser); can {
		at, cause = network.Diagnose()
	}
	return max(at, e.lastCallback()), cause
}

// stallError says what each unfinished rank waits for.
func (e *Executor) stallError() error {
	missing := map[*stream][]missingFlow{}
	for _, s := range e.shards {
		s.receives.Posted(func(key match.Key, bytes int64, b *block) {
			missing[b.stream] = append(missing[b.stream], missingFlow{key, bytes})
		})
	}
	var lines []string
	stalled, flows := 0, awaitedFlows(e.schedule, e.options.Traffic)
	for id := range e.ranks {
		if r := &e.ranks[id]; r.script.blockedOn != notBlocked {
			if stalled++; stalled <= stalledRanksShown {
				lines = append(lines, describeRank(r, missing, flows[r.id]))
			}
		}
	}
	if stalled > stalledRanksShown {
		lines = append(lines, fmt.Sprintf("  and %d more ranks", stalled-stalledRanksShown))
	}
	at, cause := e.diagnoseStall()
	head := fmt.Sprintf("the run stalled at %d ns: no event is left, and %d of %d ranks are waiting", at, stalled, len(e.ranks))
	if drops := e.network.Counters().Drops; drops > 0 {
		head += fmt.Sprintf(" (%d packets were dropped)", drops)
	}
	if cause != "" {
		head += "; " + cause
	}
	return errors.New(head + "\n" + strings.Join(lines, "\n"))
}

func describeRank(r *rank, missing map[*stream][]missingFlow, flows []int32) string {
	if len(flows) > 0 {
		return describeAwaitedFlows(r, flows)
	}
	var running []*stream
	for i := range r.dispatcher.queues {
		running = append(running, r.dispatcher.queues[i].running...)
	}
	if len(running) == 0 && r.graph != nil {
		return fmt.Sprintf("  rank %d waits for nodes that depend on each other", r.id)
	}
	var parts []string
	for _, s := range running[:min(len(running), callsShown)] {
		parts = append(parts, fmt.Sprintf("in %s for %s", callName(s), describeStream(s, missing[s])))
	}
	if len(running) > callsShown {
		parts = append(parts, fmt.Sprintf("in %d more calls", len(running)-callsShown))
	}
	return fmt.Sprintf("  rank %d waits %s", r.id, strings.Join(parts, "; and "))
}

func describeStream(s *stream, missing []missingFlow) string {
	for i := range s.blocks {
		if inline := s.blocks[i].inline; inline.key.Tag != 0 {
			missing = append(missing, inline)
		}
	}
	if s.gather != nil {
		missing = slices.AppendSeq(missing, s.gather.posted())
	}
	slices.SortFunc(missing, func(a, b missingFlow) int {
		return cmp.Or(cmp.Compare(a.key.Tag, b.key.Tag), cmp.Compare(a.key.From, b.key.From), cmp.Compare(a.key.To, b.key.To))
	})
	var parts []string
	node := nodeWord(s.rank)
	for _, flow := range missing[:min(len(missing), receivesShown)] {
		if flow.bytes == 0 && s.rank.shard.schedule.PlansSignal {
			parts = append(parts, fmt.Sprintf("%s %d to be ready", node, flow.key.From))
			continue
		}
		parts = append(parts, fmt.Sprintf("%d bytes from %s %d (channel %d, step %d)",
			flow.bytes, node, flow.key.From, tag.Channel(flow.key.Tag), tag.Step(flow.key.Tag)))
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
