package sim

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

// finishedCalls is written by all workers at once, and read in pauses.
type finishedCalls struct {
	kinds []*finishedKind
}

type finishedKind struct {
	callKind
	times [timeBuckets]atomic.Int64
	// The sum is kept in two parts, as nanoseconds alone could overflow.
	milliseconds, nanoseconds atomic.Int64
}

type callKind struct {
	op    collectives.Op
	group workload.GroupKind
}

// listen returns the OnDone of a runtime. Several jobs count together.
func (f *finishedCalls) listen(calls []collectives.Call, labels []workload.Label) func(call int32, took engine.Time) {
	ofCall := make([]*finishedKind, len(calls))
	for i, call := range calls {
		kind := callKind{call.Op, labels[i].Group}
		at := slices.IndexFunc(f.kinds, func(known *finishedKind) bool { return known.callKind == kind })
		if at < 0 {
			at, f.kinds = len(f.kinds), append(f.kinds, &finishedKind{callKind: kind})
		}
		ofCall[i] = f.kinds[at]
	}
	return func(call int32, took engine.Time) { ofCall[call].add(took) }
}

func (kind *finishedKind) add(took engine.Time) {
	kind.times[min(bits.Len64(uint64(took)), timeBuckets-1)].Add(1)
	kind.milliseconds.Add(int64(took / engine.Millisecond))
	kind.nanoseconds.Add(int64(took % engine.Millisecond))
}

func (f *finishedCalls) snapshot() []CollectiveTimes {
	all := make([]CollectiveTimes, len(f.kinds))
	for i, kind := range f.kinds {
		all[i] = CollectiveTimes{
			Op: kind.op.String(), Group: kind.group.String(),
			Seconds: float64(kind.milliseconds.Load())/1e3 + float64(kind.nanoseconds.Load())/1e9,
		}
		for bucket := range kind.times {
			all[i].Times[bucket] = kind.times[bucket].Load()
		}
	}
	return all
}
