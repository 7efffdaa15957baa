package training

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/model"
)

// LeastTime returns a time that the step cannot beat on any network: its compute and
// bubble alone. No stage begins before the first micro-batch has passed those before it,
// and after its last pass the last micro-batch has to go back through them.
func (s *Step) LeastTime() (least engine.Time) {
	chunks, stages := s.chunks(), s.Parallel.PP
	known := map[model.Layer]float64{}
	both := func(c chunk) (total float64) { // passes
		for _, layer := range c.layers {
			if _, isKnown := known[layer]; !isKnown {
				known[layer] = s.leastLayerTime(layer)
			}
			total += known[layer]
		}
		if c.hasHead {
			total += float64(s.headTime(false) + s.headTime(true))
		}
		return total
	}
	before := float64(s.optimizerTime(s.stageWeights(chunks, 0)))
	for stage := range stages {
		own := 0.0
		for c := stage; c < len(chunks); c += stages {
			own += both(chunks[c])
		}
		least, before = max(least, nanoseconds(sum(before, own*float64(s.MicroBatches)))), before+both(chunks[stage])
	}
	return least
}

// leastLayerTime is for both passes, on the GPU with the least to do.
func (s *Step) leastLayerTime(layer model.Layer) float64 {
	load := 1.0
	if skew, members := s.skew(), float64(s.Parallel.EP); skew > 0 {
		load = (members - skew) / (members - 1)
	}
	pass := func(t layerTimes) float64 {
		return float64(max(t.host, t.other+t.attention+t.core+t.mlp+t.router+engine.Time(load*float64(t.experts))))
	}
	forward := s.timesOf(layer, false)
	again := map[string]float64{job.Selective: float64(forward.core), job.Full: pass(forward)}[s.Recompute]
	return pass(forward) + again + pass(s.timesOf(layer, true))
}

func (s *Step) stageWeights(chunks []chunk, stage int) (w weights) {
	for c := stage; c < len(chunks); c += s.Parallel.PP {
		w = w.plus(s.weightsOf(chunks[c]))
	}
	return w
}
