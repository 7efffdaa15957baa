package training

import (
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/model"
	"github.com/weftsim/weft/internal/workload"
)

// Options holds what a run adds to a step.
type Options struct {
	Passes    int // steps in a row
	CommScale float64
	// GathersShares gives an all-gather the size of one rank's share, as classic algorithms take it.
	GathersShares bool
}

// compiler writes a step's scripts. A pass through a chunk has a round for each layer.
type compiler struct {
	*Step
	*writer
	roundsPerPass int
}

// Compile returns the program of the step, with a script for each stage.
func Compile(s *Step, options Options) (*workload.Program, error) {
	if passes := float64(s.MicroBatches) * float64(s.Model.Layers) * float64(options.Passes); passes > job.MaxLayerPasses {
		return nil, fmt.Errorf("--passes: %d steps of %s have %.0f passes through a layer, and the limit is %d", options.Passes, s.File, passes, job.MaxLayerPasses)
	}
	w := &writer{options: options, rowOf: map[string]int32{}, callOf: map[labelledCall]int32{}}
	c := &compiler{Step: s, writer: w, roundsPerPass: 1}
	for _, one := range c.chunks {
		c.roundsPerPass = max(c.roundsPerPass, len(one.layers))
	}
	rounds := s.MicroBatches * s.Parallel.VPP * c.roundsPerPass
	for index := range s.Parallel.PP {
		w.beginScript()
		w.loop(options.Passes, rounds, newStage(c, index).write)
	}
	w.finish()
	w.job.Ranks, w.job.Rounds, w.job.Skew, w.job.SkewedGroup = s.GPUs, rounds*options.Passes, s.skew(), s.expertGroup()
	p := s.Parallel
	layout := workload.Layout{TP: p.TP, DP: s.DP, EP: p.EP, PP: p.PP, VPP: p.VPP, CP: p.CP, ETP: p.ETP}
	return workload.NewProgram(w.job, layout, options.Passes, w.rows, w.callLabels, w.stepLabels), nil
}

// longestLayerPeriod is enough for the models that alternate their kinds of attention.
const longestLayerPeriod = 8

// writeChunk writes a pass from the writer's round on, without what joins it to other stages.
func (c *compiler) writeChunk(one chunk, isBackward bool) {
	first, layers := c.round, slices.Clone(one.layers)
	if isBackward {
		slices.Reverse(layers)
	}
	c.writeEnds(one, isBackward, true)
	layer := func(i int) model.Layer { return layers[i] }
	for at := 0; at < len(layers); {
		period, times := 1, 1
		for p := 1; p <= longestLayerPeriod; p++ {
			if n := repeats(layer, at, len(layers), p); n > 1 && n*p > times*period {
				period, times = p, n
			}
		}
		c.loop(times, period, func() {
			for i := at; i < at+period; i++ {
				c.round = first + i
				c.writeLayer(layers[i], isBackward)
			}
		})
		at += times * period
	}
	c.round = first
	c.writeEnds(one, isBackward, false)
}

// writeEnds writes the embedding or the head, whichever comes before the layers or after them.
func (c *compiler) writeEnds(one chunk, isBackward, isBefore bool) {
	phase, tensor := workload.Forward, c.activations()
	if isBackward {
		phase = workload.InputGradient
	}
	// Without sequence parallelism, only what would be scattered is reduced.
	gather := func(row string) {
		if c.SequenceParallel {
			c.run(row, phase, tensor)
		}
	}
	scatter := func(row string) {
		if c.SequenceParallel {
			c.run(row, phase, tensor.as(collectives.ReduceScatter))
		} else {
			c.run(row, phase, tensor.as(collectives.AllReduce))
		}
	}
	switch {
	case one.hasEmbedding && isBefore && !isBackward:
		scatter("embedding")
	case one.hasEmbedding && !isBefore && isBackward:
		gather("embedding")
	case one.hasHead && !isBefore && !isBackward:
		gather("head")
		c.compute("head", phase, c.headTime(false))
	case one.hasHead && isBefore && isBackward:
		c.compute("head", phase, c.headTime(true))
		scatter("head")
	}
}
