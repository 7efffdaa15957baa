package workload

import (
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives"
)

// Program is a workload compiled for one cluster. It is immutable, so a
// running simulation's observers may read it.
type Program struct {
	Job    collectives.Job
	Layout Layout
	// Recorded lists the first rank of each pipeline stage. Account needs
	// their timelines.
	Recorded []int
	Blocks   Blocks // how the rows were cut; zero without a pipeline

	CallLabels []Label   // parallel to Job.Calls
	StepLabels [][]Label // parallel to Job.Scripts

	workload *Workload // nil for a program from NewProgram, which has rows instead
	rows     []LayerAccount
	columns  [][3]column // by row and phase
	passes   int
	formula  bool
}

// NewProgram returns the program of a job that no workload file describes. Its labels
// index the rows, which need only their names. A phase of a row shows its first call.
func NewProgram(job collectives.Job, layout Layout, passes int, rows []LayerAccount, callLabels []Label, stepLabels [][]Label) *Program {
	p := &Program{Job: job, Layout: layout, CallLabels: callLabels, StepLabels: stepLabels, rows: rows, passes: passes}
	for stage := range job.Scripts {
		p.Recorded = append(p.Recorded, stage*job.Ranks/len(job.Scripts))
	}
	for i, label := range slices.Backward(callLabels) {
		if call := &job.Calls[i]; label.Row >= 0 {
			*rows[label.Row].phase(label.Phase) = PhaseAccount{Collective: collectiveOf(call.Op), Group: label.Group, Ranks: int32(call.Group.Size), Bytes: call.Bytes}
		}
	}
	return p
}

func collectiveOf(op collectives.Op) Collective {
	c := AllReduce
	for c.op() != op {
		c++
	}
	return c
}

// Size returns how large a program from NewProgram is, with all its stages as one.
func (p *Program) Size() Size {
	size := Size{Rows: len(p.rows), Stages: 1, Calls: len(p.Job.Calls)}
	for _, steps := range p.Job.Scripts {
		size.Steps += len(steps)
	}
	return size
}

// Label says which part of the workload a call or step comes from.
type Label struct {
	Row        int32 // index into the rows; -1 for a pipeline message
	MicroBatch int32 // -1 without a pipeline, and outside its blocks
	Phase      Phase // of a pipeline message: Forward or InputGradient
	Group      GroupKind
	issuedIn   passKind // of a wait
}

// CallIndex returns the index in Job.Calls of the call that a step names.
func (p *Program) CallIndex(number int32) int32 {
	calls := int32(len(p.Job.Calls))
	return (number + calls) % calls // as a wait for the pass before is negative
}

// Call returns the call that a step names.
func (p *Program) Call(number int32) *collectives.Call { return &p.Job.Calls[p.CallIndex(number)] }

// GroupName returns the kind of group that a call runs on, such as "DP_EP".
func (p *Program) GroupName(call int32) string { return p.CallLabels[p.CallIndex(call)].Group.String() }

// CallName describes a call, as in "mlp_row (row 10) fwd all_gather on TP".
func (p *Program) CallName(call int32) string {
	c, label := p.Call(call), p.CallLabels[p.CallIndex(call)]
	if c.Op == collectives.Transfer {
		return fmt.Sprintf("%s from stage %d to %d", p.place(label), c.From, c.To)
	}
	return fmt.Sprintf("%s %s on %s", p.place(label), c.Op, label.Group)
}

// StepName describes a step of a script, as in "mlp_row (row 10) fwd compute".
func (p *Program) StepName(script, step int) string {
	switch s := p.Job.Scripts[script][step]; s.Kind {
	case collectives.Issue:
		return "issue " + p.CallName(s.Call)
	case collectives.Wait:
		return "wait for " + p.CallName(s.Call)
	case collectives.Compute, collectives.Pace:
		return p.place(p.StepLabels[script][step]) + " compute"
	default:
		return p.place(p.StepLabels[script][step]) + " idle"
	}
}

func (p *Program) place(l Label) string {
	switch {
	case p.workload == nil && l.Row < 0:
		return [...]string{Forward: "activations", InputGradient: "gradients"}[l.Phase]
	case p.workload == nil:
		return fmt.Sprint(p.rows[l.Row].Name, " ", l.Phase)
	case l.Row < 0 && l.Phase == Forward:
		return fmt.Sprintf("activations of micro-batch %d", l.MicroBatch)
	case l.Row < 0:
		return fmt.Sprintf("gradients of micro-batch %d", l.MicroBatch)
	case l.MicroBatch < 0:
		return fmt.Sprintf("%s (row %d) %s", p.workload.Rows[l.Row].Name, l.Row, l.Phase)
	default:
		return fmt.Sprintf("%s (row %d, micro-batch %d) %s", p.workload.Rows[l.Row].Name, l.Row, l.MicroBatch, l.Phase)
	}
}
