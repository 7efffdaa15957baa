package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
)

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

func (t *traceFile) nameThread(thread int, name string) {
	fmt.Fprintf(t.out, ",\n"+`{"name":"thread_name","ph":"M","pid":%d,"tid":%d,"args":{"name":%q}}`, t.process, thread, name)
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

// threads holds the time from which each of some threads is free.
type threads []engine.Time

// take gives a span to the first thread that is free, or to a new one.
func (t *threads) take(span collectives.Span) (index int, isNew bool) {
	index = slices.IndexFunc(*t, func(free engine.Time) bool { return free <= span.Start })
	if index < 0 {
		*t = append(*t, span.End)
		return len(*t) - 1, true
	}
	(*t)[index] = span.End
	return index, false
}
