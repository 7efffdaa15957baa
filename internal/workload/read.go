package workload

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
)

// Read parses a workload file, which messages call name. The error holds every
// problem found, each with its line.
func Read(name string, r io.Reader) (w *Workload, warnings []string, err error) {
	return ReadIf(name, r, func(*Workload, int) error { return nil })
}

// ReadIf is Read for a caller that can refuse a file by its header and the number
// of rows that it declares, and so need not wait for them. It returns admit's error
// as it is.
func ReadIf(name string, r io.Reader, admit func(header *Workload, rows int) error) (w *Workload, warnings []string, err error) {
	in := textfile.NewReader(name, r, textfile.Workload)
	w = &Workload{File: name}
	if !in.Next() {
		in.Errorf(0, "the file is empty, expected a workload")
	} else if w.readHeader(in) {
		rows := newRowReader(in, w.Policy)
		declared, line := rows.readCount()
		if !in.Failed() {
			if err := admit(w, int(declared)); err != nil {
				return nil, in.Warnings(), err
			}
		}
		if declared > 0 {
			rows.readRows(w, declared, line)
		}
	}
	if !in.Failed() {
		if err := w.checkIndices(); err != nil {
			in.Errorf(w.HeaderLine, "%v", err)
		}
	}
	if in.Failed() {
		return nil, in.Warnings(), in.Err()
	}
	return w, in.Warnings(), nil
}

// rowReader reads what follows the header. That is one stream of fields, in
// which line breaks matter only to messages and to recovery from a bad row.
type rowReader struct {
	in    *textfile.Reader
	width int // fields in a row

	pending []field // read from the file but not yet used
	storage []field // of pending, from its start

	words    []string // that a collective's column may hold
	meanings []Work   // of each word

	warnedFraction bool
}

type field struct {
	text string
	line int
}

const (
	plainWidth = 12

	// rowGrowth is steep so that the rows are hardly copied, and finite so that a
	// count alone costs no memory.
	rowGrowth = 15

	// maxSurplusRows ends the count of what follows the declared rows, which may be endless.
	maxSurplusRows = 100_000

	// Below leastDividedValue, a fraction more likely marks another unit or a
	// thousands separator than the remainder of a division.
	leastDividedValue = 1000
)

func newRowReader(in *textfile.Reader, policy Policy) *rowReader {
	r := &rowReader{in: in, width: plainWidth, words: []string{None.String()}, meanings: []Work{{}}}
	if policy == HybridCustomized {
		r.width++
	}
	for c := AllReduce; c <= Broadcast; c++ {
		for _, group := range []GroupKind{NoGroup, EP, DPEP} {
			r.words = append(r.words, strings.TrimSuffix(c.String()+"_"+group.String(), "_"))
			r.meanings = append(r.meanings, Work{Collective: c, Group: group})
		}
	}
	return r
}

// fill reads on until n fields are pending, and reports whether the file has them.
func (r *rowReader) fill(n int) bool {
	for len(r.pending) < n && r.in.Next() {
		r.storage = append(r.storage[:0], r.pending...)
		for _, text := range r.in.Fields() {
			r.storage = append(r.storage, field{text, r.in.Line()})
		}
		r.pending = r.storage
	}
	return len(r.pending) >= n
}

// readCount returns 0 rows if it has reported a problem.
func (r *rowReader) readCount() (declared int64, countLine int) {
	if !r.fill(1) {
		r.in.Errorf(r.in.Line(), "the file ends after its header, expected the number of rows")
		return 0, 0
	}
	countLine = r.pending[0].line
	declared, err := textfile.Whole(r.pending[0].text, 1, maxRows)
	if err != nil {
		if strings.Contains(r.pending[0].text, ":") {
			err = fmt.Errorf("%w (the header must be one line)", err)
		}
		r.in.Errorf(countLine, "number of rows: %v", err)
		return 0, 0
	}
	r.pending = r.pending[1:]
	return declared, countLine
}

func (r *rowReader) readRows(w *Workload, declared int64, countLine int) {
	held := int64(0)
	for ; held < declared && r.fill(r.width); held++ {
		if row, ok := r.takeRow(); ok {
			if len(w.Rows) == cap(w.Rows) { // append's own small steps would take most of the time
				w.Rows = slices.Grow(w.Rows, min(rowGrowth*(len(w.Rows)+1), int(declared-held)))
			}
			w.Rows = append(w.Rows, row)
		}
	}
	switch {
	case held == declared:
		r.warnOfSurplus(declared)
	case len(r.pending) > 0:
		r.in.Errorf(r.pending[0].line, "found %d fields, expected %d in a row%s; the file declares %d rows but holds %d",
			len(r.pending), r.width, r.widthHint(len(r.pending)), declared, held)
	default:
		r.in.Errorf(countLine, "the file declares %d rows but holds %d", declared, held)
	}
}

