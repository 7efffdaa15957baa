package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/weftsim/weft/engine"
)

// WriteTrace writes the flows that some ranks sent, in the Trace Event format. Each
// rank is a process, with as many threads as it had flows at once.
func (t Traffic) WriteTrace(w io.Writer, ranks []int, complete bool) error {
	sent := make([][]int32, t.Matrix.Nodes)
	for flow, f := range t.Matrix.Traffic.Flows {
		if t.Times[flow].Start != engine.Never {
			sent[f.From] = append(sent[f.From], int32(flow))
		}
	}
	file := beginTrace(w, complete, t.GPUs)
	for _, rank := range ranks {
		file.beginProcess(rank, fmt.Sprint("rank ", rank))
		t.traceFlows(file, sent[rank])
	}
	return file.end()
}

func (t Traffic) traceFlows(file *traceFile, flows []int32) {
	slices.SortStableFunc(flows, func(a, b int32) int { return cmp.Compare(t.span(a).Start, t.span(b).Start) })
	byEnd := make([]int, len(flows)) // places in flows
	for place := range byEnd {
		byEnd[place] = place
	}
	slices.SortStableFunc(byEnd, func(a, b int) int { return cmp.Compare(t.span(flows[a]).End, t.span(flows[b]).End) })
	threadOf, threads := make([]int, len(flows)), 0
	var free []int
	for place, flow := range flows {
		span := t.span(flow)
		for ; byEnd[0] < place && t.span(flows[byEnd[0]]).End <= span.Start; byEnd = byEnd[1:] {
			free = append(free, threadOf[byEnd[0]])
		}
		if len(free) == 0 {
			threads++
			free = append(free, threads)
			file.nameThread(threads, "flows")
		}
		threadOf[place], free = free[len(free)-1], free[:len(free)-1]
		line := fmt.Appendf(file.out.AvailableBuffer(), ",\n"+`{"name":"%s","cat":"flow","ph":"X","args":{"bytes":%d,"line":%d,"finished":%t}`,
			t.Matrix.FlowName(flow), t.Matrix.Traffic.Flows[flow].Bytes, t.Matrix.Sources[flow].Line, t.Times[flow].Finish != engine.Never)
		file.writeEvent(line, threadOf[place], span)
	}
}
