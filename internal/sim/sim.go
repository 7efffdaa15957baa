// Package sim wires one run together: it reads the input files, builds the
// network and the job, runs them and writes the result files.
package sim

import (
	"time"

	"github.com/weftsim/weft/collectives"
)

// Simulation is one run. Several can share a process.
type Simulation struct {
	setup
	work     work
	runtime  *collectives.Runtime
	finished finishedCalls
	live     liveState
	created  time.Time
	warnings []string // of New, for run.json
}

// New prepares a run. An error means that the inputs do not fit together.
func New(inputs Inputs, settings Settings) (s *Simulation, warnings []string, err error) {
	settings.Replay = settings.Replay && !settings.Reference && (!settings.Monitors || settings.IsFlow()) // monitors must see every packet
	s = &Simulation{setup: setup{inputs: inputs, settings: settings}, created: time.Now()}
	found := findings{warnings: settings.IdleMetricsFlags()}
	found.add(s.build())
	if found.add(nil, checkRepeats(&settings)); found.err == nil {
		found.add(s.buildRuntime())
	}
	if found.err != nil {
		return nil, found.warnings, found.err
	}
	s.warnings = found.warnings
	return s, found.warnings, nil
}

func (s *Simulation) buildRuntime() (warnings []string, err error) {
	options := algorithmOptions(&s.inputs, &s.settings)
	options.System, options.Dimensions, options.Lockstep, options.StopAt = &s.system.System, s.dims, s.wired == nil, s.settings.StopAt
	var job collectives.Job
	if s.inputs.Traffic != nil {
		s.work, job, err = newTraffic(s.inputs.Traffic, &s.settings.Observation, &options)
	} else if s.graphs != nil {
		if s.work, job, err = newGraphWork(&s.setup, &options); s.settings.HasMetrics() {
			options.OnDone = s.finished.listen(job.Calls, s.graphs.CallLabels)
		}
	} else if s.work, job, err = newStepWork(&s.setup, &options); s.settings.HasMetrics() {
		options.OnDone = s.finished.listen(job.Calls, s.program.CallLabels)
	}
	if err != nil {
		return nil, err
	}
	s.runtime, warnings, err = collectives.New(s.network, job, options)
	return warnings, err
}

// Observation returns how the run is to be watched.
func (s *Simulation) Observation() Observation { return s.settings.Observation }
