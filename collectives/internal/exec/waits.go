package exec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives/internal/match"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/traffic"
	"github.com/weftsim/weft/engine"
)

// The live view describes this many calls and waits to receive. The waits of one call are
// mostly alike, and must not crowd out those of others.
const (
	runningCallsShown = 20
	waitsShown        = 10
	waitsShownOfACall = 3
)

// Waits returns lines that say what the ranks wait for. Any goroutine may call it at any
// time, as it reads only the shards' maps and what is immutable or atomic. The workers go on
// meanwhile, so two lines may be of different instants.
func Waits(e *Executor) string {
	if run := e.options.Traffic; run != nil {
		return flowWaits(e.schedule, run)
	}
	v := survey{calls: map[int32]*runningCall{}, counted: map[rankCall]bool{}}
	for _, s := range e.shards {
		v.visit(s)
	}
	var text strings.Builder
	v.writeCalls(&text, e.ranks)
	v.writeWaits(&text)
	return text.String()
}

// survey is one pass over all streams. It keeps a little for each call, and nothing for each rank.
type survey struct {
	calls   map[int32]*runningCall // by number
	counted map[rankCall]bool      // in the shard under way
	waiting int                    // streams that wait for data
}

type rankCall struct{ rank, call int32 }

// runningCall stands for all the sets that run a call.
type runningCall struct {
	ranks  int
	oldest *stream // and of several, the furthest behind
	seen   memberSight
	waits  []wait // the oldest, in order
}

// wait is the block of a stream that has waited longest for data.
type wait struct {
	blockSight
	senders   []int32 // that it misses
	isPartial bool    // as a gather shows only one
}

func (v *survey) visit(shard *shard) {
	clear(v.counted)
	shard.streams.Range(func(_ streamKey, s *stream) bool {
		if s.isShown.Load() {
			v.add(s)
		}
		return true
	})
	for _, r := range shard.ranks {
		for i := range r.streams.shown {
			if s := r.streams.shown[i].Load(); s != nil {
				v.add(s)
			}
		}
	}
	v.findSenders(shard)
}

func (v *survey) add(s *stream) {
	call := v.calls[s.call]
	if call == nil {
		call = &runningCall{oldest: s, seen: sightOfShown(s)}
		v.calls[s.call] = call
	} else if s.started <= call.oldest.started {
		seen := sightOfShown(s)
		if cmp.Or(cmp.Compare(s.started, call.oldest.started), compareMembers(seen, call.seen), cmp.Compare(s.id, call.oldest.id)) < 0 {
			call.oldest, call.seen = s, seen
		}
	}
	if key := (rankCall{s.rank.id, s.call}); !v.counted[key] {
		v.counted[key] = true
		call.ranks++
	}
	var longest blockSight
	for i := range s.blocks {
		if b := sightOf(&s.blocks[i]); b.waits() && (!longest.waits() || b.since < longest.since) {
			longest = b
		}
	}
	if longest.waits() {
		v.waiting++
		call.waits = keepFirst(call.waits, waitsShownOfACall, wait{blockSight: longest}, compareWaits)
	}
}

func compareWaits(a, b wait) int {
	s, other := a.block.stream, b.block.stream
	return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(s.rank.id, other.rank.id), cmp.Compare(s.id, other.id))
}

// keepFirst adds to a sorted list, and keeps it within a limit.
func keepFirst[E any](list []E, limit int, entry E, compare func(a, b E) int) []E {
	if len(list) == limit && compare(list[limit-1], entry) <= 0 {
		return list
	}
	place, _ := slices.BinarySearchFunc(list, entry, compare)
	return slices.Insert(list[:min(len(list), limit-1)], place, entry)
}

// findSenders completes the waits that a shard has added, before they are over.
func (v *survey) findSenders(shard *shard) {
	inTable := map[*block]*wait{}
	for key := range v.counted {
		waits := v.calls[key.call].waits
		for i := range waits {
			if w := &waits[i]; w.block.stream.rank.id == key.rank {
				w.senders, w.isPartial = w.unlistedSenders()
				inTable[w.block] = w
			}
		}
	}
	if len(inTable) == 0 {
		return
	}
	shard.receives.Posted(func(key match.Key, _ int64, b *block) {
		if w := inTable[b]; w != nil {
			w.senders = append(w.senders, key.From)
		}
	})
}

func (v *survey) writeCalls(text *strings.Builder, ranks []rank) {
	calls := slices.SortedFunc(maps.Values(v.calls), func(a, b *runningCall) int {
		return cmp.Or(cmp.Compare(a.oldest.started, b.oldest.started), cmp.Compare(a.oldest.call, b.oldest.call))
	})
	writeHeading(text, "running collectives", len(calls), runningCallsShown)
	for _, call := range calls[:min(len(calls), runningCallsShown)] {
		s := call.oldest
		scheduled, _ := s.rank.shard.schedule.Issue(s.call)
		fmt.Fprintf(text, "  %s (%s), since %d ns, now on %d of the ranks\n", callName(s), scheduled.Algorithm, s.started, call.ranks)
		fmt.Fprintf(text, "    %s\n", describeSlowest(ranks, s, call.seen))
	}
}

func (v *survey) writeWaits(text *strings.Builder) {
	var oldest []wait
	for _, call := range v.calls {
		for _, w := range call.waits {
			oldest = keepFirst(oldest, waitsShown, w, compareWaits)
		}
	}
	writeHeading(text, "waits to receive", v.waiting, len(oldest))
	for _, w := range oldest {
		s := w.block.stream
		fmt.Fprintf(text, "  since %d ns, rank %d waits in %s, %s, for %s\n", w.since, s.rank.id, callName(s), w.place(), w.describeSenders())
	}
}

func (w wait) describeSenders() string {
	slices.Sort(w.senders)
	senders := slices.Compact(w.senders)
	var parts []string
	for _, sender := range senders[:min(len(senders), receivesShown)] {
		parts = append(parts, fmt.Sprint(nodeWord(w.block.stream.rank), " ", sender))
	}
	if len(senders) > receivesShown {
		parts = append(parts, fmt.Sprintf("%d more", len(senders)-receivesShown))
	}
	if w.isPartial {
		parts = append(parts, "perhaps others")
	}
	switch list := strings.Join(parts, ", "); {
	case w.flags&shownSignals != 0:
		return cmp.Or(list, "the other ranks") + " to be ready"
	case list == "":
		return "data that has just come"
	default:
		return "data from " + list
	}
}

func writeHeading(text *strings.Builder, what string, count, shown int) {
	if fmt.Fprintf(text, "%s: %d", what, count); count > shown {
		fmt.Fprintf(text, ", %d shown", shown)
	}
	text.WriteByte('\n')
}

// flowWaits is Waits for a job of single flows.
func flowWaits(s *schedule.Schedule, run *traffic.Run) string {
	type started struct {
		at   engine.Time
		flow int32
	}
	var oldest []started
	flows, finished, underWay := s.Job.Traffic.Flows, 0, 0
	for flow := range int32(len(flows)) {
		if start, finish := run.Peek(flow); finish != engine.Never {
			finished++
		} else if start != engine.Never {
			underWay++
			oldest = keepFirst(oldest, waitsShown, started{start, flow}, func(a, b started) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.flow, b.flow)) })
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "flows finished: %d of %d\n", finished, len(flows))
	writeHeading(&text, "flows under way", underWay, waitsShown)
	for _, f := range oldest {
		fmt.Fprintf(&text, "  rank %d waits for %s\n", flows[f.flow].To, describeFlow(s, f.flow, f.at))
	}
	return text.String()
}
