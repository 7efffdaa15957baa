// Package job reads the job file, which says what model is trained and how it is laid
// out over GPUs, and checks a layout against a cluster. docs/jobs.md is its reference.
//
// The types of this file are the one list of the keys. The reader, sweeps and the
// JSON Schema all follow their tags.
package job

import (
	"github.com/weftsim/weft/internal/model"
	"github.com/weftsim/weft/internal/yamlfile"
)

// Job is the content of a job file, with the defaults filled in. A copy may be given
// another layout.
type Job struct {
	File string
	// Model's File is a further input of a run, unless it is "".
	Model *model.Model
	Keys

	lines map[string]int // by path, such as parallel.tp
	// allowsSequenceParallel is the file's wish, which takes effect when tp is above 1.
	allowsSequenceParallel bool
}

// Keys holds the keys at the top of the file.
type Keys struct {
	StatedModel      *yamlfile.Node `json:"model" jsonschema:"A preset, the path of a Hugging Face config.json or of its folder, or the keys of such a file."`
	SequenceLength   int            `json:"sequence_length" range:"1 16777216" jsonschema:"The tokens in one sequence."`
	GlobalBatch      int            `json:"global_batch" range:"1 4194304" jsonschema:"The sequences in one step, over all GPUs."`
	MicroBatch       int            `json:"micro_batch,omitempty" range:"1 65536" jsonschema:"The sequences in one pass. Default: 1."`
	Precision        string         `json:"precision,omitempty" words:"bf16 fp8" jsonschema:"Of the layers' matrices. Default: bf16."`
	Parallel         Parallel       `json:"parallel,omitempty" jsonschema:"The degrees of parallelism. Data parallelism takes the GPUs that are left."`
	SequenceParallel bool           `json:"sequence_parallel,omitempty" jsonschema:"Splits the tokens between blocks over the tp GPUs. Default: true if tp is above 1."`
	Recompute        string         `json:"recompute,omitempty" words:"none selective full" jsonschema:"selective repeats the attention core, full the layer. Default: none."`
	Sharding         string         `json:"sharding,omitempty" words:"none optimizer gradients parameters" jsonschema:"ZeRO's stages 0 to 3, the last being FSDP. Default: optimizer."`
	Attention        string         `json:"attention,omitempty" words:"flash flash1 unfused" jsonschema:"flash is today's fused kernels, flash1 those of 2023. Default: flash."`
	Overlap          Overlap        `json:"overlap,omitempty" words:"dp tp pp ep" jsonschema:"The transfers that run beside compute. Default: [dp]."`
	Dispatcher       string         `json:"dispatcher,omitempty" words:"alltoall deepep" jsonschema:"How tokens reach their experts. Default: alltoall."`
	ExpertImbalance  float64        `json:"expert_imbalance,omitempty" range:"1 65536" jsonschema:"The busiest expert's load over the mean, at most the experts over those per token. Default: 1."`
	ComputeScale     float64        `json:"compute_scale,omitempty" range:"0.001 1000" jsonschema:"A factor on all compute times. Default: 1."`
}

// Parallel holds the keys under parallel.
type Parallel struct {
	TP  int `json:"tp,omitempty" range:"1 4096" jsonschema:"Tensor parallelism: the GPUs that split a layer's matrices. Default: 1."`
	PP  int `json:"pp,omitempty" range:"1 8192" jsonschema:"Pipeline stages. Default: 1."`
	VPP int `json:"vpp,omitempty" range:"1 8192" jsonschema:"The chunks of the model on each stage; more than 1 interleaves them. Default: 1."`
	CP  int `json:"cp,omitempty" range:"1 131072" jsonschema:"Context parallelism: the GPUs that split a sequence. Default: 1."`
	EP  int `json:"ep,omitempty" range:"1 65536" jsonschema:"Expert parallelism: the GPUs that share out a layer's experts. Default: 1."`
	ETP int `json:"etp,omitempty" range:"1 4096" jsonschema:"The GPUs that split each expert. Default: 1."`
}

// Overlap says which kinds of transfer run beside compute.
type Overlap struct{ DP, TP, PP, EP bool }

// The values of Precision.
const (
	BF16 = "bf16"
	FP8  = "fp8"
)

// The values of Recompute.
const (
	RecomputeNone = "none"
	Selective     = "selective"
	Full          = "full"
)

// The values of Sharding, which are ZeRO's stages 0 to 3.
const (
	ShardNone       = "none"
	ShardOptimizer  = "optimizer"
	ShardGradients  = "gradients"
	ShardParameters = "parameters"
)

// The values of Attention.
const (
	Flash   = "flash"
	Flash1  = "flash1"
	Unfused = "unfused"
)

// The values of Dispatcher.
const (
	AllToAll = "alltoall"
	DeepEP   = "deepep"
)

// The paths of the keys that make up a layout.
const (
	TPKey         = "parallel.tp"
	PPKey         = "parallel.pp"
	VPPKey        = "parallel.vpp"
	CPKey         = "parallel.cp"
	EPKey         = "parallel.ep"
	ETPKey        = "parallel.etp"
	MicroBatchKey = "micro_batch"
	RecomputeKey  = "recompute"
	ShardingKey   = "sharding"
)

// The paths of the other keys that rules depend on.
const (
	modelKey            = "model"
	sequenceKey         = "sequence_length"
	batchKey            = "global_batch"
	precisionKey        = "precision"
	sequenceParallelKey = "sequence_parallel"
	attentionKey        = "attention"
	dispatcherKey       = "dispatcher"
	imbalanceKey        = "expert_imbalance"
)

func defaults() Keys {
	return Keys{
		MicroBatch: 1, Precision: BF16, Parallel: Parallel{1, 1, 1, 1, 1, 1}, SequenceParallel: true, Recompute: RecomputeNone,
		Sharding: ShardOptimizer, Attention: Flash, Overlap: Overlap{DP: true}, Dispatcher: AllToAll, ExpertImbalance: 1, ComputeScale: 1,
	}
}

// States reports whether the file has a key, given by its path, such as parallel.tp.
func (j *Job) States(path string) bool { return j.lines[path] > 0 }

// SetParallel changes the degrees of parallelism, and SequenceParallel with them.
func (j *Job) SetParallel(p Parallel) {
	j.Parallel, j.SequenceParallel = p, j.allowsSequenceParallel && p.TP > 1
}
