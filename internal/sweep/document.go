package sweep

import (
	"bytes"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/systemfile"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

// Read parses a sweep file, from whose folder its relative paths start. The
// error holds every problem found, each with its line.
func Read(path string, content io.Reader, flags []Flag) (grid *Grid, warnings []string, err error) {
	text, err := yamlfile.ReadText(path, content)
	if err != nil {
		return nil, nil, err
	}
	best := readAs(newReader(path, flags), text)
	if best.err == nil {
		return best.grid, best.warnings, nil
	}
	// Sweep files may indent with tabs and leave out the space after a key's
	// colon, as Weft's other files do. Mending that would break some valid YAML,
	// so only a file that has failed is read in this way.
	lenient := newReader(path, flags)
	lenient.splitsKeys = true
	if second := readAs(lenient, mendSpacing(text)); slices.Compare(second.reach(), best.reach()) >= 0 {
		best = second
	}
	if best.err != nil && !systemfile.IsJSON(text) {
		if lines := textfile.NewReader(path, bytes.NewReader(text), textfile.Sweep); !lines.Next() && lines.Failed() {
			return nil, nil, lines.Err() // which says what kind of file it is
		}
	}
	return best.grid, best.warnings, best.err
}

// reading is the outcome of one way to read a file.
type reading struct {
	grid     *Grid
	warnings []string
	err      error
	isYAML   bool
}

func readAs(r *reader, text []byte) reading {
	root, err := yamlfile.Parse(r.File, text)
	if err != nil {
		return reading{err: err}
	}
	if r.readGrid(root); r.Failed() {
		return reading{nil, r.Warnings(), r.Err(), true}
	}
	return reading{&r.grid, r.Warnings(), nil, true}
}

// reach is greater for the reading that the file's author more likely meant: one
// that is YAML, then one whose first problem comes later, then one with fewer.
func (r reading) reach() []int {
	parsed, line, problems := 0, math.MaxInt, 0
	if r.isYAML {
		parsed = 1
	}
	if first, failed := errors.AsType[*textfile.Problem](r.err); failed {
		if problems = 1 + strings.Count(r.err.Error(), "\n"); first.Line > 0 {
			line = first.Line
		}
	}
	return []int{parsed, line, -problems}
}

// mendSpacing keeps every line in its place.
func mendSpacing(text []byte) []byte {
	text = bytes.ReplaceAll(text, []byte("\t"), []byte("        "))
	return regexp.MustCompile(`(?m)^( *-*[A-Za-z][\w-]* *):([^\s\\])`).ReplaceAll(text, []byte("$1: $2"))
}

// splitKey mends {g:32}, in which YAML sees a key without a value.
func splitKey(e yamlfile.Entry) yamlfile.Entry {
	if key, value, joined := strings.Cut(e.Key, ":"); joined && e.Value.Kind <= yamlfile.Scalar && e.Value.Text == "" {
		e.Key, e.Value = key, &yamlfile.Node{Kind: yamlfile.Scalar, Line: e.Line, Text: value}
		if slices.Contains([]string{"~", "null", "Null", "NULL"}, value) {
			e.Value.Kind = yamlfile.Null
		}
	}
	return e
}
