package engine

import (
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Projection says how long a run would take on Options.Project workers, each with
// a core like those that it had. It is an estimate from measurements, not one itself.
//
// Each window lasts as long as its busiest worker would take, with the LPs that the
// engine would give it and the time that each of them took here. Then come a barrier,
// and what the last worker did alone, pauses included. It leaves out that more
// workers have more cache, and more of their mail in other cores' caches.
type Projection struct {
	Took time.Duration // by Run, slowed by the measuring
	// Windows has the time of each window, and the last of a long run all the rest.
	// Two runs have the same windows, so that a median can leave out interrupts.
	Windows []time.Duration
	// Barriers and Serial, the time in which one worker ran alone, are of the whole run.
	Barriers, Serial time.Duration
}

const mostProjectedWindows = 1 << 20

// timings is what one worker measures in a window.
type timings struct {
	on           bool
	origin       time.Time
	began, last  time.Duration
	ran          []timing
	ofLPs, ofAll time.Duration
}

type timing struct {
	lp     uint32
	events int64
	took   time.Duration
}

func (t *timings) begin() { t.began, t.ran, t.ofLPs = time.Since(t.origin), t.ran[:0], 0 }

// mark leaves the time so far to no LP.
func (t *timings) mark() { t.last = time.Since(t.origin) }

func (t *timings) noteLP(lp uint32, events int64) {
	now := time.Since(t.origin)
	t.ran, t.ofLPs, t.last = append(t.ran, timing{lp, events, now - t.last}), t.ofLPs+now-t.last, now
}

func (t *timings) end() { t.ofAll = time.Since(t.origin) - t.began }

// projector runs the engine's schedule for workers that are not there.
type projector struct {
	Projection
	most    int
	balance balance
	epoch   epoch
	busy    []time.Duration // by worker, in this window
	level   time.Duration   // of the barrier's tree
}

func newProjector(options *Options, lps int) *projector {
	most := min(options.Project, lps)
	return &projector{most: most, balance: newBalance(options, lps, most), busy: make([]time.Duration, most), level: timeBarrier()}
}

// addWorker takes a real worker's window. Its mail is charged to its LPs by their times.
func (p *projector) addWorker(t *timings) {
	for _, one := range t.ran {
		p.busy[p.balance.owners[one.lp]] += time.Duration(float64(one.took) * float64(t.ofAll) / float64(max(t.ofLPs, 1)))
		p.balance.loads[one.lp] += one.events
		p.epoch.events += one.events
	}
}

func (p *projector) closeWindow() {
	if len(p.Windows) < mostProjectedWindows {
		p.Windows = append(p.Windows, 0)
	}
	p.Windows[len(p.Windows)-1] += slices.Max(p.busy)
	clear(p.busy)
	for members := p.balance.workers; members > 1; members = (members + fanIn - 1) / fanIn {
		p.Barriers += p.level
	}
	if p.epoch.windows++; p.epoch.isOver(p.balance.workers, len(p.balance.loads)) {
		p.balance.update(usefulWorkers(p.most, p.epoch))
		for lp := range p.balance.loads {
			p.balance.loads[lp] /= 2
		}
		p.epoch = epoch{}
	}
}

// timeBarrier returns the time of an empty window on two workers: one level of the
// tree and the release, which together stand for each level of a larger tree.
func timeBarrier() time.Duration {
	const workers, laps, roundsPerLap = 2, 21, 200
	var b barrier
	var group errgroup.Group
	var ends [laps + 1]time.Duration
	b.init(workers)
	b.release(0, workers)
	for worker := range workers {
		group.Go(func() error {
			var r round
			for done := range laps*roundsPerLap + 1 {
				if r, _ = b.await(worker, r); worker == 0 && done%roundsPerLap == 0 {
					ends[done/roundsPerLap] = time.Since(b.started)
				}
				if b.tree.arrive(worker, workers, &report{}) {
					b.release(r, workers)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // neither fails
	took := make([]time.Duration, laps)
	for lap := range took {
		took[lap] = ends[lap+1] - ends[lap]
	}
	slices.Sort(took)
	return took[laps/2] / roundsPerLap
}
