package sim

import (
	"errors"
	"fmt"
	"math"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/training"
)

// prepareJob is a job's part of the set-up, before the network is built.
func prepareJob(s *setup) (warnings []string, err error) {
	j, given := s.inputs.Job, &s.settings
	device, err := deviceOf(&s.inputs, given.NetworkFile)
	if err != nil {
		return nil, err
	}
	layout, warnings, err := j.Fit(s.inputs.GPUs(), device)
	flags := idleFlags(idleSettings(s))
	flags.addForAmounts(given, true, s.inputs.GPUs() > 1)
	warnings = append(warnings, flags...)
	if s.inputs.nccl == nil && j.Parallel.EP > 1 && (j.Dispatcher == job.DeepEP || j.ExpertImbalance != 1) {
		err = errors.Join(err, &textfile.Problem{File: j.File, Cause: "dispatcher: deepep and expert_imbalance need a cluster file, and no system file; SimAI's and ASTRA-sim's all-to-alls have neither"})
	}
	if err = errors.Join(err, s.chooseDimensions(), s.checkSlowRanks(), given.checkTraceRanks(s.inputs.GPUs())); err != nil {
		return warnings, err
	}
	s.step = training.New(j, layout, s.inputs.GPUs(), device, given.ComputeScale)
	_, gathersShares := s.system.Classic[collectives.AllGather]
	if s.program, err = training.Compile(s.step, training.Options{Passes: given.Passes, CommScale: given.CommScale, GathersShares: gathersShares}); err != nil {
		return warnings, err
	}
	if s.size = s.program.Size(); !s.step.Fits() {
		warnings = append(warnings, fmt.Sprintf("%s: the layout needs about %.1f GiB on a GPU, which has %.0f; more tp, pp or sharding, recomputation or a smaller micro_batch would help",
			j.File, gpu.GiB(s.step.Memory().Bytes()), gpu.GiB(device.MemoryBytes)))
	}
	return append(warnings, s.system.IdleWarnings(&s.program.Job, s.dims)...), nil
}

// deviceOf returns the GPU of a cluster, or the preset for a topology's type.
func deviceOf(in *Inputs, file string) (gpu.GPU, error) {
	switch {
	case in.Cluster != nil:
		return in.Cluster.Device, nil
	case in.Topology == nil:
		return gpu.GPU{}, fmt.Errorf("%s: a job needs to know its GPU, which an analytical network does not say; give it a cluster file", file)
	case in.Topology.GPUType == "A100" || in.Topology.GPUType == "A800":
		return gpu.Find("A100-SXM-80GB")
	}
	device, err := gpu.Find(in.Topology.GPUType)
	if err != nil {
		err = fmt.Errorf("%s: a job needs to know its GPU: %w", file, err)
	}
	return device, err
}

// trainingOf returns nil without a step.
func trainingOf(s *training.Step, summary *report.Summary) *report.Training {
	if s == nil {
		return nil
	}
	memory := s.Memory()
	t := &report.Training{
		Model: s.Model.Name, Parameters: s.Model.Parameters(), PeakTFLOPS: s.Device.TFLOPS, Precision: s.Precision,
		MemoryBytes: memory.Bytes(), StateBytes: memory.StateBytes, CapacityBytes: s.Device.MemoryBytes, Fits: s.Fits(),
	}
	if s.Precision == job.FP8 {
		t.PeakTFLOPS *= 2
	}
	if summary.Complete && summary.Finish > 0 {
		t.TokensPerSecond = float64(s.GlobalBatch) * float64(s.SequenceLength) * float64(summary.Passes) / (float64(summary.Finish) / 1e9)
		t.TFLOPSPerGPU = math.Round(s.Model.FLOPsPerToken(s.SequenceLength)) * t.TokensPerSecond / float64(s.GPUs) / 1e12
		t.MFU = t.TFLOPSPerGPU / t.PeakTFLOPS
	}
	return t
}
