package training

import (
	"math"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

// The queues, which stand for CUDA streams.
const (
	computeQueue = iota
	dataQueue
	expertQueue
)

// writer appends steps to a job's scripts, and names their calls and rows. It knows no model.
//
// A call stands in the job once, whichever stages issue it. Until the end, a step holds its
// call's index and the round apart, as a number needs the count of all calls.
type writer struct {
	options    Options
	job        collectives.Job
	callLabels []workload.Label
	stepLabels [][]workload.Label
	rows       []workload.LayerAccount

	rowOf  map[string]int32
	callOf map[labelledCall]int32
	rounds [][]int32 // by script and step
	round  int       // of the next calls
}

type labelledCall struct {
	collectives.Call
	label workload.Label
}

// issued is a call in a round. Its zero value is none.
type issued struct {
	call, round int32
	isCall      bool
}

func (w *writer) beginScript() {
	w.job.Scripts, w.job.Loops = append(w.job.Scripts, nil), append(w.job.Loops, nil)
	w.stepLabels, w.rounds = append(w.stepLabels, nil), append(w.rounds, nil)
}

// label returns that of a row's phase. A phase has at most one kind of call.
func (w *writer) label(row string, phase workload.Phase) workload.Label {
	index, known := w.rowOf[row]
	if !known {
		index, w.rows = int32(len(w.rows)), append(w.rows, workload.LayerAccount{Name: row})
		w.rowOf[row] = index
	}
	return workload.Label{Row: index, MicroBatch: -1, Phase: phase}
}

func (w *writer) step(step collectives.Step, label workload.Label, round int32) {
	last := len(w.job.Scripts) - 1
	w.job.Scripts[last], w.stepLabels[last], w.rounds[last] = append(w.job.Scripts[last], step), append(w.stepLabels[last], label), append(w.rounds[last], round)
}

func (w *writer) compute(row string, phase workload.Phase, duration engine.Time) {
	if duration > 0 {
		w.step(collectives.Step{Kind: collectives.Compute, Duration: duration}, w.label(row, phase), 0)
	}
}

func (w *writer) callFor(t transfer) collectives.Call {
	bytes := t.bytes * w.options.CommScale
	if t.op == collectives.AllGather && w.options.GathersShares {
		bytes /= float64(t.group.Size)
	}
	return collectives.Call{
		Op: t.op, Bytes: int64(max(1, min(math.Round(bytes), workload.MaxBytes))), Group: t.group, Order: collectives.FIFO,
		Queue: t.queue, Skew: t.skew, Fanout: t.fanout, Interference: t.interference, Cycle: t.group.Size, Tensor: t.kind == workload.TP,
	}
}

// issue begins a collective, unless there is nothing to send.
func (w *writer) issue(row string, phase workload.Phase, t transfer) issued {
	if t.group.Size < 2 || t.bytes == 0 {
		return issued{}
	}
	label := w.label(row, phase)
	label.Group = t.kind
	return w.issueCall(w.callFor(t), label)
}

func (w *writer) issueCall(call collectives.Call, label workload.Label) issued {
	i := issued{w.indexOf(call, label), int32(w.round), true}
	w.step(collectives.Step{Kind: collectives.Issue, Call: i.call}, label, i.round)
	return i
}

func (w *writer) indexOf(call collectives.Call, label workload.Label) int32 {
	index, known := w.callOf[labelledCall{call, label}]
	if !known {
		index, w.job.Calls, w.callLabels = int32(len(w.job.Calls)), append(w.job.Calls, call), append(w.callLabels, label)
		w.callOf[labelledCall{call, label}] = index
	}
	return index
}

func (w *writer) wait(calls ...issued) {
	for _, i := range calls {
		if i.isCall {
			w.step(collectives.Step{Kind: collectives.Wait, Call: i.call}, w.callLabels[i.call], i.round)
		}
	}
}

// run is a collective for which the GPU stops.
func (w *writer) run(row string, phase workload.Phase, t transfer) { w.wait(w.issue(row, phase, t)) }

// loop repeats the steps that body writes, each turn so many rounds on.
func (w *writer) loop(times, rounds int, body func()) {
	script := len(w.job.Scripts) - 1
	loop, first := len(w.job.Loops[script]), len(w.job.Scripts[script])
	if times > 1 {
		w.job.Loops[script] = append(w.job.Loops[script], collectives.Loop{First: first, Times: times, Rounds: rounds})
	}
	if body(); times > 1 {
		w.job.Loops[script][loop].End = len(w.job.Scripts[script])
	}
}

// repeats returns how often the items from first on come again with a period, before end.
func repeats[T comparable](item func(int) T, first, end, period int) (times int) {
	alike := 0
	for first+period+alike < end && item(first+alike) == item(first+period+alike) {
		alike++
	}
	return 1 + alike/period
}

// finish gives the steps their calls' numbers.
func (w *writer) finish() {
	for script, steps := range w.job.Scripts {
		for i, round := range w.rounds[script] {
			steps[i].Call += round * int32(len(w.job.Calls))
		}
	}
}
