package job

import (
	"fmt"
	"slices"

	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/textfile"
)

// refuser words the rules that a layout breaks.
type refuser struct {
	*Job
	report *textfile.Report
	gpus   int
	device gpu.GPU
	layout Layout
	broken rules
}

func (r refuser) refuse() {
	said := map[string]bool{}
	for rule := rules(1); rule < endOfRules; rule <<= 1 {
		if r.broken&rule == 0 {
			continue
		}
		cause, paths := r.explain(rule)
		// The first key that the file states takes the blame.
		blamed := paths[max(slices.IndexFunc(paths, r.States), 0)]
		if remedy := r.remedy(rule, paths); !said[blamed+remedy] { // one wrong value may break several rules
			said[blamed+remedy] = true
			r.report.Errorf(r.lines[blamed], "%s: %s; %s", blamed, cause, remedy)
		}
	}
}

// explain returns a broken rule in words, and the keys that could mend it.
func (r refuser) explain(rule rules) (cause string, paths []string) {
	p, m, l := r.Parallel, r.Model, r.layout
	layers := m.Layers + m.MTPLayers
	switch rule {
	case fp8NeedsHopper:
		return fmt.Sprintf("found fp8, which the %s does not have", r.device.Name), []string{precisionKey}
	case tpDividesHeads:
		return fmt.Sprintf("found %d, expected a divisor of the model's %d attention heads", p.TP, m.Heads), []string{TPKey}
	case cpDividesSequence:
		return fmt.Sprintf("found %d, expected a divisor of the sequence length %d", p.CP, r.SequenceLength), []string{CPKey}
	case epDividesExperts:
		if m.Experts == 0 {
			return fmt.Sprintf("found %d, but a dense model has no experts to share out", p.EP), []string{EPKey}
		}
		return fmt.Sprintf("found %d, expected a divisor of the model's %d experts", p.EP, m.Experts), []string{EPKey}
	case etpNeedsExperts:
		return fmt.Sprintf("found %d, but a dense model has no experts to split", p.ETP), []string{ETPKey}
	case vppNeedsStages:
		return fmt.Sprintf("found %d, but interleaving needs pp above 1", p.VPP), []string{VPPKey, PPKey}
	case chunksNeedLayers:
		return fmt.Sprintf("found pp %d × vpp %d = %d chunks, expected at most %d: one for each of the %d layers, the embedding and the head",
			p.PP, p.VPP, p.PP*p.VPP, layers+2, layers), r.aboveOne(VPPKey, PPKey)
	case dpIsWhole:
		return fmt.Sprintf("found tp %d × cp %d × pp %d = %d, expected a divisor of the cluster's %d GPUs",
			p.TP, p.CP, p.PP, p.TP*p.CP*p.PP, r.gpus), r.aboveOne(PPKey, CPKey, TPKey)
	case edpIsWhole:
		return fmt.Sprintf("found etp %d × ep %d × pp %d = %d, expected a divisor of the cluster's %d GPUs",
			p.ETP, p.EP, p.PP, p.ETP*p.EP*p.PP, r.gpus), r.aboveOne(EPKey, ETPKey, PPKey)
	case microBatchesAreWhole:
		return fmt.Sprintf("found %d, expected a multiple of dp %d × micro_batch %d = %d, where dp is %d GPUs / (tp × cp × pp)",
			r.GlobalBatch, l.DP, r.MicroBatch, l.DP*r.MicroBatch, r.gpus), []string{batchKey, MicroBatchKey}
	case roundsAreWhole:
		return fmt.Sprintf("found %d, for which the micro-batch count is %d (with dp %d and micro_batch %d), but interleaving needs a multiple of pp %d",
			r.GlobalBatch, l.MicroBatches, l.DP, r.MicroBatch, p.PP), []string{batchKey, MicroBatchKey, VPPKey}
	default:
		return fmt.Sprintf("found %d sequences (not tokens), which makes %d micro-batches of %d layers; the limit of their product is %d",
			r.GlobalBatch, l.MicroBatches, layers, MaxLayerPasses), []string{batchKey, MicroBatchKey}
	}
}

// aboveOne leaves out the factors that play no part in a product.
func (r refuser) aboveOne(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		value, _ := countOf(r.Job, path)
		return *value == 1
	})
}
