// Package sim wires one run together: it reads the input files, builds the
// network and the job, runs them and writes the result files.
package sim

import (
	"time"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// Simulation is one run. Several can share a process.
type Simulation struct {
	setup
	ranks    rankChoice
	runtime  *collectives.Runtime
	accounts *report.Accounts
	finished finishedCalls
	created  time.Time
	warnings []string // of New, for run.json
}

// New prepares a run. An error means that the inputs do not fit together.
func New(inputs Inputs, settings Settings) (s *Simulation, warnings []string, err error) {
	settings.Replay = settings.Replay && !settings.Reference && !settings.Monitors // which must see every flow
	s = &Simulation{setup: setup{inputs: inputs, settings: settings}, created: time.Now()}
	found := findings{warnings: settings.IdleMetricsFlags()}
	if found.add(s.build()); found.err == nil {
		found.add(s.buildRuntime())
	}
	if found.err != nil {
		return nil, found.warnings, found.err
	}
	s.warnings = found.warnings
	return s, found.warnings, nil
}

func (s *Simulation) buildRuntime() (warnings []string, err error) {
	s.ranks = rankChoice{s.program, s.settings.Observation}
	recorded, err := s.ranks.recorded()
	if err != nil {
		return nil, err
	}
	var onDone func(int32, engine.Time)
	if s.settings.HasMetrics() {
		onDone = s.finished.listen(s.program)
	}
	s.accounts = report.NewAccounts(s.program)
	job := s.program.Job
	job.Slowdown = s.settings.SlowRanks
	s.runtime, warnings, err = collectives.New(s.network, job, collectives.Options{
		NVLS: s.settings.NVLS, NVLSTree: s.settings.NVLSTree, PXN: s.settings.PXN, Relay: s.inputs.needsRelays(), Algorithm: s.settings.Algorithm,
		System: &s.system.System, Dimensions: s.dims, Lockstep: s.fabric == nil,
		Replay: s.settings.Replay, Reference: s.settings.Reference, StopAt: s.settings.StopAt,
		Record: recorded, CallName: s.program.CallName, OnDone: onDone, Accounts: s.accounts.ForRuntime(),
	})
	return warnings, err
}

// Observation returns how the run is to be watched.
func (s *Simulation) Observation() Observation { return s.settings.Observation }
