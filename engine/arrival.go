package engine

import "sync/atomic"

// report is an account of one window, by one worker or by several.
type report struct {
	next       bySide // mail included
	mailNext   Time
	events     int64
	largestLP  int64 // events
	busyChange int32
	failed     bool
	wantsPause bool
	asked      bool
}

func (r *report) add(other *report) {
	r.next, r.mailNext = r.next.min(other.next), min(r.mailNext, other.mailNext)
	r.events, r.largestLP = r.events+other.events, max(r.largestLP, other.largestLP)
	r.busyChange += other.busyChange
	r.failed, r.wantsPause, r.asked = r.failed || other.failed, r.wantsPause || other.wantsPause, r.asked || other.asked
}

// fanIn is the number of workers, or of groups of them, that meet in one place.
const fanIn = 4

// arrivalTree finds the last worker of a window, and sums the reports on the way.
// One counter would pass from core to core once for each worker, and the last one
// would then read every report; in a tree both grow with the logarithm.
type arrivalTree [][]meeting // by level, from the leaves

// meeting belongs to whoever arrives there last.
type meeting struct {
	arrived atomic.Int32
	reports [fanIn]report // each written by its member, before it arrives
	_       [cacheLine]byte
}

func newArrivalTree(workers int) (tree arrivalTree) {
	for members := workers; members > 1; {
		members = (members + fanIn - 1) / fanIn
		tree = append(tree, make([]meeting, members))
	}
	return tree
}

// arrive reports whether a worker is the last of so many. If so, it turns that
// worker's report into the sum of them all.
func (t arrivalTree) arrive(worker, workers int, sum *report) (isLast bool) {
	for level := 0; workers > 1; level++ {
		m, own := &t[level][worker/fanIn], worker%fanIn
		if members := min(fanIn, workers-(worker-own)); members > 1 {
			if m.reports[own] = *sum; int(m.arrived.Add(1)) < members {
				return false
			}
			m.arrived.Store(0)
			for i := range members {
				if i != own {
					sum.add(&m.reports[i])
				}
			}
		}
		worker, workers = worker/fanIn, (workers+fanIn-1)/fanIn
	}
	return true
}
