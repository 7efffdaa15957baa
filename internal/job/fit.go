package job

import (
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/textfile"
)

// MaxLayerPasses bounds micro-batches times layers, over all the steps of a run, and so its calls.
const MaxLayerPasses = 1 << 22

// Layout is what follows from a job's keys on a number of GPUs.
type Layout struct {
	DP           int // copies of the attention and dense weights, not counting cp
	EDP          int // copies of each expert
	MicroBatches int // that each pipeline runs in a step
}

// rules is a set of the rules that a layout must keep.
type rules uint16

const (
	fp8NeedsHopper rules = 1 << iota
	tpDividesHeads
	cpDividesSequence
	epDividesExperts
	etpNeedsExperts
	vppNeedsStages
	chunksNeedLayers
	dpIsWhole
	edpIsWhole
	microBatchesAreWhole
	roundsAreWhole
	stepIsBounded
	endOfRules
)

// Fit returns the job's layout on so many GPUs of a kind. The error names each rule that
// is broken and the nearest values that keep it, one rule to a line.
func (j *Job) Fit(gpus int, device gpu.GPU) (l Layout, warnings []string, err error) {
	report := textfile.Report{File: j.File}
	if gpus < 1 {
		report.Errorf(0, "found %d GPUs to run on, expected at least 1", gpus)
		return Layout{}, nil, report.Err()
	}
	l, broken := j.check(gpus, device.Generation)
	if broken != 0 {
		refuser{j, &report, gpus, device, l, broken}.refuse()
		return Layout{}, nil, report.Err()
	}
	if j.allowsSequenceParallel && j.Parallel.TP == 1 && j.States(sequenceParallelKey) {
		report.Warnf(j.lines[sequenceParallelKey], "%s has no effect with tp 1", sequenceParallelKey)
	}
	if j.Dispatcher != AllToAll && j.Parallel.EP == 1 && j.Model.Experts > 0 {
		report.Warnf(j.lines[dispatcherKey], "%s has no effect with ep 1", dispatcherKey)
	}
	if j.ExpertImbalance != 1 && j.Parallel.EP == 1 && j.Model.Experts > 0 {
		report.Warnf(j.lines[imbalanceKey], "%s has no effect with ep 1, where every GPU has all experts", imbalanceKey)
	}
	return l, report.Warnings(), nil
}

// Fits is Fit without the messages. It allocates nothing.
func (j *Job) Fits(gpus int, device gpu.GPU) (Layout, bool) {
	if gpus < 1 {
		return Layout{}, false
	}
	l, broken := j.check(gpus, device.Generation)
	return l, broken == 0
}

// check does not try a rule that rests on a broken one. Every count must be at least 1.
func (j *Job) check(gpus int, generation gpu.Generation) (l Layout, broken rules) {
	keeps := func(rule rules, holds bool) bool {
		if !holds {
			broken |= rule
		}
		return holds
	}
	p, m := &j.Parallel, j.Model
	layers, isDense := m.Layers+m.MTPLayers, m.Experts == 0
	keeps(fp8NeedsHopper, generation != gpu.Ampere || j.Precision != FP8)
	keeps(tpDividesHeads, m.Heads%p.TP == 0)
	keeps(cpDividesSequence, j.SequenceLength%p.CP == 0)
	keeps(epDividesExperts, max(m.Experts, 1)%p.EP == 0)
	keeps(etpNeedsExperts, p.ETP == 1 || !isDense)
	keeps(vppNeedsStages, p.VPP == 1 || p.PP > 1)
	keeps(chunksNeedLayers, p.PP*p.VPP <= layers+2)
	l.DP, l.EDP = gpus/(p.TP*p.CP*p.PP), gpus/(p.ETP*p.EP*p.PP)
	if !isDense && p.ETP*p.EP > 1 { // otherwise the rule for dp covers it
		keeps(edpIsWhole, l.EDP*p.ETP*p.EP*p.PP == gpus)
	}
	if !keeps(dpIsWhole, l.DP*p.TP*p.CP*p.PP == gpus) {
		return l, broken
	}
	l.MicroBatches = j.GlobalBatch / (l.DP * j.MicroBatch)
	if keeps(microBatchesAreWhole, l.MicroBatches*l.DP*j.MicroBatch == j.GlobalBatch) {
		keeps(roundsAreWhole, p.VPP == 1 || l.MicroBatches%p.PP == 0)
		keeps(stepIsBounded, l.MicroBatches*layers <= MaxLayerPasses)
	}
	return l, broken
}
