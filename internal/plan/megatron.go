package plan

import (
	"fmt"
	"strings"

	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/training"
)

// arguments holds flags, each with its value, as a shell reads them. They have no text of the user's.
type arguments []string

func (a *arguments) add(applies bool, format string, values ...any) {
	if applies {
		*a = append(*a, fmt.Sprintf(format, values...))
	}
}

// MegatronArguments returns the flags by which Megatron-LM lays a job out in the same way, each
// with its value and quoted for a shell. Those for the model's sizes and the data are left out.
func MegatronArguments(j *job.Job) []string {
	var a arguments
	p := j.Parallel
	a.add(true, "--seq-length %d", j.SequenceLength)
	a.add(true, "--global-batch-size %d", j.GlobalBatch)
	a.add(true, "--micro-batch-size %d", j.MicroBatch)
	a.add(true, "--tensor-model-parallel-size %d", p.TP)
	a.add(j.SequenceParallel, "--sequence-parallel")
	a.add(j.SequenceParallel && j.Overlap.TP, "--tp-comm-overlap")
	a.add(true, "--context-parallel-size %d", p.CP)
	a.add(true, "--pipeline-model-parallel-size %d", p.PP)
	isEven := p.PP == 1 || j.Model.MTPLayers == 0 && j.Model.Layers%(p.PP*p.VPP) == 0
	a.add(isEven && p.VPP > 1, "--num-virtual-stages-per-pipeline-rank %d", p.VPP)
	a.add(!isEven, "--pipeline-model-parallel-layout '%s'", pipelineLayout(j))
	a.add(p.VPP > 1 && !j.Overlap.PP, "--no-overlap-p2p-communication")
	if j.Model.Experts > 0 {
		isDeepEP := p.EP > 1 && j.Dispatcher == job.DeepEP
		a.add(true, "--expert-model-parallel-size %d", p.EP)
		a.add(true, "--expert-tensor-parallel-size %d", p.ETP) // whose default is tp
		a.add(!isDeepEP, "--moe-token-dispatcher-type alltoall")
		a.add(isDeepEP, "--moe-token-dispatcher-type flex")
		a.add(isDeepEP, "--moe-flex-dispatcher-backend deepep")
		a.add(p.EP > 1 && j.Overlap.EP, "--overlap-moe-expert-parallel-comm")
	}
	a.add(j.Recompute != job.RecomputeNone, "--recompute-granularity %s", j.Recompute)
	a.add(j.Recompute == job.Full, "--recompute-method uniform")
	a.add(j.Recompute == job.Full, "--recompute-num-layers 1")
	a.add(j.Sharding != job.ShardNone, "--use-distributed-optimizer")
	if strategy, isFSDP := map[string]string{job.ShardGradients: "optim_grads", job.ShardParameters: "optim_grads_params"}[j.Sharding]; isFSDP {
		a = append(a, "--use-megatron-fsdp", "--data-parallel-sharding-strategy "+strategy, "--no-gradient-accumulation-fusion", "--ckpt-format fsdp_dtensor")
	}
	a.add(j.Overlap.DP, "--overlap-grad-reduce")
	a.add(j.Overlap.DP && j.Sharding != job.ShardNone, "--overlap-param-gather")
	a.add(j.Attention == job.Unfused, "--attention-backend unfused")
	a.add(j.Precision == job.FP8, "--fp8-format hybrid")
	return append(a, "--bf16", "--grad-reduce-in-bf16")
}

// pipelineLayout lists the chunks between bars, with E for the embedding, t for a layer, m
// for one of multi-token prediction and L for the loss.
func pipelineLayout(j *job.Job) string {
	left := strings.Repeat("t", j.Model.Layers) + strings.Repeat("m", j.Model.MTPLayers)
	chunks := make([]string, j.Parallel.PP*j.Parallel.VPP)
	for i := range chunks {
		count := training.ChunkLayers(j, i)
		chunks[i], left = left[:count], left[count:]
	}
	return "E" + strings.Join(chunks, "|") + "L"
}

// Caveats returns what may keep a framework from running a job's layout.
func Caveats(j *job.Job) (warnings []string) {
	if j.Parallel.PP > 1 && (j.Sharding == job.ShardGradients || j.Sharding == job.ShardParameters) {
		warnings = append(warnings, fmt.Sprintf("the fastest layout has sharding: %s in a pipeline, which not every framework can run; "+
			"state sharding: optimizer, or pp: 1, to plan without", j.Sharding))
	}
	return warnings
}
