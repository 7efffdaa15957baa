package yamlfile

import (
	"encoding/json"
	"regexp"

	"github.com/weftsim/weft/internal/textfile"
)

var (
	laterVersion = regexp.MustCompile(`(?m)^%YAML 1\.2`)
	// jsonEscape also matches an escaped backslash, so that what follows one is left alone.
	jsonEscape = regexp.MustCompile(`\\[\\/]|(?i:\\ud[89ab]..\\ud[c-f]..)`)
	curlyQuote = regexp.MustCompile(`^(?:[“„]([^“”]*)[”“]|‘([^‘’]*)’)$`)
)

// ForLibrary rewrites what the YAML library would refuse although its meaning is plain:
// pasted spaces, the mark of version 1.2, and two of JSON's escapes. Each line keeps its number.
func ForLibrary(text []byte) []byte {
	if text = textfile.Respace(text); !json.Valid(text) {
		return laterVersion.ReplaceAll(text, []byte("%YAML 1.1"))
	}
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		var meant string
		if json.Unmarshal([]byte(`"`+string(escape)+`"`), &meant) != nil || meant == `\` {
			return escape
		}
		return []byte(meant)
	})
}

// withoutCurlyQuotes takes a value out of the quotes that a word processor has made.
func withoutCurlyQuotes(text string) string { return curlyQuote.ReplaceAllString(text, "$1$2") }
