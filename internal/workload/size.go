package workload

import (
	"fmt"
	"slices"
)

// maxRowRuns bounds rows x passes x stages, repeated rows included, and so the
// time that a walk through the scripts takes.
const maxRowRuns = 8_000_000

// Size is how large a Program is. It leaves out the recomputed rows, and the few
// steps by which a DLRM's embedding runs out of turn.
type Size struct {
	Rows, Stages int
	// Steps and Calls are those of one stage's rows in one pass.
	Steps, Calls int
	Messages     int // between all stages, in one pass
}

// stepsPerMessage are its sender's issue, and its receiver's issue and wait.
const stepsPerMessage = 3

// AllSteps returns the number of steps in all scripts, for one pass.
func (s Size) AllSteps() int { return s.Stages*s.Steps + stepsPerMessage*s.Messages }

// messageSteps returns a stage's steps for messages, which come in pairs in training.
func (s Size) messageSteps(stage int) int {
	neighbours := min(stage, 1) + min(s.Stages-1-stage, 1)
	return stepsPerMessage * s.Messages * neighbours / max(2*(s.Stages-1), 1)
}

// AllCalls returns the number of calls in the job.
func (s Size) AllCalls() int { return s.Stages*s.Calls + s.Messages }

// SizeOf tells what Compile would make, without taking memory for it. Any error is
// one of Compile's.
func SizeOf(w *Workload, o Options) (size Size, err error) {
	b, err := newBuilder(w, o)
	if err != nil {
		return size, err
	}
	return b.size, nil
}

// measure finds the program's size, and any column that cannot be resolved.
func (b *builder) measure() error {
	w := b.program.workload
	b.size = Size{Rows: len(w.Rows), Stages: b.cluster.PP, Messages: max(w.MicroBatches, 1) * (b.cluster.PP - 1)}
	if !b.cluster.inference {
		b.size.Messages *= 2
	}
	actions := slices.Concat(b.rules.forward, b.rules.backward)
	for at := range w.Rows {
		columns, err := b.resolveRow(at)
		if err != nil {
			return err
		}
		for _, a := range actions {
			switch row, selected := b.target(a.rows, at); {
			case !selected || row != at:
			case a.verb == tick, a.verb == compute && columns[a.phase].Compute > 0:
				b.size.Steps++
			case a.verb == issue && b.issues(&columns[a.phase]):
				b.size.Steps, b.size.Calls = b.size.Steps+2, b.size.Calls+1 // with its wait
			}
		}
	}
	b.size.Messages = min(b.size.Messages, 2*len(w.Rows)*(b.cluster.PP-1)) // a larger ga is refused
	return nil
}

// CheckRowRuns refuses a run that is too long with so many rows. It needs only
// the header, and of the options only Passes and PipelineFormula.
func CheckRowRuns(w *Workload, rows int, o Options) error {
	if slices.ContainsFunc(w.Initiators, func(row int) bool { return row >= rows }) {
		return nil // checkIndices names the true fault
	}
	_, repeated := w.recomputeStarts()
	rows, passes, stages := rows+repeated, max(o.Passes, 1), 1
	if w.Policy.isTransformer() && !o.PipelineFormula {
		stages = max(w.PP, 1)
	}
	if float64(max(rows, 1))*float64(passes)*float64(stages) > maxRowRuns {
		return fmt.Errorf("%d rows (%d of them recomputed) x %d passes x %d stages is over the limit of %d", rows, repeated, passes, stages, maxRowRuns)
	}
	return nil
}
