package engine

// eventsPerWorker is the least work in a window that can repay a worker's share
// of the barrier and of the mail.
const eventsPerWorker = 24

// With this many events in a window for each worker, sharing the work pays
// unless a worker has no core, so trials of fewer workers are rare.
const (
	ampleEventsPerWorker = 400
	epochsBetweenTrials  = 20
	rareTrialFactor      = 10
)

func usefulWorkers(available int, last epoch) int {
	return max(1, min(int(last.events/last.windows/eventsPerWorker), available))
}

// workerPool decides how many workers to use. Whether a short window is worth sharing
// depends on how far apart the cores are and on what else runs on them, which no
// constant can know. So now and then it tries half or twice as many for an epoch,
// and keeps whichever ran events faster.
type workerPool struct {
	limit     int   // 0 for none
	perWindow int64 // events, when the limit was set
	epochs    int   // since the last trial
	upwards   bool  // the next trial's direction
	// During a trial, these describe the epoch before it.
	oldWorkers int
	oldCost    float64
}

// size returns the number of workers for the epoch after one with active workers.
func (c *workerPool) size(available, active int, last epoch) int {
	perWindow := last.events / last.windows
	useful := usefulWorkers(available, last)
	cost := float64(last.elapsed) / float64(max(last.events, 1))
	interval := epochsBetweenTrials
	if c.limit == 0 && perWindow >= int64(active)*ampleEventsPerWorker {
		interval *= rareTrialFactor
	}
	c.epochs++
	switch {
	case perWindow > 2*c.perWindow || 2*perWindow < c.perWindow: // another phase of the run
		c.limit, c.oldWorkers, c.perWindow = 0, 0, perWindow
	case c.oldWorkers > 0:
		if cost > c.oldCost {
			c.limit, c.epochs, c.upwards = c.oldWorkers, 0, active < c.oldWorkers
		}
		c.oldWorkers = 0 // after a gain, the next trial follows at once
	case c.epochs >= interval && useful > 1:
		c.oldWorkers, c.oldCost, c.limit = active, cost, active/2
		if c.upwards = active < useful && (c.upwards || active == 1); c.upwards {
			c.limit = 2 * active
		}
	}
	if c.limit == 0 || c.limit >= useful {
		c.limit = 0
		return useful
	}
	return c.limit
}
