package sim

import (
	"cmp"
	"context"
	"fmt"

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
}

// NewCollectiveTest reads the network's files. Zero ranks mean all.
func NewCollectiveTest(settings Settings, op collectives.Op, ranks int) (t *CollectiveTest, warnings []string, err error) {
	var found findings
	inputs := readFile(&found, settings.NetworkFile, readNetwork)
	inputs.Config = fabricfile.DefaultConfig()
	if settings.ConfigFile != "" {
		inputs.Config.Network = readFile(&found, settings.ConfigFile, fabricfile.ReadConfig).Network
	}
	if found.err != nil {
		return nil, found.warnings, found.err
	}
	if inputs.Topology == nil {
		return nil, found.warnings, fmt.Errorf("%s: found an analytical network, expected a topology for NCCL's algorithms to run on", settings.NetworkFile)
	}
	gpus := inputs.GPUs()
	if ranks > gpus {
		return nil, found.warnings, fmt.Errorf("found %d ranks, expected at most the %d GPUs of %s", ranks, gpus, settings.NetworkFile)
	}
	return &CollectiveTest{op, cmp.Or(ranks, gpus), inputs, settings}, found.warnings, nil
}

// Collective is one size of a CollectiveTest, alone on an idle network.
type Collective struct {
	Bytes   int64
	test    *CollectiveTest
	runtime *collectives.Runtime
}

// shareAlignment is the multiple of bytes to which nccl-tests rounds a rank's
// share of a buffer down.
const shareAlignment = 16

// Prepare sets up one size. An error means that the inputs do not fit together.
func (t *CollectiveTest) Prepare(bytes int64) (c *Collective, warnings []string, err error) {
	if t.Op != collectives.AllReduce && t.Op != collectives.Broadcast {
		bytes -= bytes % int64(t.Ranks*shareAlignment)
	}
	s := setup{inputs: t.inputs, settings: t.settings}
	if warnings, err = s.buildFabric(); err != nil {
		return nil, warnings, err
	}
	runtime, more, err := collectives.New(s.network, t.job(bytes), collectives.Options{
		NVLS: t.settings.NVLS, NVLSTree: t.settings.NVLSTree, PXN: t.settings.PXN, Algorithm: t.settings.Algorithm,
		Replay: t.settings.Replay, Reference: t.settings.Reference, Record: []int{0}, CallName: func(int32) string { return fmt.Sprintf("%s of %d bytes", t.Op, bytes) },
	})
	return &Collective{bytes, t, runtime}, append(warnings, more...), err
}

// job makes the call as a workload's forward phase would on a tensor-parallel group.
func (t *CollectiveTest) job(bytes int64) collectives.Job {
	return collectives.Job{
		Ranks:   t.Ranks,
		Calls:   []collectives.Call{{Op: t.Op, Bytes: bytes, Group: collectives.Group{Stride: 1, Size: t.Ranks}, Cycle: t.Ranks, Tensor: true}},
		Scripts: [][]collectives.Step{{{Kind: collectives.Issue}, {Kind: collectives.Wait}}},
	}
}

// Timing is a row of nccl-tests' table.
type Timing struct {
	Time             engine.Time // until the last rank is done
	AlgGBps, BusGBps float64     // 0 if nothing had to be sent
	Algorithm        string      // empty likewise
}

// Run simulates the collective, once.
func (c *Collective) Run(ctx context.Context) (Timing, error) {
	if err := c.runtime.Run(ctx, nil); err != nil {
		return Timing{}, err
	}
	timing := Timing{Algorithm: c.runtime.Timeline(0).Calls[0].Algorithm}
	for _, rank := range c.runtime.Totals() {
		timing.Time = max(timing.Time, rank.Finish)
	}
	if timing.Time > 0 {
		timing.AlgGBps = float64(c.Bytes) / float64(timing.Time)
		timing.BusGBps = timing.AlgGBps * report.BusFactor(c.test.Op.String(), c.test.Ranks)
	}
	return timing, nil
}
