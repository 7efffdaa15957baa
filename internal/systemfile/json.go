package systemfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// jsonReader reads one object whose values are scalars or lists of scalars.
type jsonReader struct {
	decoder *json.Decoder
	ends    []int64 // the offset after each line of the decoder's text
	lines   []int   // the number of that line in the file
}

// readJSON takes its text from the line reader, so comments are allowed.
func readJSON(r *textfile.Reader) []entry {
	var j jsonReader
	var text strings.Builder
	for r.Next() {
		text.WriteString(strings.Join(r.Fields(), " ") + "\n")
		j.ends, j.lines = append(j.ends, int64(text.Len())), append(j.lines, r.Line())
	}
	j.decoder = json.NewDecoder(strings.NewReader(text.String()))
	j.decoder.UseNumber()
	entries, err := j.object()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		r.Errorf(r.Line(), "found the end of the file, expected the rest of a JSON object")
	} else if err != nil {
		r.Errorf(j.line(), "not valid as JSON here: %v", err)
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
			return e, textfile.Unexpected(delimiter.String(), "a number, a string or a list of them")
		case token == nil:
			return e, textfile.Unexpected("null", "a number, a string or a list of them")
		default:
			if e.values = append(e.values, value{fmt.Sprint(token), j.line()}); !e.isList {
				return e, nil
			}
		}
	}
}
