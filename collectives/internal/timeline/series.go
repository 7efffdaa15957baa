package timeline

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"

	"github.com/weftsim/weft/engine"
)

// blockBytes is how much of a series is deflated at a time.
const blockBytes = 64 << 10

// series is a list of durations that only grows. Passes and layers repeat their
// durations, so deflating leaves next to nothing of a long run.
type series struct {
	blocks [][]byte // deflated
	tail   []byte   // varints
}

// add ignores errors, as a buffer in memory has none.
func (s *series) add(duration engine.Time) {
	if s.tail = binary.AppendUvarint(s.tail, uint64(duration)); len(s.tail) < blockBytes {
		return
	}
	var block bytes.Buffer
	w, _ := flate.NewWriter(&block, flate.BestSpeed)
	_, _ = w.Write(s.tail)
	_ = w.Close()
	s.blocks, s.tail = append(s.blocks, bytes.Clone(block.Bytes())), s.tail[:0]
}

// seriesReader goes through a series once.
type seriesReader struct {
	rest     series
	unread   []byte
	inflated bytes.Buffer
}

func (r *seriesReader) next() (duration engine.Time, found bool) {
	switch {
	case len(r.unread) > 0:
	case len(r.rest.blocks) > 0:
		r.inflated.Reset()
		_, _ = io.Copy(&r.inflated, flate.NewReader(bytes.NewReader(r.rest.blocks[0])))
		r.unread, r.rest.blocks = r.inflated.Bytes(), r.rest.blocks[1:]
	default:
		r.unread, r.rest.tail = r.rest.tail, nil
	}
	value, length := binary.Uvarint(r.unread)
	r.unread = r.unread[length:]
	return engine.Time(value), length > 0
}
