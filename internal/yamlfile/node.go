package yamlfile

import (
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
)

// Kind says which fields of a Node are set.
type Kind uint8

// The kinds of Node.
const (
	Null Kind = iota // Text is "null" or "~", or empty if the value was left out
	Scalar
	List
	Mapping
)

// Node is a value in a file. Nodes may share their parts, so none may be changed.
type Node struct {
	Kind    Kind
	Line    int
	Text    string
	Items   []*Node
	Entries []Entry // in the file's order, with any repeats

	aliased, isAlias bool
}

// Entry is a key, as typed, with its line and its value.
type Entry struct {
	Key   string
	Line  int
	Value *Node
}

// Describe names a node in a message, after "found".
func (n *Node) Describe() string {
	switch {
	case n.Kind == Mapping:
		return "keys with values"
	case n.Kind == List:
		return "a list"
	case n.Text == "":
		return "nothing"
	default:
		return textfile.Quote(n.Text)
	}
}

// AsList takes any other value than a list for a list of one.
func (n *Node) AsList() []*Node {
	if n.Kind == List {
		return n.Items
	}
	return []*Node{n}
}

// OnlyDefines reports whether all of a value is used elsewhere, through aliases.
func (n *Node) OnlyDefines() bool {
	parts := slices.Clone(n.Items)
	for _, e := range n.Entries {
		parts = append(parts, e.Value)
	}
	return n.aliased || !n.isAlias && len(parts) > 0 && !slices.ContainsFunc(parts, func(part *Node) bool { return !part.OnlyDefines() })
}

// Fields returns a mapping's entries by their known keys, and spells each Key so.
// It reports a node that is no mapping, and each key that is unknown or repeated;
// what names the mapping, as in "a cluster".
func (n *Node) Fields(report *textfile.Report, what string, known ...string) map[string]Entry {
	if n.Kind != Mapping {
		report.Errorf(n.Line, "found %s, expected %s: lines of the form key: value", n.Describe(), what)
	}
	fields := map[string]Entry{}
	for _, e := range n.Entries {
		i, err := Key(e.Key, known, "a key of "+what)
		if err != nil {
			report.Errorf(e.Line, "%v", err)
		} else if first, repeated := fields[known[i]]; repeated {
			report.Errorf(e.Line, "found %s again after line %d, expected it once", known[i], first.Line)
		} else {
			e.Key = known[i]
			fields[e.Key] = e
		}
	}
	return fields
}

// Key returns the index of a key among the known ones, in any letter case and
// with - for _ or _ for -. Its error is that of textfile.Keyword.
func Key(key string, known []string, what string) (int, error) {
	if i := slices.IndexFunc(known, func(name string) bool { return Fold(name) == Fold(key) }); i >= 0 {
		return i, nil
	}
	if end := strings.IndexAny(key, ":=\uff1a"); end > 0 {
		if name := strings.TrimSpace(key[:end]); slices.ContainsFunc(known, func(k string) bool { return Fold(k) == Fold(name) }) {
			return -1, textfile.Unexpected(key, "%s; write a colon and a space after %s", what, name)
		}
	}
	if meant, found := Nearest(key, known); found {
		return -1, textfile.Unexpected(key, "%s; did you mean %s?", what, meant)
	}
	return textfile.Keyword(key, known, what)
}

// Nearest is textfile.Nearest for keys.
func Nearest(key string, known []string) (meant string, found bool) {
	folded := make([]string, len(known))
	for i, name := range known {
		folded[i] = Fold(name)
	}
	if meant, found = textfile.Nearest(Fold(key), folded); found {
		meant = known[slices.Index(folded, meant)]
	}
	return meant, found
}

// Fold returns the one spelling of a key.
func Fold(key string) string { return strings.ToLower(strings.ReplaceAll(key, "-", "_")) }
