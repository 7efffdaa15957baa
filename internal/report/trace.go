package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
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

// traceFile is the syntax of a trace.
type traceFile struct {
	out     *bufio.Writer
	process int     // the rank plus 1, as process 0 is special to Perfetto
	gpus    []int32 // by rank; nil if each is on the GPU of its number
}

func beginTrace(w io.Writer, complete bool, gpus []int32) *traceFile {
	t := &traceFile{out: bufio.NewWriter(w), gpus: gpus}
	fmt.Fprintf(t.out, `{"displayTimeUnit":"ns","otherData":{"format":%d,"complete":%t},"traceEvents":[`, Format, complete)
	return t
}

func (t *traceFile) beginProcess(rank int, name string) {
	if t.process != 0 {
		fmt.Fprint(t.out, ",")
	}
	t.process = rank + 1
	gpu := rank
	if t.gpus != nil {
		gpu = int(t.gpus[rank])
	}
	fmt.Fprintf(t.out, "\n"+`{"name":"process_name","ph":"M","pid":%d,"args":{"name":%q}}`, t.process, name)
	fmt.Fprintf(t.out, ",\n"+`{"name":"process_labels","ph":"M","pid":%d,"args":{"labels":%q}}`, t.process, census.Name(census.GPU, gpu))
}

func (t *traceFile) end() error {
	fmt.Fprint(t.out, "\n]}\n")
	return t.out.Flush()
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

func (t *traceFile) nameThread(thread int, name string) {
	fmt.Fprintf(t.out, ",\n"+`{"name":"thread_name","ph":"M","pid":%d,"tid":%d,"args":{"name":%q}}`, t.process, thread, name)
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
	var freeAt []engine.Time // by thread
	for _, c := range calls {
		span := collectives.Span{Start: c.Started, End: min(c.Done, t.End)}
		thread := slices.IndexFunc(freeAt, func(free engine.Time) bool { return free <= span.Start })
		if thread < 0 {
			thread, freeAt = len(freeAt), append(freeAt, 0)
			t.nameThread(thread+2, "collectives")
		}
		freeAt[thread] = span.End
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

func eventHead(name, category string) string {
	quoted, _ := json.Marshal(name) // which no string fails
	return ",\n" + `{"name":` + string(quoted) + `,"cat":"` + category + `","ph":"X"`
}

// writeEvent ends a line. It avoids fmt, as a stopped run has a second for its trace.
func (t *traceFile) writeEvent(line []byte, thread int, span collectives.Span) {
	line = strconv.AppendInt(append(line, `,"pid":`...), int64(t.process), 10)
	line = strconv.AppendInt(append(line, `,"tid":`...), int64(thread), 10)
	line = appendMicroseconds(append(line, `,"ts":`...), span.Start)
	line = appendMicroseconds(append(line, `,"dur":`...), span.End-span.Start)
	_, _ = t.out.Write(append(line, '}'))
}

// appendMicroseconds appends a time exactly, with three decimals.
func appendMicroseconds(line []byte, t engine.Time) []byte {
	ns := t % engine.Microsecond
	line = strconv.AppendInt(line, int64(t/engine.Microsecond), 10)
	return append(line, '.', byte('0'+ns/100), byte('0'+ns/10%10), byte('0'+ns%10))
}
