package report

import (
	"iter"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

// History is what some ranks did until End. Their histories may reach further,
// as a script runs ahead of a run that is stopped.
type History struct {
	Program *workload.Program
	Ranks   []collectives.History // ascending
	End     engine.Time
	GPUs    []int32 // by rank, for one of several jobs
}

func (h History) stage(rank int) int {
	return rank / (h.Program.Job.Ranks / len(h.Program.Job.Scripts))
}

// spanReader looks one span ahead in a sequence.
type spanReader struct {
	collectives.Span
	found bool
	next  func() (collectives.Span, bool)
}

func (r *spanReader) advance() { r.Span, r.found = r.next() }

// readSpans returns a reader at the first span of each sequence.
func readSpans(lists []iter.Seq[collectives.Span]) (readers []spanReader, release func()) {
	readers = make([]spanReader, len(lists))
	stops := make([]func(), len(lists))
	for i, list := range lists {
		readers[i].next, stops[i] = iter.Pull(list)
		readers[i].advance()
	}
	return readers, func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// isCompute counts the wait for the host too, as a rank's totals do.
func isCompute(kind collectives.StepKind) bool {
	return kind == collectives.Compute || kind == collectives.Pace
}
