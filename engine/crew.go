package engine

// eventsPerWorker is the least work in a window that can repay a worker's share
// of the barrier and of the mail.
const eventsPerWorker = 24

// With this many events in a window for each worker, sharing the work pays
// unless a worker has no core, so trials of fewer workers are rare.
const (
	ampleEventsPerWorker = 400
	stintsBetweenTrials  = 20
	rareTrialFactor      = 10
)

// crew decides how many workers to use. Whether a short window is worth sharing
// depends on how far apart the cores are and on what else runs on them, which no
// constant can know. So now and then it tries half or twice as many for a stint,
// and keeps whichever ran events faster.
type crew struct {
	limit     int   // 0 for none
	perWindow int64 // events, when the limit was set
	stints    int   // since the last trial
	upwards   bool  // the next trial's direction
	// During a trial, these describe the stint before it.
	oldWorkers int
	oldCost    float64
}

// size returns the number of workers for the stint after one with active workers.
func (c *crew) size(available, active int, last stint) int {
	perWindow := last.events / last.windows
	useful := max(1, min(int(perWindow/eventsPerWorker), available))
	cost := float64(last.elapsed) / float64(max(last.events, 1))
	interval := stintsBetweenTrials
	if c.limit == 0 && perWindow >= int64(active)*ampleEventsPerWorker {
		interval *= rareTrialFactor
	}
	c.stints++
	switch {
	case perWindow > 2*c.perWindow || 2*perWindow < c.perWindow: // another phase of the run
		c.limit, c.oldWorkers, c.perWindow = 0, 0, perWindow
	case c.oldWorkers > 0:
		if cost > c.oldCost {
			c.limit, c.stints, c.upwards = c.oldWorkers, 0, active < c.oldWorkers
		}
		c.oldWorkers = 0 // after a gain, the next trial follows at once
	case c.stints >= interval && useful > 1:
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
