// Package textfile reads the files that people edit by hand, so that all of
// them accept the same spellings and are refused in the same words.
//
// A parser takes lines from a Reader, converts their fields with Whole, Real
// and Keyword, records what is wrong in the Reader's Report and carries on.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on input.
const (
	maxLineBytes     = 8 << 20 // holds the switch ids of the largest topology
	MaxFileBytes     = 512 << 20
	maxWorkloadBytes = 256 << 20
	maxDocumentBytes = 4 << 20 // of settings, and of a file that ReadAll holds in memory

	// maxGapBytes bounds a stretch of comments and blank lines, so that an endless
	// one is refused long before the limit of a large format.
	maxGapBytes = 16 << 20
)

// headBytes is how much of a file tells its kind.
const headBytes = 64 << 10

// Reader yields the lines of a file that hold more than white space and
// comments. A comment runs from a # at the start of a field to the end of the
// line, so names and paths may contain that character.
type Reader struct {
	Report
	kind    Kind
	scanner *bufio.Scanner
	head    string
	line    int
	fields  []string
	started bool // a line has been yielded
	refused bool // the file as a whole, for its kind or for what is no text
}

// NewReader reads a file of the given kind, called name in messages. A file
// that is plainly of another kind yields no lines and one problem.
func NewReader(name string, r io.Reader, kind Kind) *Reader {
	text := bufio.NewReaderSize(decode(r, kinds[kind].limitBytes), headBytes)
	head, _ := text.Peek(headBytes) // the scanner meets any error again
	scanner := bufio.NewScanner(text)
	scanner.Buffer(nil, maxLineBytes)
	scanner.Split(splitLines())
	return &Reader{Report: Report{File: name}, kind: kind, scanner: scanner, head: string(head)}
}

// Next moves to the next line with fields. It returns false at the end of the
// file, and when the file is unreadable or has too many problems. In the last
// two cases the Report ignores further problems, so a parser need not tell them
// from a file that ends early.
func (r *Reader) Next() bool {
	for gapBytes := 0; !r.closed && r.scanner.Scan() && r.scanner.Err() == nil; {
		r.line++
		line := r.scanner.Bytes()
		if isBinary(line) {
			r.refuse(r.line, refuseBinary(r.File, r.head))
			return false
		}
		if text := bytes.TrimSpace(line); len(text) > 0 && text[0] != '#' {
			r.fields = appendFields(r.fields[:0], string(text))
			return r.checkKind()
		}
		if gapBytes += len(line) + 1; gapBytes > maxGapBytes {
			r.refuse(r.line, fmt.Errorf("the comments and blank lines that lead here are longer than the limit of %d MiB", maxGapBytes>>20))
		}
	}
	switch err := r.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		r.refuse(r.line+1, fmt.Errorf("the line is longer than the limit of %d MiB", maxLineBytes>>20))
	case err != nil:
		r.refuse(0, err)
	}
	return false
}

// Line returns the number of the current line, counted from 1. At the end of
// the file it is that of the last line.
func (r *Reader) Line() int { return r.line }

// Fields returns the current line split at white space. Next reuses the slice,
// but not the strings.
func (r *Reader) Fields() []string { return r.fields }

// appendFields appends the fields of a line, up to any comment.
func appendFields(fields []string, line string) []string {
	// Room for the most fields that the line can hold: growing step by step would
	// take several times the memory on a line near the limit.
	fields = slices.Grow(fields, (len(line)+1)/2)
	for field := range strings.FieldsSeq(line) {
		if field[0] == '#' {
			break
		}
		fields = append(fields, field)
	}
	return fields
}

func (r *Reader) checkKind() bool {
	if r.started {
		return true
	}
	r.started = true
	text := outline(r.head)
	if text == "" { // the comments fill the head
		text = strings.Join(r.fields, " ") + "\n"
	}
	if err := r.kind.check(text); err != nil {
		r.refuse(r.line, err)
	}
	return !r.closed
}

// RefuseStranger is for a parser that has found none of its keys. It replaces
// the messages about each line with one about the file.
func (r *Reader) RefuseStranger() {
	if !r.refused {
		r.Report = Report{File: r.File}
		r.refuse(0, fmt.Errorf("expected %s, but found none of its keys; %s", kinds[r.kind].noun, kinds[r.kind].takes))
	}
}

func (r *Reader) refuse(line int, cause error) {
	r.abort(line, cause)
	r.refused = true
}

// SplitKeys returns fields with "key:value" and "key : value" rewritten as the
// two fields "key:" and "value". It is for lines in which every colon ends a key.
func SplitKeys(fields []string) []string {
	var split []string
	for _, field := range fields {
		field = strings.ReplaceAll(field, "\uff1a", ":") // as a Chinese keyboard types it
		for part := range strings.SplitAfterSeq(field, ":") {
			switch last := len(split) - 1; {
			case part == ":" && last >= 0 && !strings.HasSuffix(split[last], ":"):
				split[last] += part
			case part != "":
				split = append(split, part)
			}
		}
	}
	return split
}

// ReadAll returns a small file as UTF-8 without a byte-order mark, for a JSON
// or YAML parser. Its error is a *Problem.
func ReadAll(name string, r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(decode(r, maxDocumentBytes))
	if isBinary(text) {
		err = refuseBinary(name, string(text))
	}
	if err != nil {
		return nil, &Problem{File: name, Cause: err.Error()}
	}
	return text, nil
}

func decode(r io.Reader, limitBytes int64) io.Reader {
	return transform.NewReader(newSource(r, limitBytes), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// source passes on the bytes of a file until it has a reason to refuse it.
type source struct {
	r                     io.Reader
	readBytes, limitBytes int64
	err                   error
}

// newSource asks a real file for its size, to refuse a huge one without reading it.
func newSource(r io.Reader, limitBytes int64) *source {
	s := &source{r: r, limitBytes: limitBytes}
	file, ok := r.(fs.File)
	if !ok {
		return s
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		s.err = errors.New("found a folder, expected a file")
	} else if err == nil {
		s.checkSize(info.Size())
	}
	return s
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	s.readBytes += int64(n)
	if s.checkSize(s.readBytes); s.err != nil {
		return 0, s.err
	}
	return n, err
}

func (s *source) checkSize(sizeBytes int64) {
	if sizeBytes > s.limitBytes {
		s.err = fmt.Errorf("the file is larger than the limit of %d MiB", s.limitBytes>>20)
	}
}

// splitLines returns a split function for lines that end in LF, CRLF or CR. The
// decoder delivers a long line in small pieces, so the function remembers how
// far it has searched; starting over each time would take quadratic time.
func splitLines() bufio.SplitFunc {
	end := 0
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		for end < len(data) && data[end] != '\n' && data[end] != '\r' {
			end++
		}
		rest := data[end:]
		if len(data) == 0 || !atEOF && (len(rest) == 0 || string(rest) == "\r") {
			return 0, nil, nil
		}
		advance, line, end = min(end+1, len(data)), data[:end], 0
		if bytes.HasPrefix(rest, []byte("\r\n")) {
			advance++
		}
		return advance, line, nil
	}
}

// isBinary reports whether text has a control character other than white space.
func isBinary(text []byte) bool {
	for _, c := range text {
		if c < ' ' && (c < '\t' || c > '\r') {
			return true
		}
	}
	return false
}
