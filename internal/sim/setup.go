package sim

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"runtime"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/chakra"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/systemfile"
	"github.com/weftsim/weft/internal/training"
	"github.com/weftsim/weft/internal/workload"
	"github.com/weftsim/weft/netmodel"
)

// setup turns a run's inputs into the two things that it needs: a program and a network.
type setup struct {
	inputs   Inputs
	settings Settings
	system   systemfile.System // with the settings applied
	dims     []collectives.Dimension
	size     workload.Size
	program  *workload.Program // of a workload or a job
	graphs   *chakra.Program   // of a trace
	step     *training.Step    // of a job
	tenants  []*tenant         // of a jobs file
	network  netmodel.Network
	// The same network, if it has a topology, and if it is one of packets or of flows.
	wired  wiredNetwork
	fabric *netmodel.Fabric
	fluid  *netmodel.Fluid
	nodes  *census.Census // of the topology
}

// wiredNetwork is what a Fabric and a Fluid both show.
type wiredNetwork interface {
	netmodel.Network
	report.Recorder
	Ports() iter.Seq[netmodel.PortState]
	Largest() (rtt engine.Time, bdpBytes int64)
	PacketBytes() int64
}

func (s *setup) build() (warnings []string, err error) {
	var found findings
	if s.inputs.hasJobFile() && s.settings.Fidelity == "" {
		s.settings.Fidelity = report.FlowFidelity
	}
	if s.settings.Reference || s.settings.Monitors && !s.settings.IsFlow() { // monitors must see every packet
		s.settings.Replay = false
	}
	if found.add(configureFabric(&s.inputs, &s.settings)); found.err != nil {
		return found.warnings, found.err
	}
	s.chooseSystem()
	found.add(s.prepareWork())
	if _, isTooLarge := errors.AsType[TooLargeError](found.err); isTooLarge {
		return found.warnings, found.err
	}
	if s.inputs.Topology != nil {
		found.add(idleInFiles(&s.inputs, &s.settings, s.settings.Monitors), nil)
		found.add(s.buildFabric())
	} else {
		found.add(nil, s.buildAnalytical())
	}
	return found.warnings, found.err
}

// prepareWork makes the program, once the system is chosen. After a TooLargeError, the
// network must not be built either.
func (s *setup) prepareWork() (warnings []string, err error) {
	var found findings
	switch {
	case s.inputs.Jobs != nil:
		found.add(prepareTenants(s))
	case s.inputs.Traffic != nil:
		found.add(prepareTraffic(s))
	case s.inputs.Job != nil:
		found.add(prepareJob(s))
	case s.inputs.Chakra != nil:
		found.add(prepareChakra(s))
	default:
		if found.add(idleSettings(s), s.chooseDimensions()); found.err == nil {
			found.add(nil, s.measure())
		}
	}
	if err := checkSetupFits(s); err != nil {
		return found.warnings, errors.Join(found.err, TooLargeError{err})
	}
	if found.err == nil && s.inputs.Workload != nil {
		found.add(s.compile())
	}
	return found.warnings, found.err
}

// measure finds the size of the program, and the flags that do not fit it, before
// the time and memory are spent on compiling it.
func (s *setup) measure() (err error) {
	if s.size, err = workload.SizeOf(s.inputs.Workload, s.workloadOptions()); err != nil {
		return err
	}
	return cmp.Or(s.checkSlowRanks(), s.settings.checkTrace(s.inputs.GPUs(), s.size, s.settings.Passes))
}

func (s *setup) checkSlowRanks() error {
	gpus := s.inputs.GPUs()
	for _, rank := range slices.Sorted(maps.Keys(s.settings.SlowRanks)) {
		if rank >= gpus {
			return fmt.Errorf("--slow-rank: there is no rank %d: the ranks are 0 to %d", rank, gpus-1)
		}
	}
	return nil
}

func (s *setup) compile() (warnings []string, err error) {
	s.program, warnings, err = s.inputs.Workload.Compile(s.workloadOptions())
	if err == nil {
		warnings = append(warnings, s.system.IdleWarnings(&s.program.Job, s.dims)...)
	}
	return append(warnings, s.gatherWarning()...), err
}

func (s *setup) workloadOptions() workload.Options {
	// To a workload 0 means 1, and the least factor above it rounds everything to 0.
	const least = math.SmallestNonzeroFloat64
	options := workload.Options{
		GPUs: s.inputs.GPUs(), Dims: s.dimensionSizes(), Passes: s.settings.Passes,
		ComputeScale: max(s.settings.ComputeScale, least), CommScale: max(s.settings.CommScale, least),
		PipelineFormula: s.settings.PipelineFormula, Classic: len(s.system.Classic) > 0,
	}
	if topology := s.inputs.Topology; topology != nil {
		// One of several jobs counts those of its own servers.
		options.NVSwitches = topology.Count(netmodel.NVSwitch) * options.GPUs / topology.Count(netmodel.GPU)
	}
	return options
}

func (s *setup) buildFabric() (warnings []string, err error) {
	s.nodes = s.inputs.census()
	config := s.inputs.Config.Network
	idle, err := addFaults(s, &config)
	if err != nil {
		return nil, err
	}
	idle = append(idle, idleHash(&s.inputs, &s.settings, &config)...)
	config.SendLatency, config.Seed, config.PerPairWindow = s.settings.SendLatency, s.settings.Seed, s.settings.PerPairWindow
	// Workers beyond the cores could only take turns at every barrier.
	workers, recordFlows := min(s.settings.Workers, runtime.GOMAXPROCS(0)), s.inputs.Config.FCTFile != ""
	if s.settings.IsFlow() {
		s.fluid, err = netmodel.NewFluid(s.inputs.Topology, config, netmodel.FluidOptions{Workers: workers, RecordFlows: recordFlows, Reference: s.settings.Reference})
		s.network, s.wired = s.fluid, s.fluid
		return slices.Concat(idle, idleForFlows(&s.inputs, &s.settings, &config), idleOnFabric(&config, s.inputs.Topology), doubtsOfFlows(s, &config)), withNodeNames(err, s.nodes)
	}
	s.fabric, warnings, err = netmodel.NewFabric(s.inputs.Topology, config, netmodel.FabricOptions{
		Workers:      workers,
		RecordFlows:  recordFlows,
		RecordPauses: s.inputs.Config.PFCFile != "",
		Reference:    s.settings.Reference,
		Project:      s.settings.Project,
		FastForward:  s.settings.Replay,
	})
	s.network, s.wired = s.fabric, s.fabric
	return slices.Concat(idle, warnings, idleOnFabric(&config, s.inputs.Topology)), withNodeNames(err, s.nodes)
}

func (s *setup) buildAnalytical() (err error) {
	if err := refuseFaults(&s.settings.Faults); err != nil {
		return err
	}
	s.settings.SendLatency, s.inputs.Config = 0, fabricfile.DefaultConfig()
	s.network, err = netmodel.NewAnalytical(s.inputs.Analytical)
	return err
}
