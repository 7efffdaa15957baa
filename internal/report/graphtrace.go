package report

import (
	"fmt"
	"io"

	"github.com/weftsim/weft/collectives"
)

// WriteTrace writes the nodes of some ranks in the Trace Event format. Each rank is a
// process, with a thread for each lane, and more where a lane's nodes overlap.
func (g Graphs) WriteTrace(w io.Writer, ranks []int, complete bool) error {
	file := beginTrace(w, complete, g.GPUs)
	for _, rank := range ranks {
		file.beginProcess(rank, fmt.Sprint("rank ", rank))
		g.traceNodes(file, rank)
	}
	return file.end()
}

func (g Graphs) traceNodes(file *traceFile, rank int) {
	threadNames := [lanes]string{gpuLane: "GPU", collectiveLane: "collectives", cpuLane: "CPU", receiveLane: "receives"}
	categories := [...]string{collectives.Compute: "compute", collectives.Idle: "recorded", collectives.Issue: "collective"}
	var used [lanes]threads
	for r := range g.runs(rank) {
		if r.End == r.Start {
			continue
		}
		nth, isNew := used[r.lane].take(r.Span)
		thread := 1 + int(r.lane) + nth*int(lanes)
		if isNew {
			file.nameThread(thread, threadNames[r.lane])
		}
		line := append(file.out.AvailableBuffer(), eventHead(g.Program.Name(rank, r.Index), categories[r.Kind])...)
		line = fmt.Appendf(line, `,"args":{"id":%d`, g.Program.ID(rank, r.Index))
		if r.Kind == collectives.Issue {
			call := &g.Program.Job.Calls[r.Call]
			line = fmt.Appendf(line, `,"operation":"%s","bytes":%d,"ranks":%d,"algorithm":"%s"`, call.Op, call.Bytes, ranksOf(call), r.Times.Algorithm)
		}
		file.writeEvent(append(line, '}'), thread, r.Span)
	}
}
