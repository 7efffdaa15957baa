package workload

import (
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// Account says where rank 0's time went. Step is the sum of Compute, Exposed,
// Bubble and the nanoseconds that end the loop's steps.
type Account struct {
	Layout      Layout      `json:"layout"`
	Passes      int         `json:"passes"`
	Rank0Finish engine.Time `json:"rank0_finish_ns"`
	// Step lasts until the first rank of every pipeline stage has finished.
	Step      engine.Time `json:"step_ns"`
	Compute   engine.Time `json:"compute_ns"`
	Exposed   engine.Time `json:"exposed_ns"`
	ExposedBy GroupTimes  `json:"exposed_by_group_ns"`
	// Bubble is the time in which another stage had yet to send, or to finish.
	Bubble engine.Time `json:"bubble_ns"`

	// Under Options.PipelineFormula, the header's pp and SimAI's estimate of
	// the bubble, which is no part of Step.
	FormulaStages int     `json:"formula_stages,omitempty"`
	FormulaBubble float64 `json:"formula_bubble_ns,omitempty"`

	Layers []LayerAccount `json:"layers"`
}

// GroupTimes holds a time for each kind of group.
type GroupTimes struct {
	TP   engine.Time `json:"tp"`
	DP   engine.Time `json:"dp"`
	EP   engine.Time `json:"ep"`
	DPEP engine.Time `json:"dp_ep"`
	PP   engine.Time `json:"pp"`
	CP   engine.Time `json:"cp,omitempty"`
	ETP  engine.Time `json:"etp,omitempty"`
	// Flows is for a traffic matrix, which has no groups.
	Flows engine.Time `json:"flows,omitempty"`
	// These are for a Chakra trace.
	World    engine.Time `json:"world,omitempty"`
	Subgroup engine.Time `json:"subgroup,omitempty"`
	Pair     engine.Time `json:"pair,omitempty"`
	Recorded engine.Time `json:"recorded,omitempty"`
	CPU      engine.Time `json:"cpu,omitempty"`
}

// LayerAccount is the account of one row.
type LayerAccount struct {
	Name string       `json:"name"`
	Fwd  PhaseAccount `json:"fwd"`
	IG   PhaseAccount `json:"ig"`
	WG   PhaseAccount `json:"wg"`
}

// PhaseAccount is the account of one phase of a row. Its times are summed over
// passes and recomputations.
type PhaseAccount struct {
	Compute    engine.Time `json:"compute_ns"`
	Comm       engine.Time `json:"comm_ns"`    // from issue to done
	Exposed    engine.Time `json:"exposed_ns"` // that the loop waited
	Drained    engine.Time `json:"-"`          // the part of Exposed after the last pass
	Collective Collective  `json:"collective"`
	Group      GroupKind   `json:"group"`
	Ranks      int32       `json:"ranks"`
	Algorithm  string      `json:"algorithm"` // empty if nothing was sent
	Bytes      int64       `json:"bytes"`     // of one call
}

// Account reads the histories of the Recorded ranks, given in that order. What
// they hold after end, the instant at which a run was stopped, is left out.
func (p *Program) Account(histories []collectives.History, end engine.Time) Account {
	a := Account{Layout: p.Layout, Passes: p.passes, Layers: p.blankLayers(), Rank0Finish: min(histories[0].Finish, end)}
	for _, t := range histories {
		a.Step = max(a.Step, min(t.Finish, end))
	}
	var now engine.Time
	for step, sent := range p.Steps(&histories[0], histories, end) {
		p.charge(&a, step, sent, end)
		now = step.End
	}
	// The script waits for everything but its own sends.
	a.ExposedBy.PP += a.Rank0Finish - now
	a.Bubble += a.Step - a.Rank0Finish
	a.Exposed = a.ExposedBy.TP + a.ExposedBy.DP + a.ExposedBy.EP + a.ExposedBy.DPEP + a.ExposedBy.PP + a.ExposedBy.CP + a.ExposedBy.ETP
	if p.formula {
		a.FormulaStages, a.FormulaBubble = max(p.workload.PP, 1), p.formulaBubble(a.Layers)
	}
	return a
}

func (p *Program) blankLayers() []LayerAccount {
	if p.workload == nil {
		return slices.Clone(p.rows)
	}
	layers := make([]LayerAccount, len(p.columns))
	for row, columns := range p.columns {
		layers[row].Name = p.workload.Rows[row].Name
		for phase, col := range columns {
			*layers[row].phase(Phase(phase)) = PhaseAccount{
				Collective: col.Collective, Group: col.Group, Ranks: int32(col.group.Size), Bytes: col.Bytes,
			}
		}
	}
	return layers
}

// charge adds one step of rank 0 to the account.
func (p *Program) charge(a *Account, step *collectives.StepTimes, sent, end engine.Time) {
	label, took := p.StepLabels[0][step.Index], step.End-step.Start
	if label.Group == PP {
		a.Bubble += sent - step.Start
		a.ExposedBy.PP += step.End - sent
		return
	}
	phase := a.Layers[label.Row].phase(label.Phase)
	switch step.Kind {
	case collectives.Compute, collectives.Pace:
		phase.Compute += took
		a.Compute += took
	case collectives.Issue:
		if times := step.Times; times.Issued <= end {
			phase.Comm += min(times.Done, end) - times.Issued
			if times.Algorithm != "" {
				phase.Algorithm = times.Algorithm
			}
		}
	case collectives.Wait:
		phase.Exposed += took
		*a.ExposedBy.of(label.Group) += took
		if label.issuedIn == everyPass || label.issuedIn == lastPass {
			phase.Drained += took
		}
	}
}

func (p *Program) formulaBubble(layers []LayerAccount) float64 {
	var busy engine.Time
	for _, l := range layers {
		if l.Name != "embedding_layer" {
			busy += l.Fwd.Compute + l.IG.Compute + l.WG.Compute + l.Fwd.Exposed + l.IG.Exposed
		}
	}
	w := p.workload
	return float64(busy) * float64(max(w.PP, 1)-1) / float64(max(w.MicroBatches, 1)*max(w.VPP, 1))
}

func (l *LayerAccount) phase(p Phase) *PhaseAccount {
	return [...]*PhaseAccount{Forward: &l.Fwd, InputGradient: &l.IG, WeightGradient: &l.WG}[p]
}

func (t *GroupTimes) of(g GroupKind) *engine.Time {
	return [...]*engine.Time{
		TP: &t.TP, DP: &t.DP, EP: &t.EP, DPEP: &t.DPEP, PP: &t.PP, CP: &t.CP, ETP: &t.ETP,
		World: &t.World, Subgroup: &t.Subgroup, Pair: &t.Pair, Recorded: &t.Recorded, CPU: &t.CPU,
	}[g]
}

// Add adds to the time of a kind of group.
func (t *GroupTimes) Add(g GroupKind, time engine.Time) { *t.of(g) += time }

// HostWaitRow names the row of a job in which the GPU waits for kernels to be launched.
const HostWaitRow = "waiting for the host"
