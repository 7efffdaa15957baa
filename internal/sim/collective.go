package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/report"
)

// CollectiveTest times one operation at several sizes, as nccl-tests does.
type CollectiveTest struct {
	Op    collectives.Op
	Ranks int // the topology's first

	inputs   Inputs
	settings Settings

	longest engine.Time // of the sizes that have run
	caveats []string    // of that size
}

// NewCollectiveTest reads the network's files. Zero ranks mean all.
func NewCollectiveTest(settings Settings, op collectives.Op, ranks int) (t *CollectiveTest, warnings []string, err error) {
	var found findings
	inputs := readFile(&found, settings.NetworkFile, readNetwork)
	inputs.Config = fabricfile.DefaultConfig()
	if settings.ConfigFile != "" {
		config := readFile(&found, settings.ConfigFile, fabricfile.ReadConfig)
		inputs.Config.Network, inputs.Config.Changes = config.Network, config.Changes
		if config.FCTFile != "" || config.PFCFile != "" {
			found.add([]string{settings.ConfigFile + ": FCT_OUTPUT_FILE and PFC_OUTPUT_FILE have no effect: weft collective writes no files"}, nil)
		}
	}
	if found.err != nil {
		return nil, found.warnings, found.err
	}
	if inputs.Topology == nil {
		return nil, found.warnings, fmt.Errorf("%s: found an analytical network, expected a topology or a cluster for NCCL's algorithms to run on", settings.NetworkFile)
	}
	found.add(nil, inputs.requireGPU())
	if found.add(configureFabric(&inputs, &settings)); found.err != nil {
		return nil, found.warnings, found.err
	}
	var idle idleFlags
	idle.add(settings.Jitter > 0, "--jitter", "it multiplies compute times, and weft collective has none")
	found.add(idle, nil)
	settings.Jitter = 0
	const monitors = true // or the warning would send users to a flag that this command lacks
	found.add(idleInFiles(&inputs, &settings, monitors), nil)
	gpus := inputs.GPUs()
	if ranks > gpus {
		return nil, found.warnings, fmt.Errorf("found %d ranks, expected at most the %d GPUs of %s", ranks, gpus, settings.NetworkFile)
	}
	return &CollectiveTest{Op: op, Ranks: cmp.Or(ranks, gpus), inputs: inputs, settings: settings}, found.warnings, nil
}

// Servers returns the GPUs in each server, and their name.
func (t *CollectiveTest) Servers() (gpus int, name string) {
	if c := t.inputs.Cluster; c != nil {
		return c.GPUsPerServer, c.Device.Name
	}
	return t.inputs.Topology.GPUsPerServer, cmp.Or(t.inputs.Topology.GPUType, "GPU")
}

// SendLatency returns the time before each flow starts, whose default depends on the transport.
func (t *CollectiveTest) SendLatency() engine.Time { return t.settings.SendLatency }

// IsNCCL reports whether the sizes run as NCCL's do on real hardware.
func (t *CollectiveTest) IsNCCL() bool { return t.settings.NCCL }

// IsFlow reports whether the sizes run at flow fidelity.
func (t *CollectiveTest) IsFlow() bool { return t.settings.IsFlow() }

func (t *CollectiveTest) hasShares() bool {
	return t.Op == collectives.AllGather || t.Op == collectives.ReduceScatter || t.Op == collectives.AllToAll
}

// ShareBytes returns one rank's share of a buffer, or all of one that has no shares.
func (t *CollectiveTest) ShareBytes(bufferBytes int64) int64 {
	if t.hasShares() {
		return bufferBytes / int64(t.Ranks)
	}
	return bufferBytes
}

// Caveats returns the warnings that show only once sizes have run. They are those
// of the longest, so a failure is said to come too late only if no size met it.
func (t *CollectiveTest) Caveats() []string { return t.caveats }

// Collective is one size of a CollectiveTest, alone on an idle network.
type Collective struct {
	bytes   int64
	test    *CollectiveTest
	setup   setup
	runtime *collectives.Runtime
	live    liveState
}

// shareAlignment is the multiple of bytes to which nccl-tests rounds a rank's
// share of a buffer down.
const shareAlignment = 16

