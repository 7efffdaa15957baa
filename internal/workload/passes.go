package workload

import (
	"cmp"
	"slices"

	"github.com/weftsim/weft/collectives"
)

// passKind says in which pass a Wait step's call was issued.
type passKind uint8

const (
	samePass passKind = iota
	passBefore
	everyPass // in turn, by a wait after the last pass
	lastPass  // likewise
)

// repeatPass makes the script, which holds one pass, into that of all passes, and
// returns its loops.
func (b *builder) repeatPass() (loops []collectives.Loop) {
	carried := b.linkPasses()
	loops = b.loop(loops, 0)
	// The first row's weight gradient comes first, because SimAI charges the whole
	// wait for it to that row.
	calls, labels := b.outstanding(), b.program.CallLabels
	slices.SortFunc(calls, func(x, y int32) int {
		return cmp.Or(cmp.Compare(labels[x].Row, labels[y].Row), cmp.Compare(labels[y].Phase, labels[x].Phase), cmp.Compare(x, y))
	})
	first := len(b.steps) // of the waits for one column
	for i, call := range calls {
		label := labels[call]
		endsColumn := i+1 == len(calls) || labels[calls[i+1]].Row != label.Row || labels[calls[i+1]].Phase != label.Phase
		switch {
		case !endsColumn:
			b.drain(call, everyPass)
			continue
		case carried != nil && carried[call]: // so the next pass has waited for all but the last
			loops = b.loop(loops, first)
			b.drain(call, lastPass)
		default:
			b.drain(call, everyPass)
			loops = b.loop(loops, first)
		}
		first = len(b.steps)
	}
	return loops
}

// linkPasses gives each wait that opens a pass the call that the pass leaves
// outstanding, or removes it if there is none. It tells which calls those are.
func (b *builder) linkPasses() (carried []bool) {
	if b.program.passes == 1 {
		return nil
	}
	carried = make([]bool, len(b.program.CallLabels))
	kept := 0
	for i, step := range b.steps {
		label := b.labels[i]
		if step.Call == noCall {
			if step.Call = b.latest[label.Row][label.Phase]; step.Call < 0 {
				continue
			}
			label, carried[step.Call] = b.program.CallLabels[step.Call], true
			label.issuedIn = passBefore
		}
		b.steps[kept], b.labels[kept] = step, label
		kept++
	}
	b.steps, b.labels = b.steps[:kept], b.labels[:kept]
	return carried
}

// outstanding returns the calls of a pass that it does not wait for itself.
func (b *builder) outstanding() []int32 {
	calls := b.overtaken
	for _, row := range b.latest {
		for _, call := range row {
			if call >= 0 {
				calls = append(calls, call)
			}
		}
	}
	return calls
}

// loop has the steps from first on run once for each pass.
func (b *builder) loop(loops []collectives.Loop, first int) []collectives.Loop {
	if b.program.passes == 1 || first == len(b.steps) {
		return loops
	}
	return append(loops, collectives.Loop{First: first, End: len(b.steps), Times: b.program.passes, Rounds: 1})
}

func (b *builder) drain(call int32, issuedIn passKind) {
	b.callStep(collectives.Wait, call)
	b.labels[len(b.labels)-1].issuedIn = issuedIn
}

// numberRounds moves the waits for other passes' calls to their rounds. It needs
// the calls of all stages.
func numberRounds(job *collectives.Job, labels [][]Label) {
	calls := int32(len(job.Calls))
	for script, steps := range job.Scripts {
		for i := range steps {
			switch labels[script][i].issuedIn {
			case passBefore:
				steps[i].Call -= calls
			case lastPass:
				steps[i].Call += int32(job.Rounds-1) * calls
			}
		}
	}
}
