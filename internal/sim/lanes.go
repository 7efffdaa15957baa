package sim

import "sync"

// shareOut divides the cores among as many of the runs as can have one.
func shareOut(cores, runs int) []int {
	lanes := make([]int, min(cores, runs))
	for core := range cores {
		lanes[core%len(lanes)]++
	}
	return lanes
}

// runQueue hands numbered runs to lanes, each of which simulates one at a time. A run keeps
// its outcome under its number, so the order in which they end shows nowhere.
type runQueue struct {
	run     func(number, workers int)
	waiting chan int
	ended   chan struct{}
	lanes   sync.WaitGroup
}

func newRunQueue(runs int, run func(number, workers int)) *runQueue {
	q := &runQueue{run: run, waiting: make(chan int, runs), ended: make(chan struct{}, runs)}
	for number := range runs {
		q.waiting <- number
	}
	close(q.waiting)
	return q
}

// open starts a lane for each count of workers.
func (q *runQueue) open(lanes ...int) {
	for _, workers := range lanes {
		q.lanes.Go(func() {
			for number := range q.waiting {
				q.run(number, workers)
				q.ended <- struct{}{}
			}
		})
	}
}

// wait returns when all runs have ended. count, if not nil, hears of the progress, in which
// the run that came before the queue's is included.
func (q *runQueue) wait(count func(ended, runs int)) {
	runs := 1 + cap(q.ended)
	for ended := 1; count != nil && ended < runs; ended++ {
		count(ended, runs)
		<-q.ended
	}
	q.lanes.Wait()
}
