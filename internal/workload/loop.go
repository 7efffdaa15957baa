package workload

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// builder writes the scripts of a Program, one pipeline stage at a time.
// Stages share only their messages: each issues its collectives in another
// order, and Job.Calls must show that order.
type builder struct {
	program *Program
	rules   *rules
	cluster cluster
	options Options
	table   []rules
	size    Size

	checkpointOf map[int]int // by initiating row
	messageBytes int64
	messages     map[message]int32 // calls that only one end has issued so far
	reached      [][3]bool         // by row and phase: the loop came to this collective
	scriptTime   engine.Time       // of a pass, over all stages, which a pipeline may run in turn

	// The script being written.
	steps     []collectives.Step
	labels    []Label
	latest    [][3]int32 // by row and phase: the outstanding call, if any
	overtaken []int32    // outstanding calls that a later issue displaced from latest
}

// The values of builder.latest besides a call.
const (
	noCall    = -1 - iota
	untouched // the pass has neither issued nor awaited this collective
)

// newBuilder finds the faults that take no compiling.
func newBuilder(w *Workload, o Options) (*builder, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	b := &builder{options: o, table: policyTable(o.Classic), messages: map[message]int32{}}
	if err := b.begin(w); err != nil {
		return nil, w.headerError(err.Error())
	}
	return b, nil
}

func (b *builder) begin(w *Workload) error {
	o := b.options
	if b.rules = rulesOf(b.table, w.Policy); b.rules == nil {
		return fmt.Errorf("unknown policy %q", w.Policy)
	}
	err := w.checkIndices()
	if err != nil {
		return err
	}
	if b.cluster, err = newCluster(w, o); err != nil {
		return err
	}
	if err := CheckRowRuns(w, len(w.Rows), o); err != nil {
		return err
	}
	b.checkpointOf, _ = w.recomputeStarts()
	var ok bool
	if b.messageBytes, ok = scale(w.PPBytes, o.CommScale, MaxBytes); !ok {
		return fmt.Errorf("pp_comm %d x %g is outside the limit of 0 to %d bytes", w.PPBytes, o.CommScale, int64(MaxBytes))
	}
	b.program = &Program{
		Job:      collectives.Job{Ranks: o.GPUs, Cut: b.cluster.TP, Rounds: o.Passes},
		Layout:   b.cluster.Layout,
		workload: w,
		passes:   o.Passes,
		formula:  o.PipelineFormula && w.Policy.isTransformer(),
	}
	return b.measure()
}

func (b *builder) build() (err error) {
	p, rows := b.program, b.program.workload.Rows
	if p.Layout.PP > 1 {
		if p.Blocks, err = cutBlocks(rows, max(p.workload.MicroBatches, 1)); err != nil {
			return err
		}
	}
	b.reached = make([][3]bool, len(rows))
	p.columns = make([][3]column, len(rows))
	for row := range rows {
		p.columns[row], _ = b.resolveRow(row) // as measure has
	}
	// Growing these would take most of the time.
	p.Job.Calls, p.CallLabels = slices.Grow(p.Job.Calls, b.size.AllCalls()), slices.Grow(p.CallLabels, b.size.AllCalls())
	for stage := range p.Layout.PP {
		steps := b.size.Steps + b.size.messageSteps(stage)
		b.steps, b.labels, b.overtaken = make([]collectives.Step, 0, steps), make([]Label, 0, steps), nil
		b.latest = slices.Repeat([][3]int32{{untouched, untouched, untouched}}, len(rows))
		if p.Layout.PP > 1 {
			b.pipelinePass(stage)
		} else {
			b.forward(0, len(rows))
			b.backward(0, len(rows))
		}
		p.Job.Loops = append(p.Job.Loops, b.repeatPass())
		p.Job.Scripts, p.StepLabels = append(p.Job.Scripts, b.steps), append(p.StepLabels, b.labels)
		p.Recorded = append(p.Recorded, stage*b.cluster.stageRanks())
	}
	numberRounds(&p.Job, p.StepLabels)
	if b.scriptTime > maxScriptTime/engine.Time(p.passes) {
		return errors.New("the compute times and update delays add up to over 2^60 ns (36 years), the limit of simulated time")
	}
	return nil
}

// resolveRow scales a row and finds its groups.
func (b *builder) resolveRow(index int) (columns [3]column, err error) {
	row, groups := &b.program.workload.Rows[index], b.rules
	if groups.model == rowDims {
		if !slices.Contains(rowPolicies(), row.Policy) {
			return columns, fmt.Errorf("row %d (%s) has the policy %q, expected one of %v", index, row.Name, row.Policy, rowPolicies())
		}
		groups = rulesOf(b.table, row.Policy)
	}
	for phase := range Phase(len(row.Phases)) {
		if columns[phase], err = resolveColumn(row.Phases[phase], phase, &b.options, &b.cluster, groups); err != nil {
			return columns, fmt.Errorf("row %d (%s) %s: %w", index, row.Name, phase, err)
		}
	}
	return columns, nil
}

// forward appends the forward steps of the rows from first up to end.
func (b *builder) forward(first, end int) {
	for row := first; row < end; row++ {
		b.perform(b.rules.forward, row)
	}
}

