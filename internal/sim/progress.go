package sim

import (
	"time"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

// Progress is a snapshot of a run. Nothing changes it, so any goroutine may
// keep and read it.
type Progress struct {
	Now      engine.Time
	Share    float64 // of the work, estimated; it never falls, and is 1 only when Complete
	Complete bool
	Wall     time.Duration
	Counters netmodel.Counters
	// SkippedHops is the part of the packet-hops that was replayed or fast-forwarded.
	SkippedHops    int64
	Engine         engine.Stats
	Status         collectives.Status
	ContendedShare *float64 // as in report.Summary

	// These are empty unless the settings ask for metrics.
	Collectives []CollectiveTimes
	Queues      []TierQueues // by tier, from 1
}

// CollectiveTimes counts the finished collectives of one operation and kind of
// group, one for each set of ranks.
type CollectiveTimes struct {
	Op, Group string
	Times     [timeBuckets]int64 // as netmodel.Counters.FlowTimes
	Seconds   float64
}

const timeBuckets = len(netmodel.Counters{}.FlowTimes)

// TierQueues holds the deepest port queue in a tier of switches, now and ever.
type TierQueues struct{ Bytes, PeakBytes int64 }

const (
	// progressInterval is the least wall time between two reports of progress.
	progressInterval = 50 * time.Millisecond
	// scanRest spaces the scans of all ports by this many times their length.
	scanRest = 300
	// replayCost is roughly what a replayed byte costs against a simulated one.
	replayCost = 0.01
	almostDone = 0.999
)

// watcher takes the snapshots of a run, during its pauses.
type watcher struct {
	*Simulation
	watch              func(Progress)
	volume             *collectives.Volume // nil until it is needed, which a short run is spared
	share              float64
	queues             []TierQueues
	nextShow, nextScan time.Time
}

func newWatcher(s *Simulation, watch func(Progress)) *watcher {
	w := &watcher{Simulation: s, watch: watch}
	if !s.settings.HasMetrics() { // whose series should exist from the start
		w.nextShow = time.Now().Add(progressInterval)
	}
	return w
}

func (w *watcher) pause(now engine.Time) {
	if w.watch != nil && !time.Now().Before(w.nextShow) {
		w.watch(w.snapshot(now))
		w.nextShow = time.Now().Add(progressInterval)
	}
}

// end gives metrics their final values.
func (w *watcher) end(summary *report.Summary) {
	if w.watch == nil || !w.settings.HasMetrics() {
		return
	}
	w.nextScan = time.Time{}
	last := w.snapshot(summary.Finish)
	if summary.Complete {
		last.Share, last.Complete = 1, true
	}
	w.watch(last)
}

func (w *watcher) snapshot(now engine.Time) Progress {
	if w.volume == nil {
		w.volume = new(w.load.Volume())
	}
	if began := time.Now(); w.settings.HasMetrics() && w.fabric != nil && !began.Before(w.nextScan) {
		w.queues = deepestQueues(w.fabric, w.nodes)
		w.nextScan = began.Add(scanRest * time.Since(began))
	}
	counters, status := w.network.Counters(), w.load.Status()
	work, done := *w.volume, counters.Bytes
	if w.fluid != nil { // where every flow costs the same
		work.Bytes, work.ServerBytes, done = work.Flows, work.ServerFlows, counters.Flows
	}
	w.share = max(w.share, min(shareDone(work, done, status), almostDone))
	return Progress{
		Now: now, Share: w.share, Wall: time.Since(w.created),
		Counters: counters, SkippedHops: w.skippedHops(), Engine: w.network.Stats(), Status: status,
		Collectives: w.finished.snapshot(), Queues: w.queues, ContendedShare: contendedShare(&w.setup),
	}
}

// shareDone weighs the job's bytes by their cost. It expects the collectives
// within a server to be replayed as often as they have been, and takes their
// flows to be of one size.
func shareDone(job collectives.Volume, finishedBytes int64, status collectives.Status) float64 {
	toReplay := job.ServerBytes * float64(status.Replayed) / float64(max(status.Replayed+status.Declined, 1))
	replayed := min(job.ServerBytes*float64(status.ReplayedFlows)/max(job.ServerFlows, 1), toReplay)
	toSimulate := job.Bytes - toReplay
	simulated := min(max(float64(finishedBytes)-replayed, 0), toSimulate)
	return (simulated + replayCost*replayed) / max(toSimulate+replayCost*toReplay, 1)
}

func deepestQueues(fabric *netmodel.Fabric, nodes *census.Census) (tiers []TierQueues) {
	for port := range fabric.Ports() {
		tier := int(max(nodes.Role(int(port.Node)), census.NIC) - census.NIC)
		for len(tiers) < tier {
			tiers = append(tiers, TierQueues{})
		}
		if tier > 0 {
			q := &tiers[tier-1]
			q.Bytes, q.PeakBytes = max(q.Bytes, port.QueueBytes), max(q.PeakBytes, port.PeakQueueBytes, port.QueueBytes)
		}
	}
	return tiers
}
