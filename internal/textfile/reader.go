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
	maxDocumentBytes = 4 << 20 // of a file that ReadAll holds in memory
)

var errBinary = errors.New("found binary data, expected text in UTF-8, or in UTF-16 with a byte-order mark")

// Reader yields the lines of a file that hold more than white space and
// comments. A comment runs from a # at the start of a field to the end of the
// line, so names and paths may contain that character.
type Reader struct {
	Report
	kind    Kind
	scanner *bufio.Scanner
	line    int
	fields  []string
	started bool // a line has been yielded
}

// NewReader reads a file of the given kind, called name in messages. A file
// that is plainly of another kind yields no lines and one problem.
func NewReader(name string, r io.Reader, kind Kind) *Reader {
	scanner := bufio.NewScanner(decode(r, MaxFileBytes))
	scanner.Buffer(nil, maxLineBytes)
	scanner.Split(splitLines())
	return &Reader{Report: Report{File: name}, kind: kind, scanner: scanner}
}

// Next moves to the next line with fields. It returns false at the end of the
// file, and when the file is unreadable or has too many problems. In the last
// two cases the Report ignores further problems, so a parser need not tell them
// from a file that ends early.
func (r *Reader) Next() bool {
	for !r.closed && r.scanner.Scan() && r.scanner.Err() == nil {
		r.line++
		if isBinary(r.scanner.Bytes()) {
			r.abort(r.line, errBinary)
			return false
		}
		r.split(r.scanner.Text())
		if len(r.fields) > 0 {
			return r.checkKind()
		}
	}
	switch err := r.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		r.abort(r.line+1, fmt.Errorf("the line is longer than the limit of %d MiB", maxLineBytes>>20))
	case err != nil:
		r.abort(0, err)
	}
	return false
}

// Line returns the number of the current line, counted from 1. At the end of
// the file it is that of the last line.
func (r *Reader) Line() int { return r.line }

// Fields returns the current line split at white space. Next reuses the slice,
// but not the strings.
func (r *Reader) Fields() []string { return r.fields }

func (r *Reader) split(text string) {
	// Room for the most fields that text can hold: growing step by step would
	// take several times the memory on a line near the limit.
	r.fields = slices.Grow(r.fields[:0], (len(text)+1)/2)
	for field := range strings.FieldsSeq(text) {
		if field[0] == '#' {
			return
		}
		r.fields = append(r.fields, field)
	}
}

func (r *Reader) checkKind() bool {
	if r.started {
		return true
	}
	r.started = true
	if found := recognise(r.fields); found != unknown && found != r.kind {
		r.abort(r.line, misplaced(found, r.kind))
	}
	return !r.closed
}

// SplitKeys returns fields with "key:value" and "key : value" rewritten as the
// two fields "key:" and "value". It is for lines in which every colon ends a key.
func SplitKeys(fields []string) []string {
	var split []string
	for _, field := range fields {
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
		err = errBinary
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
