package sweep

import "sync"

// Progress counts a sweep's points by what has become of them.
type Progress struct{ Waiting, Running, OK, Failed int }

// Progress may be called from any goroutine, while the points run.
func (s *Sweep) Progress() Progress {
	s.board.lock.Lock()
	defer s.board.lock.Unlock()
	var counts [states]int
	for _, p := range s.points {
		counts[s.board.states[p.folder]]++
	}
	return Progress{Waiting: counts[waiting], Running: counts[running], OK: counts[succeeded], Failed: counts[failed]}
}

type state uint8

const (
	waiting state = iota
	running
	succeeded
	failed
	states
)

// stateOf is for a point that is not running.
func stateOf(folder string) state {
	return map[string]state{statusOK: succeeded, statusFailed: failed, statusUnfinished: waiting}[outcomeOf(folder).status]
}

// board holds the state of each point's folder, so that Progress reads no file.
type board struct {
	lock   sync.Mutex // also guards the list of points, which in a series grows
	states map[string]state
}

func (b *board) set(folder string, s state) {
	b.lock.Lock()
	defer b.lock.Unlock()
	b.states[folder] = s
}