// Prepare sets up one size. An error means that the inputs do not fit together, or
// the memory.
func (t *CollectiveTest) Prepare(bytes int64) (c *Collective, warnings []string, err error) {
	if t.hasShares() {
		bytes -= bytes % int64(t.Ranks*shareAlignment)
	}
	c = &Collective{bytes: bytes, test: t, setup: setup{inputs: t.inputs, settings: t.settings}}
	if err := checkSetupFits(&c.setup); err != nil {
		return nil, nil, err
	}
	if warnings, err = c.setup.buildFabric(); err != nil {
		return nil, warnings, err
	}
	var more []string
	options := algorithmOptions(&t.inputs, &t.settings)
	options.Record, options.CallName = []int{0}, func(int32) string { return fmt.Sprintf("%s of %d bytes", t.Op, bytes) }
	job := t.job(bytes)
	c.runtime, more, err = collectives.New(c.setup.network, job, options)
	if bytes > 0 { // no option acts on a size that rounds to nothing, though it may on the others
		warnings = slices.Concat(warnings, more, idleAlgorithm(&t.settings, job.Calls))
	}
	if err != nil {
		return nil, warnings, err
	}
	return c, warnings, footprintOf(&c.setup, c.runtime.Peak()).Check(t.settings.Memory)
}

// job makes the call as a workload's forward phase would on a tensor-parallel group.
func (t *CollectiveTest) job(bytes int64) collectives.Job {
	call := collectives.Call{Op: t.Op, Bytes: bytes, Group: collectives.Group{Stride: 1, Size: t.Ranks}, Cycle: t.Ranks, Tensor: true}
	if t.Op == collectives.Transfer {
		return shiftJob(call)
	}
	return collectives.Job{
		Ranks: t.Ranks, Calls: []collectives.Call{call},
		Scripts: [][]collectives.Step{{{Kind: collectives.Issue}, {Kind: collectives.Wait}}},
	}
}

// shiftJob has every member of a transfer's group send to the next, all at once.
func shiftJob(transfer collectives.Call) collectives.Job {
	ranks := transfer.Group.Size
	job := collectives.Job{Ranks: ranks, Scripts: make([][]collectives.Step, ranks)}
	for from := 0; from < ranks && ranks > 1; from++ {
		transfer.From, transfer.To = from, (from+1)%ranks
		job.Calls = append(job.Calls, transfer)
		for _, end := range []int{transfer.From, transfer.To} {
			job.Scripts[end] = append(job.Scripts[end], collectives.Step{Kind: collectives.Issue, Call: int32(from)})
		}
	}
	return job
}

// Timing is a row of nccl-tests' table.
type Timing struct {
	Bytes            int64       // after rounding
	Time             engine.Time // until the last rank is done
	AlgGBps, BusGBps float64     // 0 if nothing had to be sent
	Algorithm        string      // empty likewise
	Protocol         string      // under NCCL's model alone, as are the Channels
	Channels         int
	ContendedShare   *float64 // as in report.Summary
}

// Estimate may be called before Run.
func (c *Collective) Estimate() Estimate {
	return estimateOf(&c.setup, c.runtime.Volume(), c.runtime.Peak())
}

// Run simulates the collective, once.
func (c *Collective) Run(ctx context.Context) (Timing, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var reached engine.Time
	err := c.runtime.Run(ctx, func(now engine.Time) engine.Time {
		reached = now
		c.live.pause(now)
		if err := outgrown(c.test.settings.Memory); err != nil {
			stop(err)
		}
		return engine.Never
	})
	if c.live.end(err); err != nil {
		c.keepCaveats(reached, false)
		return Timing{}, withNodeNames(err, c.setup.nodes)
	}
	timing := Timing{Bytes: c.bytes, ContendedShare: contendedShare(&c.setup)}
	for _, rank := range c.runtime.Totals() {
		timing.Time = max(timing.Time, rank.Finish)
	}
	if c.keepCaveats(timing.Time, true); timing.Time > 0 {
		timing.Algorithm = c.runtime.Timeline(0).Calls[0].Algorithm
		timing.AlgGBps = float64(c.bytes) / float64(timing.Time)
		timing.BusGBps = timing.AlgGBps * report.BusFactor(c.test.Op.String(), c.test.Ranks)
	}
	if cluster := c.setup.inputs.nccl; cluster != nil && timing.Time > 0 {
		tuning, err := collectives.Tune(cluster, c.test.Op, c.test.Ranks, c.bytes)
		timing.Algorithm, timing.Protocol, timing.Channels = tuning.Algorithm, tuning.Protocol, tuning.Channels
		return timing, err
	}
	return timing, nil
}

func (c *Collective) keepCaveats(reached engine.Time, complete bool) {
	if t := c.test; reached >= t.longest {
		t.longest, t.caveats = reached, slices.Concat(networkWarnings(&c.setup, reached, complete), idleAfterRun(&c.setup, reached, complete))
	}
}
