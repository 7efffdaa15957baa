package report

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
	"strconv"
	"sync"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

const (
	// flowsPerSpan is how many flows share a span of time, if they are spread evenly.
	flowsPerSpan = 8
	// flowsPerPiece is enough work for a goroutine, and its text stays in the cache.
	flowsPerPiece = 2048
)

// flowWriter writes the FCT file. One pass deals the flows into spans of their
// finish times, and then several cores sort and format runs of those.
type flowWriter struct {
	w     *bufio.Writer
	cores int
	held  []netmodel.FlowRecord // replayed flows that have yet to finish
	// The rest is scratch.
	order    []sortKey
	spanEnds []int32 // in order
	texts    [][]byte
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

// write writes those of some flows, and of the held ones, that finished before a
// time. It may append to the slice, and returns it.
func (w *flowWriter) write(flows []netmodel.FlowRecord, now engine.Time) []netmodel.FlowRecord {
	flows = append(flows, w.held...)
	w.deal(flows, now)
	if w.texts == nil {
		w.texts = make([][]byte, w.cores)
	}
	for spans, first := w.spanEnds, int32(0); int(first) < len(w.order); {
		var group sync.WaitGroup
		pieces := 0
		for ; pieces < len(w.texts) && int(first) < len(w.order); pieces++ {
			count, _ := slices.BinarySearch(spans, min(first+flowsPerPiece, int32(len(w.order))))
			text, from, ends := &w.texts[pieces], first, spans[:count+1]
			group.Go(func() { *text = w.format((*text)[:0], from, ends) })
			spans, first = spans[count+1:], spans[count]
		}
		group.Wait()
		for _, text := range w.texts[:pieces] {
			_, _ = w.w.Write(text)
		}
	}
	return flows
}

// deal puts the flows that have finished in the order of their spans, and holds the others.
func (w *flowWriter) deal(flows []netmodel.FlowRecord, now engine.Time) {
	earliest, latest := engine.Never, engine.Time(0)
	w.held = w.held[:0]
	for i := range flows {
		if finish := flows[i].Start + flows[i].Duration; finish >= now {
			w.held = append(w.held, flows[i])
		} else {
			earliest, latest = min(earliest, finish), max(latest, finish)
		}
	}
	count := len(flows) - len(w.held)
	if w.order = slices.Grow(w.order[:0], count)[:count]; count == 0 {
		return
	}
	shift := bits.Len64(uint64(latest-earliest) / uint64(count/flowsPerSpan+1))
	spans := int((latest-earliest)>>shift) + 1
	w.spanEnds = append(w.spanEnds[:0], make([]int32, spans+1)...)
	next := w.spanEnds // where each span's next flow goes
	for i := range flows {
		if finish := flows[i].Start + flows[i].Duration; finish < now {
			next[(finish-earliest)>>shift+1]++
		}
	}
	for span := range spans {
		next[span+1] += next[span]
	}
	for i := range flows {
		if f, finish := &flows[i], flows[i].Start+flows[i].Duration; finish < now {
			place := &next[(finish-earliest)>>shift]
			w.order[*place] = sortKey{finish, uint64(f.From)<<40 | uint64(f.To)<<16 | uint64(f.SourcePort), f}
			*place++
		}
	}
	w.spanEnds = next[:spans]
}

// format sorts a run of spans, and appends their lines.
func (w *flowWriter) format(text []byte, first int32, spanEnds []int32) []byte {
	var last *netmodel.FlowRecord
	var figures []byte // of the last, which the flows of one step of a collective share
	for _, end := range spanEnds {
		span := w.order[first:end]
		slices.SortFunc(span, compareFlows)
		for _, key := range span {
			f := key.flow
			text = strconv.AppendInt(appendAddress(appendAddress(text, f.From), f.To), int64(f.SourcePort), 10)
			if last != nil && f.Start == last.Start && f.Duration == last.Duration && f.Bytes == last.Bytes && f.Ideal == last.Ideal {
				text = append(text, figures...)
				continue
			}
			from := len(text)
			text = appendFields(append(text, ' '), netmodel.DestinationPort, f.Bytes, int64(f.Start), int64(f.Duration), int64(f.Ideal))
			last, figures = f, text[from:]
		}
		first = end
	}
	return text
}

func appendAddress(text []byte, node int32) []byte {
	var address [4]byte
	binary.BigEndian.PutUint32(address[:], netmodel.Address(node))
	return append(hex.AppendEncode(text, address[:]), ' ')
}
