package training

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/model"
)

// layerTimes is one pass of one micro-batch through a layer, on one GPU.
type layerTimes struct {
	// other is the gaps between launches, and the work on single elements.
	other, attention, core, mlp engine.Time
	router, experts             engine.Time
	host                        engine.Time // that the pass takes at least
}

// innerValues counts the activations within a layer's blocks, and within its experts.
func (s *Step) innerValues(layer model.Layer) (blocks, experts float64) {
	m, copies := s.Model, 2.0
	if m.Gated {
		copies++
	}
	heads := float64(m.Heads/s.Parallel.TP) + s.kvHeads()
	if blocks = s.tokens * sum(heads*float64(m.QueryDim+m.ValueDim), copies*s.mlpWidth(layer)); layer.IsMoE {
		experts = s.expertRows * copies * s.expertWidth()
	}
	return blocks, experts
}

func (s *Step) kvHeads() float64 { return max(float64(s.Model.KVHeads)/float64(s.Parallel.TP), 1) }

func (s *Step) timesOf(layer model.Layer, isBackward bool) layerTimes {
	m, k, hidden := s.Model, &s.kernels, float64(s.Model.Hidden)
	passes, corePasses := 1.0, 1.0
	if isBackward {
		if passes, corePasses = 2, 2.5; s.Attention == job.Unfused {
			corePasses = 2
		}
	}
	blockValues, expertValues := s.innerValues(layer)
	t := layerTimes{
		other:     nanoseconds(sum(layerGapNs*k.hostTime, passes*k.move(sum(20*s.blockTokens*hidden, 2*blockValues)))),
		attention: nanoseconds(passes * k.through(s.tokens, m.AttentionMatrices(s.Parallel.TP))),
		core:      nanoseconds(corePasses * s.coreTime(layer)),
		mlp:       nanoseconds(passes * k.through(s.tokens, m.MLPMatrices(s.mlpWidth(layer)))),
	}
	if layer.IsMoE {
		own := float64(m.Experts / s.Parallel.EP)
		t.other += nanoseconds(expertGapNs * k.hostTime)
		t.router = nanoseconds(passes * k.bf16(s.tokens/float64(s.Parallel.TP), model.Matrix{In: hidden, Out: float64(m.Experts)}))
		t.experts = nanoseconds(passes * sum(own*k.through(s.expertRows/own, m.MLPMatrices(s.expertWidth())), k.move(sum(2*expertValues, routeBytes*s.expertRows*hidden))))
		t.host = nanoseconds(passes * expertHostNs * k.hostTime)
	}
	return t
}

// coreTime is that of attention's scores and their sums, forwards.
func (s *Step) coreTime(layer model.Layer) float64 {
	m, k, length := s.Model, &s.kernels, float64(s.SequenceLength)
	heads, query, value := float64(m.Heads/s.Parallel.TP), float64(m.QueryDim), float64(m.ValueDim)
	if s.Attention == job.Unfused {
		return s.tokens / length * heads *
			sum(k.bf16(length, model.Matrix{In: query, Out: length}), k.bf16(length, model.Matrix{In: length, Out: value}), k.move(scoreBytes*length*length))
	}
	return 2 * s.tokens * sum(layer.MeanKeys(s.SequenceLength), shortSequenceLoss) * heads * (query + value) * k.flopTime / k.attention(s.Attention)
}

// headTime includes the passes of multi-token prediction.
func (s *Step) headTime(isBackward bool) engine.Time {
	m, k, tp := s.Model, &s.kernels, float64(s.Parallel.TP)
	hidden, words, extra := float64(m.Hidden), float64(m.Vocabulary)/tp, float64(m.MTPLayers)
	forward := sum((1+extra)*sum(k.bf16(s.tokens, model.Matrix{In: hidden, Out: words}), k.move(4*s.tokens*words)),
		extra*k.bf16(s.tokens, model.Matrix{In: 2 * hidden, Out: hidden / tp}))
	if isBackward {
		return nanoseconds(2 * forward)
	}
	return nanoseconds(forward)
}

// optimizerTime is for a stage with some weights.
func (s *Step) optimizerTime(w weights) engine.Time {
	const bytesMoved = 32 // for each weight
	if s.Sharding == job.ShardNone {
		return nanoseconds(s.kernels.move(bytesMoved * (w.dense + w.expert)))
	}
	return nanoseconds(s.kernels.move(bytesMoved * s.shard(w)))
}
