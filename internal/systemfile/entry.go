// Package systemfile reads ASTRA-sim's system file, as pairs of key and value or
// as JSON, and its analytical network, in 1.0's JSON or 2's YAML.
package systemfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// entry is a key with what follows it, in either syntax.
type entry struct {
	key    string
	line   int
	values []value
	isList bool // a JSON array
}

type value struct {
	text string
	line int
}

var jsonOpening = regexp.MustCompile(`^(\s|(#|//)[^\r\n]*[\r\n])*\{`)

// IsJSON reports whether a file that begins with these bytes holds a JSON object.
func IsJSON(head []byte) bool {
	text, err := textfile.ReadAll("", bytes.NewReader(head))
	return err == nil && jsonOpening.Match(text)
}

// readPairs reads "key: value" pairs, which line ends need not separate.
func readPairs(r *textfile.Reader) []entry {
	var entries []entry
	for r.Next() {
		for i, field := range textfile.SplitKeys(r.Fields()) {
			last := len(entries) - 1
			if key, isKey := strings.CutSuffix(field, ":"); isKey {
				entries = append(entries, entry{key: key, line: r.Line()})
				continue
			}
			if last < 0 || i == 0 && len(entries[last].values) > 0 {
				r.Errorf(r.Line(), "%v", textfile.Unexpected(field, "a key and a colon, as in endpoint-delay: 10"))
				break
			}
			entries[last].values = append(entries[last].values, value{field, r.Line()})
		}
	}
	return entries
}

// single returns an entry's one value.
func (e entry) single() (string, error) {
	switch {
	case e.isList:
		return "", errors.New("found a list, expected one value")
	case len(e.values) == 0:
		return "", errors.New("found no value, expected one")
	case len(e.values) > 1:
		return "", textfile.Unexpected(e.values[0].text+" "+e.values[1].text, "one value")
	}
	return e.values[0].text, nil
}

func (e entry) apply(report *textfile.Report, set func(entry) error) {
	if err := set(e); err != nil {
		report.Errorf(e.line, "%s: %v", e.key, err)
	}
}

// key is one row of a table of keys.
type key struct {
	name     string
	required bool
	set      func(entry) error
}

// index spells each entry's key as the table does, and keeps the last of any
// repeats. It reports the keys that are unknown, or else those that are missing.
func index(report *textfile.Report, entries []entry, keys []key) map[string]entry {
	var names, missing []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	indexed, unknown := map[string]entry{}, 0
	for _, e := range entries {
		i, err := oneOf(e.key, names, "a key")
		if err != nil {
			report.Errorf(e.line, "%v", err)
			if unknown++; unknown == maxUnknownKeys {
				break
			}
			continue
		}
		e.key = names[i]
		if earlier, repeated := indexed[e.key]; repeated {
			report.Warnf(e.line, "%s is also on line %d; using the later value", e.key, earlier.line)
		}
		indexed[e.key] = e
	}
	for _, k := range keys {
		if _, found := indexed[k.name]; k.required && !found {
			missing = append(missing, k.name)
		}
	}
	if len(missing) > 0 && !report.Failed() {
		report.Errorf(0, "the file lacks %s", strings.Join(missing, ", "))
	}
	return indexed
}

// maxUnknownKeys ends the search for the nearest keys once a Report is full.
const maxUnknownKeys = 32

func hasKey(entries []entry, key string) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return strings.EqualFold(e.key, key) })
}

// oneOf is textfile.Keyword with an error that always lists the words.
func oneOf(field string, words []string, what string) (int, error) {
	i, err := textfile.Keyword(field, words, what)
	if list := strings.Join(words, ", "); err != nil && !strings.Contains(err.Error(), list) {
		return i, fmt.Errorf("%w (valid: %s)", err, list)
	}
	return i, err
}
