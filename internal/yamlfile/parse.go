// Package yamlfile is the one reader of Weft's YAML files, which may also be
// written as JSON.
//
// It gives a file's text to the YAML library, and returns a tree of Nodes in
// which aliases and merge keys are resolved. Values stay as typed, so
// that they mean what they would in any other file, and not what they do in YAML.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weftsim/weft/internal/textfile"
)

// MaxFileBytes bounds the library's memory, which is some hundred times the file's.
const MaxFileBytes = 256 << 10

// Read returns the root of a file's one document. Its error is a *textfile.Problem.
func Read(name string, r io.Reader) (*Node, error) {
	text, err := ReadText(name, r)
	if err != nil {
		return nil, err
	}
	return Parse(name, text)
}

// ReadText is the first half of Read. It returns a file in UTF-8, or so much of
// one that Parse will refuse it as too large.
func ReadText(name string, r io.Reader) ([]byte, error) {
	const maxShrinkage = 4 // UTF-16 halves, and loses its byte-order mark
	return textfile.ReadAll(name, io.LimitReader(r, maxShrinkage*MaxFileBytes))
}

// Parse is the second half of Read. A file without a document gives Null.
func Parse(name string, text []byte) (*Node, error) {
	if len(text) > MaxFileBytes {
		return nil, &textfile.Problem{File: name, Cause: fmt.Sprintf("the file is larger than the limit of %d KiB for YAML", MaxFileBytes>>10)}
	}
	text = ForLibrary(text)
	documents, err := decode(text)
	switch {
	case err != nil:
		return nil, syntaxProblem(name, text, err)
	case len(documents) == 0:
		return &Node{}, nil
	case len(documents) > 1:
		return nil, &textfile.Problem{File: name, Line: documents[1].Line, Cause: "found more after the end of the first YAML document, expected one"}
	}
	return newResolver(name).resolve(documents[0].Content[0])
}

// decode leaves out empty documents, such as the one after a closing "---".
func decode(text []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); len(documents) < 2; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if document.Content[0].ShortTag() != nullTag {
			documents = append(documents, document)
		}
	}
	return documents, nil
}

var (
	libraryPrefix = regexp.MustCompile(`^(yaml: )?(line \d+: )?`)
	lineEnd       = regexp.MustCompile(`\r\n?|\n`)
	spacedRatio   = regexp.MustCompile(`: +[\d.]+ *: +\d`)
	joinedKey     = regexp.MustCompile(`^\s*[A-Za-z][\w-]*:\S|^[^#'"]*\w:[\[{]`)
)

func syntaxProblem(name string, text []byte, err error) error {
	line := failingLine(text)
	cause := "not valid as YAML here: " + libraryPrefix.ReplaceAllString(err.Error(), "")
	return &textfile.Problem{File: name, Line: line, Cause: cause + syntaxHint(cause, lineEnd.Split(string(text), line+1)[:line])}
}

// syntaxHint takes the lines up to the failing one.
func syntaxHint(cause string, lines []string) string {
	last := len(lines) - 1
	switch {
	case strings.HasSuffix(cause, "cannot start any token") && strings.HasPrefix(strings.TrimLeft(lines[last], " "), "\t"):
		return " (YAML is indented with spaces, not tabs)"
	case strings.HasPrefix(lines[last], "```"):
		return " (remove the fence of Markdown)"
	case strings.Contains(cause, "escape") || strings.Contains(cause, "hexdecimal"):
		return " (between double quotes a backslash starts an escape; write a path with /)"
	case spacedRatio.MatchString(lines[last]):
		return " (write a ratio without spaces, as in 2:1)"
	case joinedKey.MatchString(lines[last]):
		return " (a key's colon needs a space after it)"
	case strings.Contains(cause, "mapping values") && last > 0 && joinedKey.MatchString(lines[last-1]):
		// That line is then a word, which runs on into the next.
		return fmt.Sprintf(" (the key's colon on line %d needs a space after it)", last)
	case slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "//") }):
		return " (a comment starts with #, not //)"
	}
	return ""
}

// failingLine returns the line up to which a text must be read to fail as the
// whole does. The library's own number is often that of the enclosing block, is
// counted from 0 for some faults, and is missing for others.
func failingLine(text []byte) int {
	failure := func(end int) string {
		// With a blank line first, a fault in a block on line 1 is worded like any other.
		_, err := decode(slices.Concat([]byte("\n"), text[:end]))
		return fmt.Sprint(err)
	}
	whole, ends := failure(len(text)), lineEnd.FindAllIndex(text, -1)
	return 1 + sort.Search(len(ends), func(i int) bool { return failure(ends[i][1]) == whole })
}
