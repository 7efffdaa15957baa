package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/weftsim/weft/collectives"
)

// TraceName is the name of the file that WriteTrace writes.
const TraceName = "trace.json"

// WriteTrace writes a history in the Trace Event format, which Perfetto opens.
// Each rank is a process. Its first thread is the training loop, and the others
// hold its collectives, which must not overlap within one.
func WriteTrace(w io.Writer, h History, complete bool) error {
	t := &trace{History: h, traceFile: beginTrace(w, complete, h.GPUs), script: -1}
	for i := range h.Ranks {
		t.writeRank(&h.Ranks[i])
	}
	return t.end()
}

type trace struct {
	History
	*traceFile

	// The ranks of a stage share their script, and so the start of each event.
	script    int
	stepHeads []string
	callHeads map[int32]string
}

func (t *trace) writeRank(timeline *collectives.History) {
	stage := t.stage(timeline.Rank)
	if stage != t.script {
		t.script, t.stepHeads, t.callHeads = stage, make([]string, len(t.Program.Job.Scripts[stage])), map[int32]string{}
	}
	name := fmt.Sprintf("rank %d", timeline.Rank)
	if len(t.Program.Job.Scripts) > 1 {
		name += fmt.Sprintf(" (stage %d)", stage)
	}
	t.beginProcess(timeline.Rank, name)
	t.nameThread(1, "training loop")
	t.writeLoop(timeline)
	t.writeCalls(timeline)
}

func (t *trace) writeLoop(timeline *collectives.History) {
	categories := [...]string{collectives.Compute: "compute", collectives.Wait: "wait", collectives.Pace: "compute"}
	for step := range timeline.Steps {
		if step.Start >= t.End {
			break
		}
		i, category, span := step.Index, categories[step.Kind], collectives.Span{Start: step.Start, End: min(step.End, t.End)}
		if category == "" || span.End == span.Start {
			continue
		}
		if t.stepHeads[i] == "" {
			t.stepHeads[i] = eventHead(t.Program.StepName(t.script, i), category)
		}
		t.writeEvent(append(t.out.AvailableBuffer(), t.stepHeads[i]...), 1, span)
	}
}

func (t *trace) writeCalls(timeline *collectives.History) {
	type started struct {
		call int32
		collectives.CallTimes
	}
	var calls []started
	for step := range timeline.Steps {
		if step.Times.Started < t.End {
			calls = append(calls, started{t.Program.CallIndex(step.Call), step.Times})
		}
	}
	slices.SortStableFunc(calls, func(a, b started) int { return cmp.Compare(a.Started, b.Started) })
	var used threads
	for _, c := range calls {
		span := collectives.Span{Start: c.Started, End: min(c.Done, t.End)}
		thread, isNew := used.take(span)
		if isNew {
			t.nameThread(thread+2, "collectives")
		}
		line := append(t.out.AvailableBuffer(), t.callHead(c.call)...)
		line = append(append(line, c.Algorithm...), `","queued_ns":`...)
		line = append(strconv.AppendInt(line, int64(c.Started-c.Issued), 10), '}')
		t.writeEvent(line, thread+2, span)
	}
}

func (t *trace) callHead(id int32) string {
	if t.callHeads[id] == "" {
		call := &t.Program.Job.Calls[id]
		t.callHeads[id] = eventHead(t.Program.CallName(id), "collective") +
			fmt.Sprintf(`,"args":{"bytes":%d,"ranks":%d,"algorithm":"`, call.Bytes, ranksOf(call))
	}
	return t.callHeads[id]
}