func (r *rowReader) warnOfSurplus(declared int64) {
	if !r.fill(1) {
		return
	}
	first, fields := r.pending[0], len(r.pending)
	for fields/r.width <= maxSurplusRows && r.in.Next() {
		fields += len(r.in.Fields())
	}
	switch surplus := int64(fields / r.width); {
	case surplus == 0:
		r.in.Warnf(first.line, "ignoring %s after the last of the %d rows", textfile.Quote(first.text), declared)
	case surplus > maxSurplusRows:
		r.in.Warnf(first.line, "the file declares %d rows but holds over %d; ignoring the rest", declared, declared+maxSurplusRows)
	default:
		r.in.Warnf(first.line, "the file declares %d rows but holds %d; ignoring the rest", declared, declared+surplus)
	}
}

// takeRow parses the next row. After a bad one it resumes at the next line, so
// that a missing field is one problem and not one in every later row.
func (r *rowReader) takeRow() (Row, bool) {
	p := rowParser{rowReader: r}
	row := p.parse()
	if p.err == nil {
		r.pending = r.pending[r.width:]
		return row, true
	}
	line, onLine := r.pending[0].line, 0
	for onLine < len(r.pending) && r.pending[onLine].line == line {
		onLine++
	}
	if onLine%r.width == 0 {
		r.in.Errorf(line, "%v", p.err)
	} else {
		r.in.Errorf(line, "found %d fields on the line, expected %d in a row%s; %v", onLine, r.width, r.widthHint(onLine), p.err)
	}
	r.pending = r.pending[onLine:]
	return Row{}, false
}

// widthHint guesses why the first pending line has the wrong number of fields.
func (r *rowReader) widthHint(fields int) string {
	switch first := r.pending[0].text; {
	case strings.Count(first, ",")+strings.Count(first, ";") > 1:
		return " (with spaces or tabs between them)"
	case fields > r.width && !textfile.IsNumber(r.pending[1].text):
		return " (a name may hold no spaces)"
	}
	return ""
}

// rowParser converts the pending fields in turn and keeps the first error.
type rowParser struct {
	*rowReader
	column int // fields taken
	err    error
}

func (p *rowParser) parse() Row {
	row := Row{Name: strings.Clone(p.next())} // the clone lets go of the line
	_, err := textfile.Whole(p.next(), math.MinInt64, math.MaxInt64)
	p.note("unused number", err)
	for phase := range row.Phases {
		compute := engine.Time(p.amount("compute time", "ns", int64(maxTime)))
		work := p.collective(Phase(phase))
		work.Compute, work.Bytes = compute, p.amount("size", "bytes", MaxBytes)
		row.Phases[phase] = work
	}
	row.UpdateDelay = engine.Time(p.amount("update delay", "ns", int64(maxTime)))
	if p.width > plainWidth {
		row.Policy, err = parsePolicy(p.next(), rowPolicies())
		p.note("the row's policy", err)
	}
	return row
}

func (p *rowParser) next() string {
	p.column++
	return p.pending[p.column-1].text
}

func (p *rowParser) note(what string, err error) {
	if err != nil && p.err == nil {
		p.err = fmt.Errorf("column %d (%s): %w", p.column, what, err)
	}
}

// amount takes a time or a size, without its fraction.
func (p *rowParser) amount(what, unit string, most int64) int64 {
	n, rounded, err := textfile.Floor(p.next(), most)
	if err != nil {
		p.note(what, fmt.Errorf("%w, in %s", err, unit))
	}
	if rounded && n < leastDividedValue && !p.warnedFraction {
		p.warnedFraction = true
		f := p.pending[p.column-1]
		p.in.Warnf(f.line, "column %d (%s): %s counts as %d %s; every time and size is rounded down", p.column, what, textfile.Quote(f.text), n, unit)
	}
	return n
}

func (p *rowParser) collective(phase Phase) Work {
	word := p.next()
	i, err := textfile.Keyword(word, p.words, collectiveWords)
	if err == nil {
		return p.meanings[i]
	}
	if hint := collectiveHint(word, phase); hint != "" {
		err = textfile.Unexpected(word, "%s; %s", collectiveWords, hint)
	}
	p.note("collective", err)
	return Work{}
}
