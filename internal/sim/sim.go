// Package sim wires one run together: it reads the input files, builds the
// network and the job, runs them and writes the result files.
package sim

import (
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/systemfile"
	"github.com/weftsim/weft/internal/workload"
	"github.com/weftsim/weft/netmodel"
)

// Simulation is one run. Several can share a process.
type Simulation struct {
	inputs   Inputs
	settings Settings
	system   systemfile.System // with the settings applied
	dims     []collectives.Dimension
	program  *workload.Program
	network  netmodel.Network
	fabric   *netmodel.Fabric // the same network, if it is a packet fabric
	runtime  *collectives.Runtime
	finished finishedCalls
	created  time.Time
}

// New prepares a run. An error means that the inputs do not fit together.
func New(inputs Inputs, settings Settings) (s *Simulation, warnings []string, err error) {
	settings.Replay = settings.Replay && !settings.Reference && !settings.Monitors // which must see every flow
	s = &Simulation{inputs: inputs, settings: settings, created: time.Now()}
	var found findings
	if found.add(s.chooseSystem(), s.chooseDimensions()); found.err == nil {
		found.add(s.compile())
	}
	if inputs.Topology != nil {
		found.add(s.buildFabric())
	} else {
		found.add(s.buildAnalytical())
	}
	if found.err == nil {
		found.add(s.buildRuntime())
	}
	if found.err != nil {
		return nil, found.warnings, found.err
	}
	return s, found.warnings, nil
}

func (s *Simulation) compile() (warnings []string, err error) {
	// To a workload 0 means 1, and the least factor above it rounds everything to 0.
	const least = math.SmallestNonzeroFloat64
	options := workload.Options{
		GPUs: s.inputs.GPUs(), Passes: s.settings.Passes,
		ComputeScale: max(s.settings.ComputeScale, least), CommScale: max(s.settings.CommScale, least),
		PipelineFormula: s.settings.PipelineFormula, Classic: len(s.system.Classic) > 0,
	}
	for _, d := range s.dims {
		options.Dims = append(options.Dims, d.Size)
	}
	if topology := s.inputs.Topology; topology != nil {
		options.NVSwitches = topology.Count(netmodel.NVSwitch)
	}
	s.program, warnings, err = s.inputs.Workload.Compile(options)
	return append(warnings, s.gatherWarning()...), err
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
		Reference:    s.settings.Reference,
	})
	s.network = s.fabric
	return warnings, err
}

func (s *Simulation) buildRuntime() (warnings []string, err error) {
	recorded, err := s.recordedRanks()
	if err != nil {
		return nil, err
	}
	job := s.program.Job
	job.Slowdown = s.settings.SlowRanks
	s.runtime, warnings, err = collectives.New(s.network, job, collectives.Options{
		NVLS: s.settings.NVLS, NVLSTree: s.settings.NVLSTree, PXN: s.settings.PXN, Algorithm: s.settings.Algorithm,
		System: &s.system.System, Dimensions: s.dims, Lockstep: s.fabric == nil,
		Replay: s.settings.Replay, Reference: s.settings.Reference, StopAt: s.settings.StopAt,
		Record: recorded, CallName: s.program.CallName, OnDone: s.onDone(),
	})
	return warnings, err
}
