package report

import (
	"bufio"
	"cmp"
	"slices"
	"strconv"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// batchesInFlight lets the simulation run ahead of the disk, but not far.
const batchesInFlight = 3

// RecordLog streams the FCT and PFC files. It sorts and formats on goroutines
// of its own, so that the workers' pause stays short. Write errors stay in the
// writers.
type RecordLog struct {
	fct, pfc    *bufio.Writer
	full, empty chan *recordBatch
	done        chan struct{}
	failed      bool // belongs to the caller of Collect
}

type recordBatch struct {
	flows  []netmodel.FlowRecord
	pauses []netmodel.PauseRecord
	now    engine.Time
	failed bool // on its way back: a writer has failed
}

// NewRecordLog starts a log. A writer may be nil if its records are not kept.
func NewRecordLog(fct, pfc *bufio.Writer, cores int) *RecordLog {
	l := &RecordLog{
		fct: fct, pfc: pfc, done: make(chan struct{}),
		full: make(chan *recordBatch, batchesInFlight), empty: make(chan *recordBatch, batchesInFlight),
	}
	for range batchesInFlight {
		l.empty <- &recordBatch{}
	}
	go func() {
		defer close(l.done)
		flows := flowWriter{w: fct, cores: cores}
		for batch := range l.full {
			batch.flows = flows.write(batch.flows, batch.now)
			l.writePauses(batch.pauses)
			batch.failed = hasFailed(l.fct, l.pfc)
			l.empty <- batch
		}
	}()
	return l
}

// hasFailed reports whether any of the writers, which may be nil, has had an error.
func hasFailed(writers ...*bufio.Writer) bool {
	return slices.ContainsFunc(writers, func(w *bufio.Writer) bool {
		if w == nil {
			return false
		}
		_, err := w.Write(nil)
		return err != nil
	})
}

// Failed reports whether an earlier Collect has learnt of a write error.
func (l *RecordLog) Failed() bool { return l.failed }

// Recorder is a network that keeps records: a Fabric or a Fluid.
type Recorder interface {
	TakeRecords([]netmodel.FlowRecord, []netmodel.PauseRecord) ([]netmodel.FlowRecord, []netmodel.PauseRecord)
}

// Collect takes a paused network's records. All before now has happened.
func (l *RecordLog) Collect(network Recorder, now engine.Time) {
	batch := <-l.empty
	l.failed = batch.failed
	batch.flows, batch.pauses = network.TakeRecords(batch.flows[:0], batch.pauses[:0])
	batch.now = now
	l.full <- batch
}

// Close returns once everything that finished is with the writers.
func (l *RecordLog) Close() {
	close(l.full)
	<-l.done
}

func (l *RecordLog) writePauses(pauses []netmodel.PauseRecord) {
	slices.SortStableFunc(pauses, func(a, b netmodel.PauseRecord) int {
		return cmp.Or(cmp.Compare(a.At, b.At), int(a.Node-b.Node), int(a.Port-b.Port))
	})
	for _, p := range pauses {
		var pause int64
		if p.Pause {
			pause = 1
		}
		_, _ = l.pfc.Write(appendFields(l.pfc.AvailableBuffer(), int64(p.At), int64(p.Node), int64(p.Kind), int64(p.Port), pause))
	}
}

// appendFields ends a line with numbers between spaces.
func appendFields(line []byte, fields ...int64) []byte {
	for _, field := range fields {
		line = append(strconv.AppendInt(line, field, 10), ' ')
	}
	line[len(line)-1] = '\n'
	return line
}
