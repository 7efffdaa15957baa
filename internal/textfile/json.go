package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// ReadJSON is ReadAll for a text that should be JSON. Its lines end in LF.
func ReadJSON(name string, r io.Reader) ([]byte, error) {
	text, err := ReadAll(name, r)
	return Respace([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))), err
}

// CheckJSON returns a *Problem for a text that is not JSON. expected says what it should be.
func CheckJSON(name string, text []byte, expected string) error {
	syntax, failed := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !failed {
		return nil
	}
	at, cause := max(syntax.Offset-1, 0), syntax.Error()
	if c, size := utf8.DecodeRune(text[at:]); size > 1 { // the library shows only its first byte
		cause = fmt.Sprintf("invalid character %q", c)
	}
	return &Problem{name, 1 + bytes.Count(text[:at], []byte("\n")), fmt.Sprintf("not valid as JSON here: %s; expected %s", cause, expected)}
}
