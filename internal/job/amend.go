package job

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/model"
	"github.com/weftsim/weft/internal/yamlfile"
	"github.com/weftsim/weft/internal/yamlkeys"
)

// A sweep replaces a job's keys. It knows them by path, such as parallel.tp, and their
// values as words, of which only a list has several. The keys of the model's config
// have paths too, such as model.num_hidden_layers.

// FindKey returns the path of a key that stands in a section, which is "" at the top.
// There, a key may also be written as its path, and one of parallel by its last part.
func FindKey(section, name string) (path string, err error) {
	if rest, isPath := strings.CutPrefix(yamlfile.Fold(name), modelKey+"."); isPath && section == "" {
		section, name = modelKey, rest
	}
	if section != modelKey {
		return format().FindKey(section, name)
	}
	if name, err = model.FindKey(name); err != nil {
		return "", err
	}
	return modelKey + "." + name, nil
}

// IsSection reports whether a path can hold further keys.
func IsSection(path string) bool { return path == modelKey || format().IsSection(path) }

// CheckValue refuses a value that a key could have in no job. It does not look for a
// model that a word names.
func CheckValue(path string, value *yamlfile.Node) error {
	if name, isOfModel := strings.CutPrefix(path, modelKey+"."); isOfModel {
		return model.CheckValue(name, value)
	}
	return format().CheckValue(path, value)
}

// Amend returns a job file with other values and, unless it is nil, another model. The
// text may be empty, and need not be complete, but its own faults are errors. Like that
// of Write, the result needs no other file.
func Amend(name string, text []byte, m *model.Model, values map[string][]string) (amended string, warnings []string, err error) {
	root, err := yamlfile.Parse(name, text)
	if err != nil {
		return "", nil, err
	}
	words := map[string][]string{}
	if root.Kind != yamlfile.Null {
		d := format().Decode(name, root, new(Keys))
		if m == nil && !d.Failed() && d.Values[modelKey] != nil {
			m, warnings, err = readModel(d)
		}
		if warnings, err = slices.Concat(d.Warnings(), warnings), errors.Join(d.Err(), err); err != nil {
			return "", warnings, err
		}
		words = d.Words()
	}
	delete(words, modelKey)
	if m != nil {
		changesModel := slices.ContainsFunc(slices.Collect(maps.Keys(values)), func(path string) bool { return strings.HasPrefix(path, modelKey+".") })
		maps.Copy(words, modelWords(m, changesModel))
	}
	maps.Copy(words, values)
	return yamlkeys.Write(words), warnings, nil
}

func modelWords(m *model.Model, isChanged bool) map[string][]string {
	if m.IsPreset() && !isChanged {
		return map[string][]string{modelKey: {m.Name}}
	}
	words := map[string][]string{}
	for _, s := range m.Settings() {
		words[modelKey+"."+s.Key] = s.Words()
	}
	if isChanged {
		words[modelKey+"."+model.NameKey] = []string{m.Name + " (changed)"}
	}
	return words
}
