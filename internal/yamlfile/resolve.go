package yamlfile

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/weftsim/weft/internal/textfile"
)

// maxValues bounds a file with its aliases written out. Aliases of aliases let a
// few lines stand for more values than any reader could visit.
const maxValues = 1 << 20

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

// resolver turns the library's tree into Nodes. An alias shares the content of
// its anchor, so the tree is no larger than the file but for merged keys.
type resolver struct {
	file    string
	anchors map[*yaml.Node]anchor // that have been read to their end
	values  int
}

type anchor struct {
	node   *Node
	values int
}

func newResolver(file string) *resolver {
	return &resolver{file: file, anchors: map[*yaml.Node]anchor{}}
}

func (r *resolver) problem(line int, format string, args ...any) error {
	return &textfile.Problem{File: r.file, Line: line, Cause: fmt.Sprintf(format, args...)}
}

func (r *resolver) resolve(source *yaml.Node) (node *Node, err error) {
	before := r.values
	r.values++
	node = &Node{Line: source.Line}
	switch source.Kind {
	case yaml.AliasNode:
		return r.follow(source)
	case yaml.MappingNode:
		node.Kind = Mapping
		node.Entries, err = r.entries(source.Content)
	case yaml.SequenceNode:
		node.Kind, node.Items = List, make([]*Node, len(source.Content))
		for i := 0; i < len(node.Items) && err == nil; i++ {
			node.Items[i], err = r.resolve(source.Content[i])
		}
	default:
		if node.Text = source.Value; source.ShortTag() != nullTag {
			node.Kind = Scalar
		}
		if source.Style == 0 {
			node.Text = withoutCurlyQuotes(node.Text)
		}
	}
	if err != nil {
		return nil, err
	}
	if source.Anchor != "" {
		r.anchors[source] = anchor{node, r.values - before}
	}
	return node, nil
}

// follow gives the anchor's value the line of the alias. Its parts keep theirs.
func (r *resolver) follow(alias *yaml.Node) (*Node, error) {
	a, ended := r.anchors[alias.Alias]
	if !ended {
		return nil, r.problem(alias.Line, "found the alias %s inside the value that it names", textfile.Quote("*"+alias.Value))
	}
	if r.values += a.values; r.values > maxValues {
		return nil, r.problem(alias.Line, "with its aliases written out, the file is past the limit of %d values", maxValues)
	}
	a.node.aliased = true
	node := *a.node
	node.Line, node.aliased, node.isAlias = alias.Line, false, true
	return &node, nil
}

// entries puts merged keys in the place of their "<<". A mapping's own key wins
// over a merged one, and an earlier merged one over a later.
func (r *resolver) entries(content []*yaml.Node) (entries []Entry, err error) {
	written, taken := make([]Entry, len(content)/2), map[string]bool{}
	for i := range written {
		if written[i], err = r.entry(content[2*i], content[2*i+1]); err != nil {
			return nil, err
		}
		taken[Fold(written[i].Key)] = true
	}
	for i, e := range written {
		if content[2*i].ShortTag() != mergeTag {
			entries = append(entries, e)
			continue
		}
		for _, source := range e.Value.AsList() {
			if source.Kind != Mapping {
				return nil, r.problem(source.Line, "<<: found %s, expected keys with values to merge, or an alias of them", source.Describe())
			}
			entries = merge(entries, source.Entries, taken)
		}
	}
	return entries, nil
}

// merge keeps a key that is twice in source, for the file's reader to refuse.
func merge(entries, source []Entry, taken map[string]bool) []Entry {
	for _, e := range source {
		if !taken[Fold(e.Key)] {
			entries = append(entries, e)
		}
	}
	for _, e := range source {
		taken[Fold(e.Key)] = true
	}
	return entries
}

func (r *resolver) entry(keySource, valueSource *yaml.Node) (Entry, error) {
	key, err := r.resolve(keySource)
	if err != nil {
		return Entry{}, err
	}
	if key.Kind == List || key.Kind == Mapping {
		return Entry{}, r.problem(key.Line, "found %s before a colon, expected a key", key.Describe())
	}
	value, err := r.resolve(valueSource)
	return Entry{Key: key.Text, Line: key.Line, Value: value}, err
}
