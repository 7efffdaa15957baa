package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

// A sweep replaces a cluster's keys. It knows them by path, such as network.tiers, and
// their values as words, of which only a list has several.

const variablesKey = "nccl.env"

// FindKey returns the path of a key that stands in a section, which is "" at the top.
// There, a key may also be written as its path, or by its last part alone.
func FindKey(section, name string) (path string, err error) {
	if section == variablesKey {
		if !variableSyntax.MatchString(name) {
			return "", textfile.Unexpected(name, "a variable such as NCCL_ALGO")
		}
		return section + "." + variableName(name), nil
	}
	var spellings, paths []string
	for _, k := range slices.Concat(rootKey().parts(), rootKey().leaves()) {
		if within, found := strings.CutPrefix(k.path, section+"."); found || section == "" {
			spellings, paths = append(spellings, within, k.name()), append(paths, k.path, k.path)
		}
	}
	i, err := yamlfile.Key(name, spellings, "a key of a cluster")
	if err != nil {
		return "", err
	}
	return paths[i], nil
}

// IsSection reports whether a path can hold further keys.
func IsSection(path string) bool {
	return path == variablesKey || slices.ContainsFunc(rootKey().parts(), func(k key) bool { return k.path == path && k.isSection() })
}

// ValuePath returns the key that a value at a path is for: the preset for gpu, and
// otherwise the path itself.
func ValuePath(path string) string {
	if path == gpuKey {
		return gpuKey + ".preset"
	}
	return path
}

// CheckValue refuses a value that a key could have in no cluster.
func CheckValue(path string, value *yamlfile.Node) error {
	if strings.HasPrefix(path, variablesKey+".") {
		name := path[len(variablesKey)+1:]
		_, err := parseVariables(mappingOf(name, value))
		if err == nil {
			_, err = new(collectives.NCCLEnv).Set(name, value.Text)
		}
		return err
	}
	for _, k := range rootKey().leaves() {
		if k.path == ValuePath(path) {
			return k.set(reflect.New(k.Type).Interface(), value)
		}
	}
	return fmt.Errorf("found %s, expected keys with values", value.Describe())
}

// Amend returns a cluster file with other values. The text may be empty, and need not
// be complete, but its own faults are errors.
func Amend(name string, text []byte, values map[string][]string) (string, error) {
	d := newDecoder(name)
	root, err := yamlfile.Parse(name, text)
	if err != nil {
		return "", err
	}
	if root.Kind != yamlfile.Null {
		for variable, value := range d.keys(root).NCCL.Env {
			d.words[variablesKey+"."+variable] = []string{value}
		}
	}
	for path, words := range values {
		d.words[ValuePath(path)] = words
	}
	return write(d.words), d.Err()
}

// write gives the same text for any order of the keys.
func write(words map[string][]string) string {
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
