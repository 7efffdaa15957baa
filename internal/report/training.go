package report

import "github.com/weftsim/weft/internal/gpu"

// Training holds the figures by which a job's step is judged. Its rates are 0 for a run
// that is incomplete.
type Training struct {
	Model      string `json:"model"`
	Parameters int64  `json:"parameters"`

	TokensPerSecond float64 `json:"tokens_per_second"`
	TFLOPSPerGPU    float64 `json:"tflops_per_gpu"`
	// MFU is that over PeakTFLOPS, the GPU's dense peak at the Precision.
	MFU        float64 `json:"mfu"`
	PeakTFLOPS float64 `json:"peak_tflops"`
	Precision  string  `json:"precision"`

	// MemoryBytes is an estimate for a GPU of the fullest stage, of which StateBytes are
	// weights, gradients and the optimizer's, and the rest activations.
	MemoryBytes   int64 `json:"memory_bytes"`
	StateBytes    int64 `json:"state_bytes"`
	CapacityBytes int64 `json:"capacity_bytes"`
	Fits          bool  `json:"fits"`
}

// Describe gives a line for each figure, with its label.
func (t *Training) Describe(gpus int, line func(label, format string, args ...any)) {
	if t.TokensPerSecond > 0 {
		line("Throughput", "%.0f tokens/s, %.1f for each GPU", t.TokensPerSecond, t.TokensPerSecond/float64(gpus))
		line("MFU", "%.1f%%: %.1f TFLOP/s for each GPU, of the %s peak of %.0f", 100*t.MFU, t.TFLOPSPerGPU, t.Precision, t.PeakTFLOPS)
	}
	verdict := map[bool]string{true: "fits", false: "does not fit"}[t.Fits]
	line("Memory per GPU", "%.1f GiB (state %.1f, activations %.1f), which %s in %.0f GiB",
		gpu.GiB(t.MemoryBytes), gpu.GiB(t.StateBytes), gpu.GiB(t.MemoryBytes-t.StateBytes), verdict, gpu.GiB(t.CapacityBytes))
}
