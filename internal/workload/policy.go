package workload

import (
	"slices"

	"github.com/weftsim/weft/collectives"
)

// Policy is the first word of a workload file. It chooses the groups and the
// order of the training loop.
type Policy string

// The policies.
const (
	Transformer          Policy = "HYBRID_TRANSFORMER"
	TransformerRecompute Policy = "HYBRID_TRANSFORMER_FWD_IN_BCKWD"
	Data                 Policy = "DATA"
	Model                Policy = "MODEL"
	HybridDataModel      Policy = "HYBRID_DATA_MODEL"
	HybridModelData      Policy = "HYBRID_MODEL_DATA"
	HybridCustomized     Policy = "HYBRID_CUSTOMIZED"
	Inference            Policy = "DISTRIBUTED_INFERENCE"
	Micro                Policy = "MICRO"
	DLRM                 Policy = "HYBRID_DLRM"
	DLRMEnhanced         Policy = "HYBRID_DLRM_ENHANCED"
)

// rules is all that the loop builder knows of a policy.
type rules struct {
	policy      Policy
	model, data extent // of fwd and ig collectives, and of wg collectives
	// forward runs for each row from first to last, then backward for each
	// row from last to first.
	forward, backward []action
	minForwardBytes   int64
}

// extent is the part of the cluster's dimensions that a collective covers.
type extent uint8

const (
	noDims extent = iota
	allDims
	firstDim
	laterDims
	tensorDims // the first tp ranks
	replicaDims
	rowDims // as the row's own policy says
)

// action is one instruction of a policy, applied to each row that it selects.
type action struct {
	verb  verb
	phase Phase
	rows  selector
	order collectives.Order
}

type verb uint8

const (
	compute   verb = iota
	issue          // the phase's collective
	await          // the latest issue of the phase's collective, if it is outstanding
	tick           // the nanosecond that ends a step
	recompute      // the forward steps since the last checkpoint, in an initiating row
)

type selector uint8

const (
	everyRow selector = iota
	firstRow
	laterRows
	// The rest act on the first row, DLRM's embedding, when the loop is elsewhere.
	embeddingIfAllToAll
	embeddingAtLastBottom
	embeddingAboveBottom
)

// policyTable lists every policy, with ASTRA-sim's loop if classic and
// otherwise with SimAI's.
func policyTable(classic bool) []rules {
	const fwd, ig, wg = Forward, InputGradient, WeightGradient
	forward := []action{
		{verb: await, phase: wg},
		{verb: compute, phase: fwd}, {verb: issue, phase: fwd}, {verb: await, phase: fwd}, {verb: tick, phase: fwd},
	}
	overlapped := func(issuing selector) []action {
		return []action{
			{verb: compute, phase: ig}, {issue, ig, issuing, collectives.LIFO}, {verb: tick, phase: ig},
			{verb: compute, phase: wg}, {issue, wg, everyRow, collectives.FIFO}, {verb: await, phase: ig}, {verb: tick, phase: wg},
		}
	}
	weightsFirst := func(beforeWeightTick, beforeInputTick []action) []action {
		return slices.Concat(
			[]action{{verb: compute, phase: wg}, {verb: issue, phase: wg}}, beforeWeightTick,
			[]action{{verb: tick, phase: wg}, {verb: compute, phase: ig, rows: laterRows}}, beforeInputTick,
			[]action{{verb: tick, phase: ig, rows: laterRows}})
	}
	dlrmForward := []action{
		{verb: await, phase: wg},
		{verb: compute, phase: fwd}, {issue, fwd, embeddingIfAllToAll, collectives.Highest},
		{verb: await, phase: fwd, rows: embeddingAtLastBottom}, {verb: tick, phase: fwd},
	}
	dlrmIssue := []action{{issue, ig, embeddingAboveBottom, collectives.Highest}}
	dlrmAwait := []action{{verb: await, phase: ig, rows: firstRow}}

	transformer := []action{
		{verb: compute, phase: ig}, {verb: issue, phase: ig}, {verb: await, phase: ig}, {verb: tick, phase: ig},
		{verb: compute, phase: wg}, {verb: issue, phase: wg}, {verb: tick, phase: wg},
	}
	micro := []action{{verb: issue, phase: wg}, {verb: await, phase: wg}}
	minForwardBytes := int64(4096)
	if classic {
		transformer = overlapped(everyRow)
		micro = []action{{verb: issue, phase: wg, rows: firstRow}}
		minForwardBytes = 0
	}
	recomputing := append([]action{{verb: recompute, phase: ig}}, transformer...)

	return []rules{
		{TransformerRecompute, tensorDims, replicaDims, forward, recomputing, minForwardBytes},
		{Transformer, tensorDims, replicaDims, forward, transformer, 0},
		{Data, noDims, allDims, forward, weightsFirst(nil, nil), 0},
		{Model, allDims, noDims, forward, overlapped(laterRows), 0},
		{HybridDataModel, firstDim, laterDims, forward, overlapped(laterRows), 0},
		{HybridModelData, laterDims, firstDim, forward, overlapped(laterRows), 0},
		{HybridCustomized, rowDims, rowDims, forward, overlapped(laterRows), 0},
		{Inference, allDims, noDims, forward, nil, 0},
		{Micro, noDims, allDims, micro, nil, 0},
		{DLRM, allDims, allDims, dlrmForward, weightsFirst(dlrmAwait, dlrmIssue), 0},
		{DLRMEnhanced, allDims, allDims, dlrmForward, weightsFirst(nil, dlrmIssue), 0},
	}
}

// rulesOf returns the table's entry for a policy, or nil.
func rulesOf(table []rules, p Policy) *rules {
	for i := range table {
		if table[i].policy == p {
			return &table[i]
		}
	}
	return nil
}

// rowPolicies lists what the thirteenth column of HybridCustomized may name.
func rowPolicies() []Policy {
	return []Policy{Data, Model, HybridDataModel, HybridModelData, Inference, Micro}
}

// FollowsDims reports whether the policy takes its groups from the first dimension.
func (p Policy) FollowsDims() bool {
	model := rulesOf(policyTable(false), p).model
	return model == firstDim || model == laterDims || model == rowDims
}

func (p Policy) isTransformer() bool { return p == Transformer || p == TransformerRecompute }
func (p Policy) isDLRM() bool        { return p == DLRM || p == DLRMEnhanced }
