package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/topogen"
)

// The scenarios' clusters.
const (
	gpusPerServer = 8
	minGPUs       = 2 * gpusPerServer
	maxGPUs       = 1 << 17
)

// scenario is a load that grows with the cluster. Except in the training step,
// each GPU sends the same flows at any size from 256 GPUs up, so that the cost
// of a packet-hop can be compared between sizes. The permutations have one size.
type scenario struct {
	name string
	// A built-in scenario has one of these two; a user's files have neither.
	workload func(gpus int) string
	model    func(context.Context, trial) (sample, error)
	// network writes the file of a workload that does not run on clusterOf's.
	network func(gpus int, w io.Writer) error
	flows   bool // at flow fidelity
}

func builtIn() []scenario {
	return []scenario{
		{name: "nvlink-rings", workload: nvlinkRings},
		{name: "rail-rings", workload: railRings},
		{name: "all-to-all", workload: allToAll},
		{name: "incast", model: runIncast},
		{name: "training-step", workload: trainingStep},
		{name: "phold", model: runPHOLD},
		{name: "permutation-uet", workload: permutation, network: twoTiers("transport: uet, routing: spray")},
		{name: "permutation-roce", workload: permutation, network: twoTiers("transport: roce, routing: ecmp, congestion: dcqcn")},
		{name: "flow-rail-rings", workload: railRings, flows: true},
		{name: "flow-all-to-all", workload: allToAll, network: writeOversubscribed, flows: true},
		{name: "flow-training-step", workload: trainingStep, flows: true},
	}
}

// workloadText returns a file of the given rows, which lack their first two fields.
func workloadText(gpus, tp, ep int, rows ...string) string {
	text := fmt.Sprintf("HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: %d ep: %d pp: 1 vpp: 1 ga: 1 all_gpus: %d "+
		"checkpoints: 0 checkpoint_initiates: 0\n%d\n", tp, ep, gpus, len(rows))
	for i, row := range rows {
		text += fmt.Sprintf("layer%d -1 %s\n", i, row)
	}
	return text
}

func nvlinkRings(gpus int) string {
	return workloadText(gpus, gpusPerServer, 1, fmt.Sprintf("1000 ALLREDUCE %d 1 NONE 0 1 NONE 0 100", 32<<20))
}

// railRings uses expert groups, which are data-parallel groups of a chosen
// size: a ring through all servers would have more flows per GPU as they grow.
func railRings(gpus int) string {
	servers := min(gpus/gpusPerServer, 32)
	return workloadText(gpus, gpusPerServer, servers, fmt.Sprintf("1000 ALLREDUCE_EP %d 1 NONE 0 1 NONE 0 100", servers<<20))
}

// allToAll crosses rails, so most of its flows are hashed onto the spines.
func allToAll(gpus int) string {
	group := min(gpus, 64)
	return workloadText(gpus, group, 1, fmt.Sprintf("1000 ALLTOALL %d 1 NONE 0 1 NONE 0 100", group*256<<10))
}

// trainingStep has two sequence-parallel transformer layers, whose gradients
// are reduced over all servers while the backward pass goes on.
func trainingStep(gpus int) string {
	const activations, gradients = 4 << 20, 8 << 20
	column := fmt.Sprintf("50000 ALLGATHER %d 50000 REDUCESCATTER %[1]d 50000 NONE 0 100", activations)
	row := fmt.Sprintf("50000 REDUCESCATTER %d 50000 ALLGATHER %[1]d 50000 REDUCESCATTER %d 100", activations, gradients)
	return workloadText(gpus, gpusPerServer, 1, column, row, column, row)
}

// gpusPerToR is the most that a ToR of the Spectrum-X template has.
const gpusPerToR = 64

func clusterOf(gpus int) (*topogen.Fabric, error) { return railsOf(gpus, gpusPerToR) }

func railsOf(gpus, spines int) (*topogen.Fabric, error) {
	fabric, _, err := topogen.New(topogen.Options{
		"topo": "Spectrum-X", "g": strconv.Itoa(gpus), "app": strconv.Itoa(max(gpus/gpusPerToR, 64)), "psn": strconv.Itoa(spines),
	})
	return fabric, err
}

func writeRails(gpus, spines int, w io.Writer) error {
	cluster, err := railsOf(gpus, spines)
	if err != nil {
		return err
	}
	return cluster.Write(w)
}

// writeOversubscribed gives each ToR one uplink for every two GPUs.
func writeOversubscribed(gpus int, w io.Writer) error {
	return writeRails(gpus, min(gpus/gpusPerServer, gpusPerToR)/2, w)
}

// misfit says why the options do not allow the scenario, if they do not.
func (s scenario) misfit(o *Options) error {
	switch {
	case o.Fidelity != "" && s.flows != (o.Fidelity == report.FlowFidelity):
		return fmt.Errorf("%s is not a scenario of %s fidelity", s.name, o.Fidelity)
	case o.Peer != "" && s.flows:
		return fmt.Errorf("%s has no packets, so a peer cannot run it", s.name)
	case o.Peer != "" && (s.workload == nil || s.network != nil):
		return fmt.Errorf("no workload file can express %s, so a peer cannot run it", s.name)
	default:
		return nil
	}
}

// chooseScenarios returns the named scenarios, or all that can be run.
func chooseScenarios(o *Options) ([]scenario, error) {
	if gpus := o.GPUs; gpus < minGPUs || gpus > maxGPUs || gpus&(gpus-1) != 0 {
		return nil, fmt.Errorf("found %d GPUs, expected a power of two from %d to %d", gpus, minGPUs, maxGPUs)
	}
	all := builtIn()
	if len(o.Scenarios) == 0 {
		return slices.DeleteFunc(all, func(s scenario) bool { return s.misfit(o) != nil }), nil
	}
	var known []string
	for _, s := range all {
		known = append(known, s.name)
	}
	var chosen []scenario
	for _, name := range o.Scenarios {
		i, err := textfile.Keyword(name, known, "a scenario")
		if err != nil {
			return nil, err
		}
		if err := all[i].misfit(o); err != nil {
			return nil, err
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// prepare writes the scenario's files, if it has any, to a folder.
func (s scenario) prepare(options *Options, dir string) (trial, error) {
	t := trial{Name: s.name, GPUs: options.GPUs, Settings: sim.DefaultSettings()}
	settings := &t.Settings
	settings.Replay, settings.NVLS, settings.PXN, settings.SendLatency = options.Replay, options.NVLS, options.PXN, options.SendLatency
	if settings.Fidelity = options.Fidelity; s.flows {
		settings.Fidelity = report.FlowFidelity
	}
	switch {
	case s.model != nil:
		return t, nil
	case s.workload == nil:
		settings.WorkloadFile, settings.NetworkFile, settings.ConfigFile = options.Workload, options.Network, options.Config
		return t, nil
	}
	settings.WorkloadFile, settings.NetworkFile = filepath.Join(dir, "workload.txt"), filepath.Join(dir, "topology.txt")
	return t, cmp.Or(os.WriteFile(settings.WorkloadFile, []byte(s.workload(t.GPUs)), 0o666), atomicfile.Write(settings.NetworkFile, func(w io.Writer) error {
		if s.network != nil {
			return s.network(t.GPUs, w)
		}
		return writeRails(t.GPUs, gpusPerToR, w)
	}))
}
