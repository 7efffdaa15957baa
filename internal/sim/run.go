package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Progress describes a run under way.
type Progress struct {
	Now      engine.Time
	Share    float64 // of the bytes that the job moves
	Wall     time.Duration
	Counters netmodel.Counters
	Engine   engine.Stats
	Status   collectives.Status
}

// progressInterval is the least wall time between two reports of progress.
const progressInterval = 50 * time.Millisecond

// Run simulates, once, and writes the result files if output is not nil. The
// error says why the run is incomplete or its files could not be written; the
// result holds what was finished all the same.
//
// watch, if not nil, is called now and then while the workers wait.
func (s *Simulation) Run(ctx context.Context, output *Output, watch func(Progress)) (*Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if limit := s.settings.MaxTime; limit > 0 {
		cause := fmt.Errorf("the run reached its limit of %s of wall time", limit)
		var release context.CancelFunc
		ctx, release = context.WithDeadlineCause(ctx, s.created.Add(limit), cause)
		defer release()
	}
	var reached engine.Time
	var volume collectives.Volume
	lastWatched := time.Now()
	runErr := s.runtime.Run(ctx, func(now engine.Time) engine.Time {
		reached = now
		due, failed := output.collect(now)
		if failed {
			stop(errors.New("the run was stopped, as one of its files cannot be written"))
		}
		if watch != nil && time.Since(lastWatched) >= progressInterval {
			if volume.Flows == 0 {
				volume = s.runtime.Volume()
			}
			lastWatched = time.Now()
			watch(s.progress(now, volume))
		}
		return due
	})
	runErr = errors.Join(runErr, output.closeStreams(runErr == nil))
	result := s.result(reached, runErr)
	return result, output.finish(result, runErr)
}

func (s *Simulation) progress(now engine.Time, volume collectives.Volume) Progress {
	counters := s.network.Counters()
	return Progress{
		Now: now, Share: min(float64(counters.Bytes)/max(volume.Bytes, 1), 1), Wall: time.Since(s.created),
		Counters: counters, Engine: s.network.Stats(), Status: s.runtime.Status(),
	}
}
