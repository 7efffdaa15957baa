package cluster

import (
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
	"github.com/weftsim/weft/internal/yamlkeys"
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
	return format().FindKey(section, name)
}

// IsSection reports whether a path can hold further keys.
func IsSection(path string) bool {
	return path == variablesKey || format().IsSection(path)
}

// valuePath returns the key that a value at a path is for: the preset for gpu, and
// otherwise the path itself.
func valuePath(path string) string {
	if path == gpuKey {
		return gpuKey + ".preset"
	}
	return path
}

// CheckValue refuses a value that a key could have in no cluster.
func CheckValue(path string, value *yamlfile.Node) error {
	if strings.HasPrefix(path, variablesKey+".") {
		name := path[len(variablesKey)+1:]
		_, err := parseVariables(yamlkeys.MappingOf(name, value))
		if err == nil {
			_, err = new(collectives.NCCLEnv).Set(name, value.Text)
		}
		return err
	}
	return format().CheckValue(valuePath(path), value)
}

// Amend returns a cluster file with other values. The text may be empty, and need not
// be complete, but its own faults are errors.
func Amend(name string, text []byte, values map[string][]string) (string, error) {
	root, err := yamlfile.Parse(name, text)
	if err != nil {
		return "", err
	}
	words := map[string][]string{}
	if root.Kind != yamlfile.Null {
		keys, d := decode(name, root)
		words, err = d.Words(), d.Err()
		for variable, value := range keys.NCCL.Env {
			words[variablesKey+"."+variable] = []string{value}
		}
	}
	for path, value := range values {
		words[valuePath(path)] = value
	}
	return yamlkeys.Write(words), err
}
