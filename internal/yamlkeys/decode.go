package yamlkeys

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

// Format is a kind of file.
type Format struct {
	Noun string // such as "a cluster"
	Root Key
	// Shorthand is the section, if any, whose first key a single value stands for.
	Shorthand string
	// Set stores a value through a pointer to a field of the key's type.
	Set func(k Key, field any, value *yamlfile.Node) error
	// Advice says what to write for a key that other tools have, by its folded name.
	Advice map[string]string
}

// Decoder holds what a file states, and its problems.
type Decoder struct {
	textfile.Report
	Lines  map[string]int            // of keys and sections, by path
	Values map[string]*yamlfile.Node // of keys, by path
	format Format
}

// Decode checks each value by itself, and stores it in the struct that to points at.
func (f Format) Decode(name string, root *yamlfile.Node, to any) *Decoder {
	d := &Decoder{textfile.Report{File: name}, map[string]int{}, map[string]*yamlfile.Node{}, f}
	d.section(f.Root, root, reflect.ValueOf(to).Elem())
	return d
}

func (d *Decoder) section(section Key, node *yamlfile.Node, to reflect.Value) {
	parts, what := section.parts(), d.format.Noun
	if section.Path != "" {
		what += "'s " + section.Path
		if node.Kind == yamlfile.Scalar && section.Path == d.format.Shorthand {
			node = MappingOf(parts[0].name(), node)
		}
	}
	fields := d.withoutStrays(node, parts).Fields(&d.Report, what, namesOf(parts)...)
	for i, k := range parts {
		switch e, stated := fields[k.name()]; {
		case !stated, e.Value.Kind == yamlfile.Null && (e.Value.Text != "" || k.isSection()):
		case k.isSection():
			d.Lines[k.Path] = e.Line
			d.section(k, e.Value, to.Field(i))
		default:
			d.Lines[k.Path], d.Values[k.Path] = e.Line, e.Value
			if err := d.format.Set(k, to.Field(i).Addr().Interface(), e.Value); err != nil {
				d.Errorf(e.Line, "%s: %v", k.Path, err)
			}
		}
	}
}

// MappingOf returns a mapping of one key.
func MappingOf(name string, value *yamlfile.Node) *yamlfile.Node {
	return &yamlfile.Node{Kind: yamlfile.Mapping, Line: value.Line, Entries: []yamlfile.Entry{{Key: name, Line: value.Line, Value: value}}}
}

// withoutStrays says where the keys of other sections belong. It also drops $schema,
// by which an editor finds the schema of a file in JSON.
func (d *Decoder) withoutStrays(node *yamlfile.Node, own []Key) *yamlfile.Node {
	all, kept := d.format.Root.Leaves(), *node
	kept.Entries = slices.DeleteFunc(slices.Clone(node.Entries), func(e yamlfile.Entry) bool {
		if _, err := yamlfile.Key(e.Key, namesOf(own), ""); err == nil {
			return false
		}
		if err := d.format.advise(e.Key); err != nil {
			d.Errorf(e.Line, "%v", err)
			return true
		}
		i, err := yamlfile.Key(lastPart(e.Key), namesOf(all), "")
		if err != nil {
			return e.Key == "$schema"
		}
		place := "at the top of the file, not indented"
		if section, _, nested := strings.Cut(all[i].Path, "."); nested {
			place = fmt.Sprintf("under %s, as in %[1]s: {%s: ...}", section, all[i].name())
		}
		d.Errorf(e.Line, "found %s here, expected it %s", textfile.Quote(e.Key), place)
		return true
	})
	return &kept
}

// advise refuses a key for which there is advice.
func (f Format) advise(name string) error {
	if advice, found := f.Advice[yamlfile.Fold(name)]; found {
		return textfile.Unexpected(name, "a key of %s; %s", f.Noun, advice)
	}
	return nil
}
