// Package training turns a job, which is a model and a layout, into compute times, memory
// and a program for a cluster's ranks. docs/jobs.md describes the model.
package training

import (
	"math"
	"slices"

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
	chunks                          []chunk // chunk c belongs to stage c modulo pp
	memory                          Memory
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
	s.chunks = s.cutModel()
	s.memory = s.fullestStage()
	return s
}

// chunk is the part of the model that one stage runs in one pass.
type chunk struct {
	layers                []model.Layer
	hasEmbedding, hasHead bool
	weights               weights
}

// LongestChunk returns its layers, where so many are cut into so many chunks.
func LongestChunk(layers, chunks int) int { return (layers + chunks - 1) / chunks }

// ChunkLayers returns how many layers a chunk has. They are cut evenly, and the excess is
// taken back from the two ends in turn, which have the embedding and the head.
func ChunkLayers(j *job.Job, chunk int) int {
	layers, chunks := j.Model.Layers+j.Model.MTPLayers, j.Parallel.PP*j.Parallel.VPP
	most := LongestChunk(layers, chunks)
	if excess := most*chunks - layers; chunk < excess/2 || chunk >= chunks-(excess+1)/2 {
		return most - 1
	}
	return most
}

// cutModel works out each kind of layer once, as a plan cuts the model for millions of layouts.
func (s *Step) cutModel() []chunk {
	m, p := s.Model, s.Parallel
	chunks, layers := make([]chunk, p.PP*p.VPP), make([]model.Layer, m.Layers+m.MTPLayers)
	for i := range layers {
		layers[i] = m.Layer(i)
	}
	weightsOf := byKind(s.weightsOf)
	for i := range chunks {
		c, count := &chunks[i], ChunkLayers(s.Job, i)
		c.layers, layers = layers[:count], layers[count:]
		for _, layer := range c.layers {
			own := weightsOf(layer)
			c.weights = c.weights.plus(own[0]).plus(own[1])
		}
	}
	first, last, end := &chunks[0], &chunks[len(chunks)-1], float64(float64(m.Vocabulary)*float64(m.Hidden)/float64(p.TP))
	first.hasEmbedding, last.hasHead = true, true
	if first.weights.dense += end; !m.Tied || p.PP > 1 {
		last.weights.dense += end
	}
	return chunks
}

// byKind returns a function that calls another once for each of a model's few kinds of layer.
func byKind[T any](of func(model.Layer) T) func(model.Layer) T {
	var kinds []model.Layer
	var values []T
	return func(layer model.Layer) T {
		i := slices.Index(kinds, layer)
		if i < 0 {
			i, kinds, values = len(kinds), append(kinds, layer), append(values, of(layer))
		}
		return values[i]
	}
}

// weights counts those of one GPU, without norms and biases.
type weights struct{ dense, expert float64 }

func (w weights) plus(other weights) weights {
	return weights{w.dense + other.dense, w.expert + other.expert}
}

// weightsOf returns those of a layer's blocks, and of its router and experts.
func (s *Step) weightsOf(layer model.Layer) (parts [2]weights) {
	m, p := s.Model, s.Parallel
	count := func(matrices []model.Matrix) (total float64) {
		for _, matrix := range matrices {
			total += float64(matrix.In * matrix.Out)
		}
		return total
	}
	if parts[0].dense = count(m.AttentionMatrices(p.TP)) + count(m.MLPMatrices(s.mlpWidth(layer))); layer.IsMoE {
		parts[1] = weights{float64(m.Hidden * m.Experts), float64(float64(m.Experts/p.EP) * count(m.MLPMatrices(s.expertWidth())))}
	}
	return parts
}

func (s *Step) stageWeights(stage int) (w weights) {
	for c := stage; c < len(s.chunks); c += s.Parallel.PP {
		w = w.plus(s.chunks[c].weights)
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
