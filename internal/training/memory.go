package training

import (
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/model"
)

// Memory is what one GPU of the fullest stage holds.
type Memory struct{ StateBytes, ActivationBytes int64 }

// Bytes returns the sum.
func (m Memory) Bytes() int64 { return m.StateBytes + m.ActivationBytes }

// Fits reports whether the GPU has room for the step.
func (s *Step) Fits() bool { return s.memory.Bytes() <= s.Device.MemoryBytes }

// Memory returns an estimate, which has not been checked against measured peaks.
func (s *Step) Memory() Memory { return s.memory }

func (s *Step) fullestStage() (most Memory) {
	// A weight has 2 bytes, its gradient 2, and Adam with its master copy 12.
	const stateBytes, mostBytes = 16, 1 << 61
	sharded := map[string]float64{job.ShardOptimizer: 12, job.ShardGradients: 14, job.ShardParameters: stateBytes}[s.Sharding]
	chunks, p, bytesOf := s.chunks, s.Parallel, byKind(s.activationBytes)
	for stage := range p.PP {
		var activations float64
		for c := stage; c < len(chunks); c += p.PP {
			for _, layer := range chunks[c].layers {
				activations += bytesOf(layer)
			}
			if chunks[c].hasHead {
				activations += 4 * s.tokens * float64(s.Model.Vocabulary) / float64(p.TP)
			}
		}
		w, held := s.stageWeights(stage), min(float64(s.warmUp(stage)+1)/float64(p.VPP), float64(s.MicroBatches))
		state := sum((stateBytes-sharded)*(w.dense+w.expert), sharded*s.shard(w))
		if m := (Memory{int64(min(state, mostBytes)), int64(min(activations*held, mostBytes))}); m.Bytes() > most.Bytes() {
			most = m
		}
	}
	return most
}

// activationBytes is what a layer keeps of one micro-batch for its backward pass.
func (s *Step) activationBytes(layer model.Layer) float64 {
	hidden := float64(s.Model.Hidden)
	if s.Recompute == job.Full {
		return sum(valueBytes * s.blockTokens * hidden)
	}
	blocks, experts := s.innerValues(layer)
	bytes := sum(8*s.blockTokens*hidden, valueBytes*blocks)
	if layer.IsMoE {
		bytes = sum(bytes, valueBytes*experts, valueBytes*s.expertRows*hidden)
	}
	if s.Attention == job.Unfused && s.Recompute != job.Selective {
		bytes = sum(bytes, 5*s.tokens*float64(s.SequenceLength)*float64(s.Model.Heads/s.Parallel.TP))
	}
	return bytes
}
