package workload

import (
	"cmp"
	"fmt"
	"iter"
	"strings"
)

// idleWarnings tells of what the file sets or asks for to no effect on this run.
func (w *Workload) idleWarnings(o Options, c cluster) []string {
	var warnings []string
	if w.Policy.isTransformer() {
		warnings = w.idleKeys(o.PipelineFormula)
	}
	if reason := w.whyNothingMoves(c, policyTable(o.Classic)); reason != "" && c.PP > 1 && w.PPBytes > 0 {
		warnings = append(warnings, "only the pipeline's messages use the network: "+reason)
	} else if reason != "" {
		warnings = append(warnings, "the run sends nothing, so every network gives the same time: "+reason)
	}
	return warnings
}

// idleKeys covers the transformer policies. The reader has told of the keys
// that a policy never looks at.
func (w *Workload) idleKeys(formula bool) (warnings []string) {
	idle := func(when bool, key string, value any, reason string) {
		if when {
			warnings = append(warnings, fmt.Sprintf("%s: %v has no effect: %s", key, value, reason))
		}
	}
	staged := w.PP > 1
	idle(w.VPP > 1 && !staged, "vpp", w.VPP, "there is one pipeline stage")
	idle(w.VPP > 1 && staged && !formula, "vpp", w.VPP, "stages run 1F1B without interleaving, and only --pipeline=formula uses it")
	idle(w.PPBytes > 0 && !staged, "pp_comm", w.PPBytes, "there is one pipeline stage")
	idle(w.PPBytes > 0 && staged && formula, "pp_comm", w.PPBytes, "--pipeline=formula sends no messages between stages")
	idle(w.EP > 1 && !w.namesExpertGroups(), "ep", w.EP, "no collective ends in _EP or _DP_EP")
	idle(w.MicroBatches > 1 && !staged && !w.spellsOutMicroBatches(), "ga", w.MicroBatches,
		"it repeats nothing, and the rows do not hold that many equal micro-batches")
	idle(w.Policy == TransformerRecompute && len(w.Checkpoints) > 0 && len(w.Initiators) == 0, "checkpoints", len(w.Checkpoints),
		"checkpoint_initiates names no row, so nothing is recomputed")
	idle(w.Mode > inferenceMode, "mode", w.Mode, "only 1, for inference, differs from training")
	return warnings
}

func (w *Workload) spellsOutMicroBatches() bool {
	_, err := cutBlocks(w.Rows, w.MicroBatches)
	return err == nil
}

func (w *Workload) namesExpertGroups() bool {
	for row, phase := range w.collectives() {
		if row.Phases[phase].Group != NoGroup {
			return true
		}
	}
	return false
}

// whyNothingMoves returns "" if some collective has bytes and ranks to exchange
// them. It also does if there is no collective to expect traffic from, or if
// the policy leaves one out, which has a warning of its own.
func (w *Workload) whyNothingMoves(c cluster, table []rules) string {
	var alone [PP]bool // by kind of group
	empty, loop := false, rulesOf(table, w.Policy)
	for row, phase := range w.collectives() {
		work, groups := row.Phases[phase], loop
		if loop.model == rowDims {
			groups = rulesOf(table, row.Policy)
		}
		kind, dims := cmp.Or(work.Group, TP), groups.model
		if phase == WeightGradient {
			kind, dims = cmp.Or(work.Group, DP), groups.data
		}
		switch {
		case work.Bytes == 0:
			empty = true
		case dims == noDims || c.group(kind, groups).Size > 1:
			return ""
		default:
			alone[kind] = true
		}
	}
	var names []string
	for kind, used := range alone {
		if used {
			names = append(names, GroupKind(kind).String())
		}
	}
	switch {
	case len(names) > 0:
		return fmt.Sprintf("every collective runs on a group of one rank (%s). A plain collective runs on TP in the fwd and ig columns, "+
			"and on DP in the wg column", strings.Join(names, ", "))
	case empty:
		return "every collective has 0 bytes"
	}
	return ""
}

// collectives yields each place in the rows that names a collective.
func (w *Workload) collectives() iter.Seq2[*Row, Phase] {
	return func(yield func(*Row, Phase) bool) {
		for i := range w.Rows {
			for phase, work := range w.Rows[i].Phases {
				if work.Collective != None && !yield(&w.Rows[i], Phase(phase)) {
					return
				}
			}
		}
	}
}
