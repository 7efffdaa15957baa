package training

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/model"
	"github.com/weftsim/weft/internal/workload"
)

// layerPass writes one pass through a layer.
type layerPass struct {
	*compiler
	layer  model.Layer
	times  layerTimes
	phase  workload.Phase // Forward or InputGradient
	suffix string         // of the rows of a recomputation
}

const recomputed = " (recomputed)"

func (c *compiler) writeLayer(layer model.Layer, isBackward bool) {
	forward := layerPass{c, layer, c.timesOf(layer, false), workload.Forward, ""}
	if !isBackward {
		forward.write()
		return
	}
	switch c.Recompute {
	case job.Selective:
		c.compute("attention core"+recomputed, workload.Forward, forward.times.core)
	case job.Full:
		forward.suffix = recomputed
		forward.write()
	}
	layerPass{c, layer, c.timesOf(layer, true), workload.InputGradient, ""}.write()
}

// write keeps one order for both directions, as only the sums matter.
func (p layerPass) write() {
	other := "norms and launches" + p.suffix
	if p.layer.IsMoE {
		p.step(collectives.Step{Kind: collectives.Pace}, p.label(other, p.phase), 0)
	}
	p.compute(other, p.phase, p.times.other)
	var exchanges [2]issued
	if p.layer.IsMoE && p.Overlap.EP { // beside what stands for another micro-batch
		exchanges = [2]issued{p.exchange("dispatch", 1), p.exchange("combine", -1)}
	}
	p.writeBlocks()
	p.writeCore()
	if p.layer.IsMoE {
		p.writeExperts()
		p.wait(exchanges[:]...)
		p.step(collectives.Step{Kind: collectives.Pace, Duration: p.times.host}, p.label(workload.HostWaitRow+p.suffix, p.phase), 0)
	}
}

// writeBlocks writes attention's matrices and the MLP, with their tensor-parallel collectives.
func (p layerPass) writeBlocks() {
	tensor, mlp := p.activations(), "MLP"
	if p.layer.IsMoE {
		mlp = "shared expert"
	}
	if p.Overlap.TP {
		tensor.interference = tensorInterference
	}
	var open []issued
	send := func(row string, phase workload.Phase, op collectives.Op) {
		if call := p.issue(row+p.suffix, phase, tensor.as(op)); p.Overlap.TP {
			open = append(open, call)
		} else {
			p.wait(call)
		}
	}
	blocks := [...]struct {
		name string
		time engine.Time
	}{{"attention", p.times.attention}, {mlp, p.times.mlp}}
	for _, block := range blocks {
		if block.name == mlp && p.mlpWidth(p.layer) == 0 {
			continue
		}
		last := collectives.AllReduce
		if p.SequenceParallel {
			last = collectives.ReduceScatter
			if send(block.name+" input", p.phase, collectives.AllGather); p.phase != workload.Forward {
				send(block.name+" input", workload.WeightGradient, collectives.AllGather) // the saved one
			}
		}
		if !p.Overlap.TP {
			p.compute(block.name+p.suffix, p.phase, block.time)
		}
		send(block.name, p.phase, last)
	}
	for i := 0; p.Overlap.TP && i < len(blocks); i++ {
		p.compute(blocks[i].name+p.suffix, p.phase, blocks[i].time)
	}
	p.wait(open...)
}

func (p layerPass) writeCore() {
	row, keys := "attention core"+p.suffix, p.keysAndValues()
	open := [2]issued{p.issue(row, p.phase, keys)}
	if p.phase != workload.Forward {
		open[1] = p.issue(row, workload.WeightGradient, keys.as(collectives.ReduceScatter))
	}
	p.compute(row, p.phase, p.times.core)
	p.wait(open[:]...)
}

func (p layerPass) writeExperts() {
	rows := p.expertInput()
	if p.compute("router"+p.suffix, p.phase, p.times.router); !p.Overlap.EP {
		p.wait(p.exchange("dispatch", 1))
	}
	p.run("experts' input"+p.suffix, p.phase, rows)
	p.step(collectives.Step{Kind: collectives.Compute, Duration: p.times.experts, Skewed: p.skew() > 0}, p.label("experts"+p.suffix, p.phase), 0)
	if p.run("experts"+p.suffix, p.phase, rows.as(collectives.ReduceScatter)); !p.Overlap.EP {
		p.wait(p.exchange("combine", -1))
	}
}

func (p layerPass) exchange(row string, direction int) issued {
	return p.issue(row+p.suffix, p.phase, p.routedTokens(direction))
}
