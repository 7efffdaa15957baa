package report

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// batchesInFlight lets the simulation run ahead of the disk, but not far.
const batchesInFlight = 3

// RecordLog streams the FCT and PFC files. It sorts and formats on a goroutine
// of its own, so that the workers' pause stays short. Write errors stay in the
// writers.
type RecordLog struct {
	fct, pfc    *bufio.Writer
	full, empty chan *recordBatch
	done        chan struct{}
	held        []netmodel.FlowRecord // replayed flows that have yet to finish
	order       []sortKey             // scratch
	failed      bool                  // belongs to the caller of Collect
}

type recordBatch struct {
	flows  []netmodel.FlowRecord
	pauses []netmodel.PauseRecord
	now    engine.Time
	failed bool // on its way back: a writer has failed
}

// NewRecordLog starts a log. A writer may be nil if its records are not kept.
func NewRecordLog(fct, pfc *bufio.Writer) *RecordLog {
	l := &RecordLog{
		fct: fct, pfc: pfc, done: make(chan struct{}),
		full: make(chan *recordBatch, batchesInFlight), empty: make(chan *recordBatch, batchesInFlight),
	}
	for range batchesInFlight {
		l.empty <- &recordBatch{}
	}
	go func() {
		defer close(l.done)
		for batch := range l.full {
			l.writeFlows(batch)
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

// Collect takes a paused fabric's records. All before now has happened.
func (l *RecordLog) Collect(fabric *netmodel.Fabric, now engine.Time) {
	batch := <-l.empty
	l.failed = batch.failed
	batch.flows, batch.pauses = fabric.TakeRecords(batch.flows[:0], batch.pauses[:0])
	batch.now = now
	l.full <- batch
}

// Close returns once everything that finished is with the writers.
func (l *RecordLog) Close() {
	close(l.full)
	<-l.done
}

// writeFlows writes a batch's flows and the held ones, if they have finished.
func (l *RecordLog) writeFlows(batch *recordBatch) {
	batch.flows = append(batch.flows, l.held...)
	l.held, l.order = l.held[:0], slices.Grow(l.order[:0], len(batch.flows))
	for i := range batch.flows {
		if f := &batch.flows[i]; f.Start+f.Duration >= batch.now {
			l.held = append(l.held, *f)
		} else {
			l.order = append(l.order, sortKey{f.Start + f.Duration, uint64(f.From)<<40 | uint64(f.To)<<16 | uint64(f.SourcePort), f})
		}
	}
	slices.SortFunc(l.order, compareFlows)
	for _, key := range l.order {
		_, _ = l.fct.Write(appendFlow(l.fct.AvailableBuffer(), key.flow))
	}
}

// sortKey is quicker to sort than its flow.
type sortKey struct {
	finish engine.Time
	ends   uint64 // source, destination and port
	flow   *netmodel.FlowRecord
}

func compareFlows(a, b sortKey) int {
	switch {
	case a.finish != b.finish:
		return int(a.finish - b.finish)
	case a.ends != b.ends:
		return cmp.Compare(a.ends, b.ends)
	default: // a source port has come round again
		return cmp.Or(cmp.Compare(a.flow.Start, b.flow.Start), cmp.Compare(a.flow.Bytes, b.flow.Bytes))
	}
}

func appendFlow(line []byte, f *netmodel.FlowRecord) []byte {
	var address [4]byte
	for _, node := range [...]int32{f.From, f.To} {
		binary.BigEndian.PutUint32(address[:], netmodel.Address(node))
		line = append(hex.AppendEncode(line, address[:]), ' ')
	}
	return appendFields(line, int64(f.SourcePort), netmodel.DestinationPort, f.Bytes, int64(f.Start), int64(f.Duration), int64(f.Ideal))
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
