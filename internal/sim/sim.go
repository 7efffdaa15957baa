// Package sim wires one run together: it reads the input files, builds the
// network and the job, runs them and writes the result files.
package sim

import (
	"runtime"
	"slices"
	"time"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/workload"
	"github.com/weftsim/weft/netmodel"
)

// Simulation is one run. Several can share a process.
type Simulation struct {
	inputs   Inputs
	settings Settings
	program  *workload.Program
	network  netmodel.Network
	fabric   *netmodel.Fabric // the same network, if it is a packet fabric
	runtime  *collectives.Runtime
	created  time.Time
}

// New prepares a run. An error means that the inputs do not fit together.
func New(inputs Inputs, settings Settings) (s *Simulation, warnings []string, err error) {
	settings.Replay = settings.Replay && !settings.Monitors // which must see every flow
	s = &Simulation{inputs: inputs, settings: settings, created: time.Now()}
	var found findings
	found.add(s.compile())
	found.add(s.buildFabric())
	if found.err == nil {
		found.add(s.buildRuntime())
	}
	if found.err != nil {
		return nil, found.warnings, found.err
	}
	return s, found.warnings, nil
}

func (s *Simulation) compile() (warnings []string, err error) {
	topology := s.inputs.Topology
	s.program, warnings, err = s.inputs.Workload.Compile(workload.Options{
		GPUs: topology.Count(netmodel.GPU), GPUsPerServer: topology.GPUsPerServer, NVSwitches: topology.Count(netmodel.NVSwitch),
		PipelineFormula: s.settings.PipelineFormula,
	})
	return warnings, err
}

func (s *Simulation) buildFabric() (warnings []string, err error) {
	config := s.inputs.Config.Network
	config.SendLatency, config.Seed, config.PerPairWindow = s.settings.SendLatency, s.settings.Seed, s.settings.PerPairWindow
	config.Failures = slices.Concat(config.Failures, s.settings.Failures)
	s.fabric, warnings, err = netmodel.NewFabric(s.inputs.Topology, config, netmodel.FabricOptions{
		// Workers beyond the cores could only take turns at every barrier.
		Workers:      min(s.settings.Workers, runtime.GOMAXPROCS(0)),
		RecordFlows:  s.inputs.Config.FCTFile != "",
		RecordPauses: s.inputs.Config.PFCFile != "",
	})
	s.network = s.fabric
	return warnings, err
}

func (s *Simulation) buildRuntime() (warnings []string, err error) {
	job := s.program.Job
	job.Slowdown = s.settings.SlowRanks
	s.runtime, warnings, err = collectives.New(s.network, job, collectives.Options{
		NVLS: s.settings.NVLS, NVLSTree: s.settings.NVLSTree, PXN: s.settings.PXN, Algorithm: s.settings.Algorithm,
		Replay: s.settings.Replay, StopAt: s.settings.StopAt,
		Record: s.program.Recorded, CallName: s.program.CallName,
	})
	return warnings, err
}
