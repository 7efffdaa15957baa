package training

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/model"
)

// LeastTime returns a time that a step cannot beat: its compute, its bubble, and its
// transfers as if each had the cluster to itself.
//
// No stage begins before the first micro-batch has passed those before it, and after its
// last pass the last micro-batch has to go back through them. Every time is that of the
// stage's quickest rank, as no transfer begins before one of them has issued it.
func LeastTime(s *Step, cluster *IdleCluster) (least engine.Time) {
	b := bound{Step: s, cluster: cluster, send: cluster.least(s.stageMessage())}
	if b.layerTimes = byKind(b.layer); s.Overlap.PP {
		b.send = sum(b.send * pipelineInterference)
	}
	chunks, stages := s.chunks, s.Parallel.PP
	passes := make([]passTimes, len(chunks))
	for i, c := range chunks {
		passes[i] = b.chunk(c)
	}
	before, onFirstStage := b.oncePerStep(passes[0])
	for stage := range stages {
		own := 0.0
		for c := stage; c < len(chunks); c += stages {
			own += passes[c].both()
		}
		least = max(least, nanoseconds(sum(before, onFirstStage, own*float64(s.MicroBatches))))
		before, onFirstStage = before+passes[stage].both(), 0
	}
	return least
}

// bound follows what the compiler writes, and gives each part its least time in nanoseconds.
type bound struct {
	*Step
	cluster    *IdleCluster
	layerTimes func(model.Layer) passTimes
	send       float64 // to the next stage
}

type passTimes struct{ forward, backward float64 }

func (p passTimes) both() float64 { return p.forward + p.backward }

// together returns the time of compute and of transfers that may run beside it.
func together(compute, transfers float64, overlap bool, interference float64) float64 {
	if overlap {
		return max(sum(compute, interference*transfers), transfers)
	}
	return compute + transfers
}

// chunk includes the sends that end the passes.
func (b *bound) chunk(c chunk) (p passTimes) {
	for _, layer := range c.layers {
		own := b.layerTimes(layer)
		p = passTimes{p.forward + own.forward, p.backward + own.backward}
	}
	if c.hasHead {
		p = passTimes{p.forward + float64(b.headTime(false)), p.backward + float64(b.headTime(true))}
	}
	if !b.reducesOnce() {
		once, gather := b.replicas(collectives.AllGather, c.weights), 0.0
		if b.Sharding == job.ShardParameters {
			gather = once
		}
		p = passTimes{together(p.forward, gather, b.Overlap.DP, dataInterference), together(p.backward, gather+once, b.Overlap.DP, dataInterference)}
	}
	if !c.hasHead {
		p.forward += b.send
	}
	if !c.hasEmbedding {
		p.backward += b.send
	}
	return p
}

func (b *bound) layer(layer model.Layer) passTimes {
	p := passTimes{b.layerPass(layer, false), b.layerPass(layer, true)}
	switch b.Recompute {
	case job.Selective:
		p.backward += float64(b.timesOf(layer, false).core)
	case job.Full:
		p.backward += p.forward
	}
	return p
}

func (b *bound) layerPass(layer model.Layer, isBackward bool) float64 {
	t, blocks, gathers := b.timesOf(layer, isBackward), 2.0, 1.0
	if b.mlpWidth(layer) == 0 {
		blocks--
	}
	if isBackward { // which gathers the saved input too, and scatters the keys' gradients
		gathers++
	}
	tensor := b.cluster.least(b.activations().as(collectives.AllReduce))
	if b.SequenceParallel {
		tensor = (gathers + 1) * b.cluster.least(b.activations())
	}
	keys := b.cluster.least(b.keysAndValues())
	body := together(float64(t.attention+t.mlp), sum(blocks*tensor), b.Overlap.TP, tensorInterference) +
		together(float64(t.core), sum(gathers*keys), true, contextInterference)
	if layer.IsMoE {
		body = b.withExperts(body, t)
	}
	return max(float64(t.host), float64(t.other)+body)
}

// withExperts is for the GPU whose experts have the least to do.
func (b *bound) withExperts(body float64, t layerTimes) float64 {
	load := 1.0
	if skew, members := b.skew(), float64(b.Parallel.EP); skew > 0 {
		load = (members - skew) / (members - 1)
	}
	rows, tokens := b.cluster.least(b.expertInput()), b.routedTokens(1)
	tokens.bytes *= load
	body = sum(body, float64(t.router), float64(engine.Time(load*float64(t.experts))), 2*rows)
	return together(body, sum(2*b.cluster.least(tokens)), b.Overlap.EP, expertInterference)
}

// replicas is for a pair of collectives, on the dense weights and on the experts'.
func (b *bound) replicas(op collectives.Op, w weights) float64 {
	dense, experts := b.amongReplicas(op, w)
	return b.cluster.least(dense) + b.cluster.least(experts)
}

// oncePerStep returns what the first stage's weights and optimizer add before all other
// stages begin and after they end, and what they add in between.
func (b *bound) oncePerStep(firstPasses passTimes) (atEnds, between float64) {
	all := b.stageWeights(0)
	first, later := all, weights{}
	if b.Overlap.DP {
		first = b.chunks[0].weights
		later = weights{max(all.dense-first.dense, 0), max(all.expert-first.expert, 0)}
	}
	atEnds = float64(b.optimizerTime(all))
	if b.gathersOnce() {
		atEnds += together(firstPasses.forward, b.replicas(collectives.AllGather, first), b.Overlap.DP, dataInterference) - firstPasses.forward
		between = dataInterference * b.replicas(collectives.AllGather, later)
	}
	if op := b.reduction(); b.reducesOnce() {
		cover := sum(firstPasses.backward, dataInterference*b.replicas(op, later))
		atEnds += together(cover, b.replicas(op, first), b.Overlap.DP, dataInterference) - firstPasses.backward
	}
	return atEnds, between
}
