package exec

import (
	"slices"
	"sync/atomic"

	"github.com/weftsim/weft/collectives/internal/program"
)

// issueLog tells observers whether a rank that has no stream in a call has yet to issue it, or
// is through. A script issues its calls in a known order, as a graph does those of each
// series, so the latest call says it all. It is kept as its number plus 1.
type issueLog struct {
	latest atomic.Int32
	series atomic.Pointer[seriesLog] // of a graph, once it has issued a call
}

type seriesLog struct {
	firsts []int32 // the first call of each series, ascending
	latest []atomic.Int32
}

// add takes the first stream of a chunk.
func (l *issueLog) add(s *stream) {
	g := s.rank.graph
	if g == nil {
		l.latest.Store(s.call + 1)
		return
	}
	if l.series.Load() == nil {
		l.series.Store(newSeriesLog(g.nodes))
	}
	l.series.Load().of(seriesOf(s)).Store(s.call + 1)
}

// seriesOf returns the first call of the series that a graph's stream belongs to.
func seriesOf(s *stream) int32 { return s.rank.graph.nodes[s.node].Call }

func newSeriesLog(nodes []program.Node) *seriesLog {
	var firsts []int32
	for i := range nodes {
		if nodes[i].Kind == program.CallNode {
			firsts = append(firsts, nodes[i].Call)
		}
	}
	slices.Sort(firsts)
	firsts = slices.Clone(slices.Compact(firsts))
	return &seriesLog{firsts, make([]atomic.Int32, len(firsts))}
}

// of takes a series of the rank. Every member of a call's group has that call's.
func (l *seriesLog) of(first int32) *atomic.Int32 {
	i, _ := slices.BinarySearch(l.firsts, first)
	return &l.latest[i]
}

// latestIssue returns the call to compare with that of a peer's stream, or -1.
func latestIssue(r *rank, peer *stream) int32 {
	log := &r.dispatcher.issued
	if r.graph == nil {
		return log.latest.Load() - 1
	}
	if series := log.series.Load(); series != nil {
		return series.of(seriesOf(peer)).Load() - 1
	}
	return -1
}

// scriptCall is the number of a call, in a script that issues it.
type scriptCall struct {
	script int
	call   int32
}

// comeBefore returns those of some calls that their scripts issue before a given one.
// It walks each script once.
func comeBefore(job *program.Job, calls map[scriptCall]bool, given int32) map[scriptCall]bool {
	earlier, walked := map[scriptCall]bool{}, map[int]bool{}
	for c := range calls {
		if walked[c.script] {
			continue
		}
		walked[c.script] = true
		for step := range program.Steps(job, c.script) {
			if step.Kind != program.Issue {
				continue
			}
			if step.Call == given {
				break
			}
			if issued := (scriptCall{c.script, step.Call}); calls[issued] {
				earlier[issued] = true
			}
		}
	}
	return earlier
}
