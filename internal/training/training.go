// Package training turns a job, which is a model and a layout, into compute times, memory
// and a program for a cluster's ranks. docs/training.md describes the model.
package training

import (
	"math"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/model"
)

// valueBytes is the size of all that travels, gradients and fp8 jobs included.
const valueBytes = 2

// Step is a job on a number of GPUs. It never changes.
type Step struct {
	*job.Job
	job.Layout
	GPUs   int
	Device gpu.GPU

	// Of one GPU and one micro-batch: the tokens, those between blocks, and the experts' rows.
	tokens, blockTokens, expertRows float64
	kernels                         kernels
}

// New returns the step of a job that fits. The scale multiplies its compute times.
func New(j *job.Job, layout job.Layout, gpus int, device gpu.GPU, scale float64) *Step {
	p := j.Parallel
	s := &Step{Job: j, Layout: layout, GPUs: gpus, Device: device, tokens: float64(j.MicroBatch) * float64(j.SequenceLength) / float64(p.CP)}
	if s.blockTokens = s.tokens; j.SequenceParallel {
		s.blockTokens /= float64(p.TP)
	}
	s.expertRows = s.tokens / float64(p.TP) * float64(j.Model.ExpertsPerToken*p.ETP)
	s.kernels = newKernels(device, gpus, j.Precision == job.FP8, scale*j.ComputeScale)
	return s
}

// chunk is the part of the model that one stage runs in one pass.
type chunk struct {
	layers                []model.Layer
	hasEmbedding, hasHead bool
}

// ChunkLayers returns how many layers a chunk has. They are cut evenly, and the excess is
// taken back from the two ends in turn, which have the embedding and the head.
func ChunkLayers(j *job.Job, chunk int) int {
	layers, chunks := j.Model.Layers+j.Model.MTPLayers, j.Parallel.PP*j.Parallel.VPP
	most := (layers + chunks - 1) / chunks
	if excess := most*chunks - layers; chunk < excess/2 || chunk >= chunks-(excess+1)/2 {
		return most - 1
	}
	return most
}

// chunks returns them all. Chunk c belongs to stage c modulo pp.
func (s *Step) chunks() []chunk {
	chunks, next := make([]chunk, s.Parallel.PP*s.Parallel.VPP), 0
	for i := range chunks {
		for range ChunkLayers(s.Job, i) {
			chunks[i].layers, next = append(chunks[i].layers, s.Model.Layer(next)), next+1
		}
	}
	chunks[0].hasEmbedding, chunks[len(chunks)-1].hasHead = true, true
	return chunks
}

// weights counts those of one GPU, without norms and biases.
type weights struct{ dense, expert float64 }

func (w weights) plus(other weights) weights {
	return weights{w.dense + other.dense, w.expert + other.expert}
}

func (s *Step) weightsOf(c chunk) (w weights) {
	m, p := s.Model, s.Parallel
	count := func(matrices []model.Matrix) (total float64) {
		for _, matrix := range matrices {
			total += float64(matrix.In * matrix.Out)
		}
		return total
	}
	for _, layer := range c.layers {
		if w.dense += count(m.AttentionMatrices(p.TP)) + count(m.MLPMatrices(s.mlpWidth(layer))); layer.IsMoE {
			w = w.plus(weights{float64(m.Hidden * m.Experts), float64(float64(m.Experts/p.EP) * count(m.MLPMatrices(s.expertWidth())))})
		}
	}
	end := float64(float64(m.Vocabulary) * float64(m.Hidden) / float64(p.TP))
	if c.hasEmbedding {
		w.dense += end
	}
	if c.hasHead && (!m.Tied || p.PP > 1) {
		w.dense += end
	}
	return w
}

// shard returns a GPU's part of some weights, once they are divided among their replicas.
func (s *Step) shard(w weights) float64 {
	return w.dense/float64(s.DP*s.Parallel.CP) + w.expert/float64(max(s.EDP, 1))
}

// mlpWidth returns one GPU's part of a layer's dense MLP or shared expert.
func (s *Step) mlpWidth(layer model.Layer) float64 {
	if layer.IsMoE {
		return float64(s.Model.SharedWidth) / float64(s.Parallel.TP)
	}
	return float64(s.Model.Width) / float64(s.Parallel.TP)
}

func (s *Step) expertWidth() float64 { return float64(s.Model.ExpertWidth) / float64(s.Parallel.ETP) }

// skew returns the load of the GPU with the busiest expert over the mean, or 0 if all are
// alike. The other experts share the remaining tokens evenly.
func (s *Step) skew() float64 {
	if s.ExpertImbalance == 1 || s.Parallel.EP == 1 {
		return 0
	}
	experts, own := float64(s.Model.Experts), float64(s.Model.Experts/s.Parallel.EP)
	return max(1, min((s.ExpertImbalance+(own-1)*(experts-s.ExpertImbalance)/(experts-1))/own, float64(s.Parallel.EP)))
}

func (s *Step) expertGroup() collectives.Group {
	return collectives.Group{Stride: s.Parallel.ETP, Size: s.Parallel.EP}
}

// nanoseconds keeps even an absurd time from overflowing, so that the run can refuse it.
func nanoseconds(t float64) engine.Time { return engine.Time(math.Round(min(t, 1<<56))) }

// sum adds its terms as they are, whereas x*y + z would round once on arm64 and twice on amd64.
//
//go:noinline
func sum(terms ...float64) (total float64) {
	for _, term := range terms {
		total += term
	}
	return total
}

// warmUp returns the forward passes that a stage runs before it alternates.
func (s *Step) warmUp(stage int) int {
	p := s.Parallel
	if p.VPP == 1 {
		return min(p.PP-1-stage, s.MicroBatches)
	}
	return min(2*(p.PP-1-stage)+(p.VPP-1)*p.PP, s.MicroBatches*p.VPP)
}