// backward appends the backward steps of the same rows, last row first.
func (b *builder) backward(first, end int) {
	for row := end - 1; row >= first; row-- {
		b.perform(b.rules.backward, row)
	}
}

func (b *builder) perform(actions []action, at int) {
	for _, a := range actions {
		row, selected := b.target(a.rows, at)
		if !selected {
			continue
		}
		label := Label{Row: int32(row), MicroBatch: b.program.Blocks.microBatchOf(row), Phase: a.phase}
		switch a.verb {
		case compute:
			b.spend(collectives.Compute, b.program.columns[row][a.phase].Compute, label)
		case tick:
			b.spend(collectives.Idle, engine.Nanosecond, label)
		case issue:
			b.issue(label, a.order)
		case await:
			b.await(label)
		case recompute:
			if checkpoint, initiates := b.checkpointOf[row]; initiates {
				b.spend(collectives.Idle, engine.Nanosecond, label)
				b.forward(checkpoint, row)
			}
		}
	}
}

// target returns the row that an action works on while the loop is at a row.
func (b *builder) target(s selector, at int) (row int, selected bool) {
	switch s {
	case firstRow:
		return 0, at == 0
	case laterRows:
		return at, at > 0
	case embeddingIfAllToAll:
		return 0, at == 0 && b.program.workload.Rows[0].Phases[Forward].Collective == AllToAll
	case embeddingAtLastBottom:
		return 0, at == b.program.workload.LastBottom
	case embeddingAboveBottom:
		return 0, at == b.program.workload.LastBottom+1
	default:
		return at, true
	}
}

func (b *builder) spend(kind collectives.StepKind, duration engine.Time, label Label) {
	if duration > 0 {
		b.steps, b.labels = append(b.steps, collectives.Step{Kind: kind, Duration: duration}), append(b.labels, label)
		b.count(duration)
	}
}

// count adds to scriptTime, which stops growing once it is past its limit.
func (b *builder) count(duration engine.Time) {
	b.scriptTime = min(b.scriptTime+duration, maxScriptTime+1)
}

// issues is false for a collective that costs nothing. ASTRA-sim's loop also
// issues those that are left without a dimension, and they advance the system's
// counters.
func (b *builder) issues(col *column) bool {
	counted := b.options.Classic && col.Collective != None && (col.active || b.rules.model == rowDims)
	return col.Bytes > 0 && (counted || col.active && col.group.Size != 1)
}

// issue appends a column's collective.
func (b *builder) issue(label Label, order collectives.Order) {
	col := &b.program.columns[label.Row][label.Phase]
	b.reached[label.Row][label.Phase] = col.active
	if !b.issues(col) {
		return
	}
	c := collectives.Call{
		Op:          col.Collective.op(),
		Bytes:       col.Bytes,
		Group:       col.group,
		UpdateDelay: b.program.workload.Rows[label.Row].UpdateDelay,
		Cycle:       int(col.cycle),
		Tensor:      col.Group == TP && col.group.Stride == 1,
	}
	if label.Phase == WeightGradient {
		c.Queue = 1
	}
	if b.options.Classic {
		c.Order = order
	}
	label.Group = col.Group
	latest := &b.latest[label.Row][label.Phase]
	if *latest >= 0 {
		b.overtaken = append(b.overtaken, *latest)
	}
	*latest = b.addCall(c, label)
	b.callStep(collectives.Issue, *latest)
	b.count(c.UpdateDelay)
}

// await appends the wait for a column's outstanding collective. At the start of a
// pass that is the one which the pass before left, if it did: see repeatPass.
func (b *builder) await(label Label) {
	latest := &b.latest[label.Row][label.Phase]
	switch {
	case *latest >= 0:
		b.callStep(collectives.Wait, *latest)
	case *latest == untouched && b.program.passes > 1 && b.issues(&b.program.columns[label.Row][label.Phase]):
		b.steps, b.labels = append(b.steps, collectives.Step{Kind: collectives.Wait, Call: noCall}), append(b.labels, label)
	}
	*latest = noCall
}

func (b *builder) addCall(c collectives.Call, label Label) int32 {
	p := b.program
	p.Job.Calls, p.CallLabels = append(p.Job.Calls, c), append(p.CallLabels, label)
	return int32(len(p.Job.Calls) - 1)
}

func (b *builder) callStep(kind collectives.StepKind, call int32) {
	b.steps, b.labels = append(b.steps, collectives.Step{Kind: kind, Call: call}), append(b.labels, b.program.CallLabels[call])
}

// leftOutWarnings tells of collectives that the file asks for and its policy
// never runs. The first row's input gradient is no surprise: no layer needs it.
func (b *builder) leftOutWarnings() []string {
	w, count, first := b.program.workload, 0, ""
	for row, columns := range b.program.columns {
		for phase, col := range columns {
			unneeded := row == 0 && Phase(phase) == InputGradient
			if col.Collective == None || col.Bytes == 0 || b.reached[row][phase] || unneeded {
				continue
			}
			if count++; count == 1 {
				first = fmt.Sprintf("the %s %s of row %d (%s)", Phase(phase), col.Collective, row, w.Rows[row].Name)
			}
		}
	}
	if count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the policy %s leaves out %d of the file's collectives, first %s", w.Policy, count, first)}
}
