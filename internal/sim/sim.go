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
	given struct { // before the set-up had its say
		inputs   Inputs
		settings Settings
	}
	load     load
	finished finishedCalls
	live     liveState
	created  time.Time
	warnings []string // of New, for run.json
}

// New prepares a run. An error means that the inputs do not fit together.
func New(inputs Inputs, settings Settings) (s *Simulation, warnings []string, err error) {
	s = &Simulation{setup: setup{inputs: inputs, settings: settings}, created: time.Now()}
	s.given.inputs, s.given.settings = inputs, settings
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
	if s.inputs.Jobs != nil {
		s.load, warnings, err = newSeveralJobs(&s.setup, &s.finished)
		return warnings, err
	}
	s.load, warnings, err = newOneJob(&s.setup, &s.finished, func(job collectives.Job, options collectives.Options) (*collectives.Runtime, []string, error) {
		return collectives.New(s.network, job, options)
	})
	return warnings, err
}

// Observation returns how the run is to be watched.
func (s *Simulation) Observation() Observation { return s.settings.Observation }
