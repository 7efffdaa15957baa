package model

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
)

const configName = "config.json"

// Read reads a Hugging Face config.json, called name in messages. The error lists
// every problem found, one to a line.
func Read(name string, r io.Reader) (m *Model, warnings []string, err error) {
	text, err := textfile.ReadJSON(name, r)
	if err != nil {
		return nil, nil, err
	}
	root, err := parseJSON(name, text)
	if err != nil {
		return nil, nil, err
	}
	report := textfile.Report{File: name}
	if m = fromConfig(&report, root, 0, nameOf(name)); m != nil {
		m.File = name
	}
	return m, report.Warnings(), report.Err()
}

// nameOf names a model after its file or its folder. It returns "" if neither tells.
func nameOf(path string) string {
	if filepath.Base(path) == configName {
		path = filepath.Dir(path)
	}
	return strings.Trim(strings.TrimSuffix(filepath.Base(path), ".json"), "./")
}

// Decode reads a config's keys where they stand in a YAML file, under a key on the given
// line. It returns nil after it has reported a problem.
func Decode(report *textfile.Report, line int, node *yamlfile.Node) *Model {
	warnOfMisspellings(report, node)
	return fromConfig(report, node, line, "")
}

// warnOfMisspellings is for keys typed by hand. A config has many that do not count,
// so one that was meant to would otherwise be ignored in silence.
func warnOfMisspellings(report *textfile.Report, node *yamlfile.Node) {
	stated := map[string]bool{}
	var unknown []yamlfile.Entry
	for _, e := range node.Entries {
		if name, err := FindKey(e.Key); err == nil {
			stated[name] = true
		} else {
			unknown = append(unknown, e)
		}
	}
	names := keyNames()
	for _, e := range unknown {
		if meant, isNear := yamlfile.Nearest(e.Key, names); isNear {
			if name, _ := FindKey(meant); !stated[name] {
				report.Warnf(e.Line, "%s is ignored; did you mean %s?", textfile.Quote(e.Key), meant)
			}
		}
	}
}

// Load returns the model that a word stands for: a preset, a config.json or a folder
// that holds one. A relative path starts at dir. A preset's exact name wins over a path,
// and a path over a loose spelling. A fault in the file is a *textfile.Problem.
func Load(dir, word string) (m *Model, warnings []string, err error) {
	path := word
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		path = filepath.Join(path, configName)
		info, err = os.Stat(path)
	}
	isPreset := slices.Contains(PresetNames(), word)
	switch {
	case isPreset && err == nil:
		warnings = []string{fmt.Sprintf("%s: not read, as %s names a preset; write ./%[2]s for this file", path, word)}
		fallthrough
	case err != nil && len(presetsCalled(word)) > 0:
		m, err = loadPreset(word)
		return m, warnings, err
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, textfile.Unexpected(word, "a preset (%s) or a config.json; there is no file %q", strings.Join(PresetNames(), ", "), path)
	case err != nil:
		return nil, nil, unreadable(path, err)
	case !info.Mode().IsRegular(): // opening a pipe could wait for ever
		return nil, nil, unreadable(path, errors.New("not an ordinary file"))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, unreadable(path, err)
	}
	defer file.Close()
	return Read(path, file)
}

func unreadable(path string, err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot read %q: %w", path, err)
}
