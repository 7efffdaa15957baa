package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/weftsim/weft/internal/child"
)

// A point's folder holds these beside the files of its run.
const (
	pointsFolder = "points"
	taskName     = "point.json"
	logName      = "log.txt"
	failureName  = "failure.txt"
)

// task is the command that runs a point in its folder.
type task struct {
	Args []string `json:"args"`
	Env  []string `json:"env"`
}

// Pending returns the number of runs that are still to be made, and of points.
func (s *Sweep) Pending() (pending, points int) { return len(s.pending), len(s.points) }

// LongPoints counts the pending points whose packets are estimated to take longer than
// sim.LongRun, and for which flows would be quicker.
func (s *Sweep) LongPoints() int { return s.long }

// Run runs the pending points on this machine, jobs at a time, and tells log as
// each ends. A point that fails is no error; Collect reports it.
func (s *Sweep) Run(ctx context.Context, jobs int, log io.Writer) error {
	var group errgroup.Group
	group.SetLimit(jobs)
	var logLock sync.Mutex
	ended := 0
	for _, p := range s.pending {
		group.Go(func() error {
			folder := filepath.Join(s.options.Dir, p.folder)
			s.board.set(p.folder, running)
			failure, err := runPoint(ctx, s.options.Weft, folder, func() {
				logLock.Lock()
				defer logLock.Unlock()
				fmt.Fprintf(log, "waiting for %s, which another sweep has started\n", p.label)
			})
			s.board.set(p.folder, stateOf(folder))
			if err != nil {
				return err
			}
			logLock.Lock()
			defer logLock.Unlock()
			ended++
			status := statusOK
			if failure != nil {
				status = statusFailed
			}
			fmt.Fprintf(log, "[%d/%d] %s: %s\n", ended, len(s.pending), p.label, status)
			return nil
		})
	}
	return group.Wait()
}

// runPoint returns why the point failed, having recorded it, and as err what
// kept it from finding out. If the point is running already, it calls onWait and
// waits for that run's result.
func runPoint(ctx context.Context, weft, folder string, onWait func()) (failure, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	log, err := openLocked(ctx, filepath.Join(folder, logName), os.O_WRONLY|os.O_CREATE, onWait)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if _, finished := readFigures(folder); finished {
		return nil, nil
	}
	var t task
	if err := errors.Join(readJSON(filepath.Join(folder, taskName), &t), log.Truncate(0)); err != nil {
		return nil, err
	}
	var tail child.Tail
	command := child.Command(ctx, weft, t.Args...)
	command.Dir, command.Env = folder, append(child.Environment(), t.Env...)
	// With the log itself for both, a point outlives a sweep that is killed, and its work is kept.
	command.Stdout, command.Stderr = log, log
	if failure = command.Run(); failure == nil || ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	err = copyOf(log.Name())(&tail)
	failure = tail.Explain(failure)
	return failure, cmp.Or(recordFailure(folder, failure), err)
}

// recordFailure keeps the reason for a point's row, or forgets it if nil.
func recordFailure(folder string, failure error) error {
	path := filepath.Join(folder, failureName)
	if failure != nil {
		return writeFile(path, text(failure.Error()+"\n"))
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func readJSON(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}
