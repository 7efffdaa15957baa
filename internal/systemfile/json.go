package systemfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// spareComma matches from just before the place at which the decoder gave up.
var spareComma = regexp.MustCompile(`^(?s:.)?,\s*[]}]`)

// jsonReader reads one object whose values are scalars or lists of scalars.
type jsonReader struct {
	decoder *json.Decoder
	ends    []int64 // the offset after each line of the decoder's text
	lines   []int   // the number of that line in the file
}

// readJSON takes its text from the line reader, so comments are allowed. They
// may also start with //, as editors write them in JSON.
func readJSON(r *textfile.Reader) []entry {
	var j jsonReader
	var text strings.Builder
	for r.Next() {
		fields := r.Fields()
		if i := slices.IndexFunc(fields, func(field string) bool { return strings.HasPrefix(field, "//") }); i >= 0 {
			fields = fields[:i]
		}
		text.WriteString(strings.Join(fields, " ") + "\n")
		j.ends, j.lines = append(j.ends, int64(text.Len())), append(j.lines, r.Line())
	}
	j.decoder = json.NewDecoder(strings.NewReader(text.String()))
	j.decoder.UseNumber()
	entries, err := j.object()
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case err == nil:
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		r.Errorf(r.Line(), "found the end of the file, expected the rest of a JSON object")
	case isSyntax && spareComma.MatchString(text.String()[max(j.decoder.InputOffset()-2, 0):]):
		r.Errorf(j.line(), "not valid as JSON here: the last value before this bracket has a comma after it")
	case isSyntax:
		r.Errorf(j.line(), "not valid as JSON here: %v", err)
	default:
		r.Errorf(j.line(), "%v", err)
	}
	return entries
}

// line returns the line on which the decoder stands.
func (j *jsonReader) line() int {
	i, _ := slices.BinarySearch(j.ends, j.decoder.InputOffset()+1)
	return j.lines[min(i, len(j.lines)-1)]
}

func (j *jsonReader) object() (entries []entry, err error) {
	if token, err := j.decoder.Token(); err != nil {
		return nil, err
	} else if token != json.Delim('{') {
		return nil, textfile.Unexpected(fmt.Sprint(token), "{")
	}
	for j.decoder.More() {
		e, err := j.member()
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	if _, err := j.decoder.Token(); err != nil {
		return nil, err
	}
	if _, err := j.decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("found more text after the closing }, expected the end of the file")
	}
	return entries, nil
}

func (j *jsonReader) member() (entry, error) {
	key, err := j.decoder.Token()
	if err != nil {
		return entry{}, err
	}
	e := entry{key: fmt.Sprint(key), line: j.line()}
	for {
		token, err := j.decoder.Token()
		switch delimiter, isDelimiter := token.(json.Delim); {
		case err != nil:
			return e, err
		case delimiter == '[' && !e.isList:
			e.isList = true
		case delimiter == ']':
			return e, nil
		case isDelimiter:
			return e, unfitValue(e.key, delimiter.String())
		case token == nil:
			return e, unfitValue(e.key, "null")
		default:
			if e.values = append(e.values, value{fmt.Sprint(token), j.line()}); !e.isList {
				return e, nil
			}
		}
	}
}

func unfitValue(key, found string) error {
	return fmt.Errorf("%s: %w", textfile.Quote(key), textfile.Unexpected(found, "a number, a string or a list of them"))
}
