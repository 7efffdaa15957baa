package training_test

import (
	"math"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/training"
)

// The figures are the specification's worked values.
func TestMemoryOfPublishedLayouts(t *testing.T) {
	for _, c := range []struct {
		job  string
		gpus int
		gib  float64
	}{
		{"{model: llama-3.1-8b, sequence_length: 8192, global_batch: 128, parallel: {cp: 2}}", 8, 60.1},
		{"{model: llama-3.1-405b, sequence_length: 8192, global_batch: 256, parallel: {tp: 8, pp: 8, vpp: 8, cp: 2}}", 512, 66.9},
		{"{model: qwen3-235b, sequence_length: 4096, global_batch: 2048, parallel: {tp: 2, pp: 8, vpp: 4, ep: 32}}", 256, 59.2},
	} {
		device, err := gpu.Find("H100")
		if err != nil {
			t.Fatal(err)
		}
		j, _, err := job.Read("job.yaml", strings.NewReader(c.job))
		if err != nil {
			t.Fatal(err)
		}
		layout, _, err := j.Fit(c.gpus, device)
		if err != nil {
			t.Fatal(err)
		}
		if got := float64(training.New(j, layout, c.gpus, device, 1).Memory().Bytes()) / (1 << 30); math.Abs(got-c.gib) > 0.05 {
			t.Errorf("%s: %.2f GiB, want %.1f", c.job, got, c.gib)
		}
	}
}
