package yamlkeys

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/yamlfile"
)

// A sweep replaces a file's keys. It knows them by path, and their values as words, of
// which only a list has several.

// FindKey returns the path of a key that stands in a section, which is "" at the top.
// There, a key may also be written as its path, or by its last part alone.
func (f Format) FindKey(section, name string) (path string, err error) {
	if err := f.advise(name); err != nil {
		return "", err
	}
	var spellings, paths []string
	for _, k := range slices.Concat(f.Root.parts(), f.Root.Leaves()) {
		if within, found := strings.CutPrefix(k.Path, section+"."); found || section == "" {
			spellings, paths = append(spellings, within, k.name()), append(paths, k.Path, k.Path)
		}
	}
	i, err := yamlfile.Key(name, spellings, "a key of "+f.Noun)
	if err != nil {
		return "", err
	}
	return paths[i], nil
}

// IsSection reports whether a path holds further keys.
func (f Format) IsSection(path string) bool {
	return slices.ContainsFunc(f.Root.parts(), func(k Key) bool { return k.Path == path && k.isSection() })
}

// CheckValue refuses a value that a key could have in no file.
func (f Format) CheckValue(path string, value *yamlfile.Node) error {
	for _, k := range f.Root.Leaves() {
		if k.Path == path {
			return f.Set(k, reflect.New(k.Type).Interface(), value)
		}
	}
	return fmt.Errorf("found %s, expected keys with values", value.Describe())
}

// Words returns the file's values as typed, by path, except for mappings.
func (d *Decoder) Words() map[string][]string {
	words := map[string][]string{}
	for path, value := range d.Values {
		if value.Kind == yamlfile.List {
			words[path] = []string{}
		}
		for _, item := range value.AsList() {
			if item.Kind == yamlfile.Scalar {
				words[path] = append(words[path], item.Text)
			}
		}
	}
	return words
}

// Write returns a file with these values. It gives the same text for any order of the keys.
func Write(words map[string][]string) string {
	var text strings.Builder
	written := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(words)) {
		parts := strings.Split(path, ".")
		last := len(parts) - 1
		for depth, part := range parts[:last] {
			if section := strings.Join(parts[:depth+1], "."); !written[section] {
				written[section] = true
				fmt.Fprintf(&text, "%s%s:\n", strings.Repeat("  ", depth), part)
			}
		}
		value, _ := json.Marshal(words[path]) // which no string fails, and which is YAML too
		if len(words[path]) == 1 {
			value = value[1 : len(value)-1]
		}
		fmt.Fprintf(&text, "%s%s: %s\n", strings.Repeat("  ", last), parts[last], value)
	}
	return text.String()
}
