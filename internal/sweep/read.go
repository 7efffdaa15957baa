package sweep

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/topogen"
)

// Limits on a sweep. Through aliases, a small file can repeat a large value.
const (
	maxPoints     = 10_000
	maxValueBytes = 4096
)

// The keys of a sweep file. The first four name files, as run's flags do.
const (
	workloadKey = "workload"
	networkKey  = "network"
	configKey   = "config"
	systemKey   = "system"
	topologyKey = "topology"
	settingsKey = "config-keys"
	flagsKey    = "flags"
	seedKey     = "seed"
)

type reader struct {
	textfile.Report
	flags []Flag
	grid  Grid
	lines map[string]int // of the keys so far, by column
}

// Read parses a sweep file, from whose folder its relative paths start. The
// error holds every problem found, each with its line.
func Read(path string, content io.Reader, flags []Flag) (grid *Grid, warnings []string, err error) {
	root, err := parseDocument(path, content)
	if err != nil {
		return nil, nil, err
	}
	r := &reader{Report: textfile.Report{File: path}, flags: flags, grid: Grid{file: path, points: 1}, lines: map[string]int{}}
	r.eachEntry(root, "a sweep", r.addKey)
	switch {
	case r.Failed():
	case r.lines[workloadKey] == 0:
		r.Errorf(0, "found no workload key, expected one that names a file or a list of files")
	case r.lines[topologyKey] == 0 && r.lines[networkKey] == 0:
		r.Errorf(0, "found neither topology (the flags of weft topo) nor network (a file), expected one of them")
	case r.lines[topologyKey] != 0 && r.lines[networkKey] != 0:
		r.Errorf(r.lines[networkKey], "found both network and topology, expected one of them")
	}
	if r.Failed() {
		return nil, r.Warnings(), r.Err()
	}
	return &r.grid, r.Warnings(), nil
}

// eachEntry calls add for each key of a mapping, and records its error.
func (r *reader) eachEntry(node *yaml.Node, what string, add func(key, value *yaml.Node) error) {
	if node.Kind != yaml.MappingNode {
		r.Errorf(node.Line, "found %s, expected %s: lines of the form key: value", describe(node), what)
		return
	}
	for i := 0; i < len(node.Content) && r.grid.points <= maxPoints; i += 2 {
		key, value := entry(node, i)
		if err := add(key, value); err != nil {
			r.Errorf(key.Line, "%v", err)
		}
	}
}

func (r *reader) addKey(key, node *yaml.Node) error {
	keys := []string{workloadKey, networkKey, configKey, systemKey, topologyKey, settingsKey, flagsKey, seedKey}
	i, err := textfile.Keyword(strings.ReplaceAll(key.Value, "_", "-"), keys, "a key of a sweep")
	if err != nil {
		return err
	}
	name := keys[i]
	section := map[string]func(key, node *yaml.Node) error{topologyKey: r.addTopologyFlag, settingsKey: r.addConfigKey, flagsKey: r.addFlag}[name]
	switch {
	case name == seedKey:
		return r.addFlagAxis("", key, node)
	case section == nil && node.Kind == yaml.MappingNode:
		return fmt.Errorf("%s: found keys with values, expected a file; settings go under %s or %s", name, topologyKey, settingsKey)
	case section == nil:
		return r.addAxis(axis{kind: fileAxis, name: name, column: name}, key, node)
	case name == topologyKey && node.Kind != yaml.MappingNode:
		return fmt.Errorf("topology: found %s, expected the flags of weft topo, as in g: 64; a file goes under network", describe(node))
	}
	if err = r.claim(name, key.Line); err == nil && !isNull(node) {
		r.eachEntry(node, name, section)
	}
	return err
}

func (r *reader) claim(column string, line int) error {
	if first, repeated := r.lines[column]; repeated {
		return fmt.Errorf("found %s again after line %d, expected one list of its values", column, first)
	}
	r.lines[column] = line
	return nil
}

func (r *reader) addTopologyFlag(key, node *yaml.Node) error {
	byShortName := topogen.Options{}
	if err := byShortName.Set(key.Value, ""); err != nil {
		return err
	}
	name := slices.Collect(maps.Keys(byShortName))[0]
	isSwitch := slices.ContainsFunc(topogen.Flags(), func(f topogen.Flag) bool { return f.Short == name && f.IsSwitch() })
	return r.addAxis(axis{kind: topologyAxis, name: name, column: topologyKey + "." + name, flag: Flag{Switch: isSwitch}}, key, node)
}

func (r *reader) addConfigKey(key, node *yaml.Node) error {
	name := strings.ToUpper(key.Value)
	if !regexp.MustCompile(`^[A-Z]\w*$`).MatchString(name) {
		return textfile.Unexpected(key.Value, "a key of the network config, such as CC_MODE")
	}
	// A config file only warns of an unknown key. Here it would make a night's points all alike.
	if err := fabricfile.CheckKey(name); err != nil {
		return err
	}
	return r.addAxis(axis{kind: configAxis, name: name, column: configKey + "." + name}, key, node)
}

func (r *reader) addFlag(key, node *yaml.Node) error { return r.addFlagAxis(flagsKey+".", key, node) }

func (r *reader) addFlagAxis(section string, key, node *yaml.Node) error {
	var names []string
	for _, flag := range r.flags {
		names = append(names, flag.Name)
	}
	i, err := textfile.Keyword(strings.ReplaceAll(strings.TrimLeft(key.Value, "-"), "_", "-"), names, "a flag of weft run that a sweep can set")
	if err != nil {
		return err
	}
	if names[i] == seedKey {
		section = ""
	}
	return r.addAxis(axis{kind: flagAxis, name: names[i], column: section + names[i], flag: r.flags[i]}, key, node)
}

func (r *reader) addAxis(a axis, key, node *yaml.Node) error {
	if err := r.claim(a.column, key.Line); err != nil {
		return err
	}
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	if len(items) == 0 {
		return fmt.Errorf("%s: found an empty list, expected at least one value", a.name)
	}
	if r.grid.points *= len(items); r.grid.points > maxPoints {
		return fmt.Errorf("with %s the grid has %d points, expected at most %d", a.name, r.grid.points, maxPoints)
	}
	seen := map[string]bool{}
	for _, item := range items {
		v, err := r.readValue(a, item)
		if err == nil && seen[v.String()] {
			err = fmt.Errorf("found %s twice, expected different values", textfile.Quote(v.String()))
		}
		if err != nil {
			r.Errorf(item.Line, "%s: %v", a.name, err)
		}
		a.values, seen[v.String()] = append(a.values, v), err == nil
	}
	r.grid.axes = append(r.grid.axes, a)
	return nil
}

func (r *reader) readValue(a axis, node *yaml.Node) (v value, err error) {
	v.line = node.Line
	if v.words, err = readWords(followAlias(node), a.flag.Repeated || a.kind == configAxis); err != nil {
		return v, err
	}
	switch {
	case len(v.words) == 0 && (a.column == workloadKey || a.column == networkKey):
		return v, errors.New("found null, expected a file")
	case len(v.words) == 0:
		return v, nil
	case a.kind == configAxis:
		return v, r.checkConfigValue(a.name, v)
	case a.flag.Switch:
		i, err := textfile.Keyword(v.words[0], []string{"false", "true", "no", "yes", "off", "on", "0", "1"}, "a switch")
		if v.words[0] = strconv.FormatBool(i%2 == 1); err != nil {
			return v, err
		}
	}
	if a.kind == flagAxis {
		err = a.apply(new(sim.DefaultSettings()), v)
	}
	return v, err
}

// apply gives a value of a flagAxis to a run's settings.
func (a axis) apply(settings *sim.Settings, v value) error {
	for _, word := range v.words {
		if err := a.flag.Set(settings, word); err != nil {
			return err
		}
	}
	return nil
}

// readWords returns no words for null. It takes values as typed, so that they
// mean what they would on a command line, and not what they do in YAML.
func readWords(node *yaml.Node, mayBeList bool) (words []string, err error) {
	items := []*yaml.Node{node}
	if isNull(node) && node.Value != "" {
		return nil, nil
	} else if node.Kind == yaml.SequenceNode && mayBeList {
		items = node.Content
	}
	bytes := 0
	for _, item := range items {
		item = followAlias(item)
		bytes += len(item.Value) + 1
		switch {
		case item.Kind != yaml.ScalarNode || strings.TrimSpace(item.Value) == "":
			return nil, fmt.Errorf("found %s, expected a value", describe(item))
		case bytes > maxValueBytes || strings.ContainsFunc(item.Value, unicode.IsControl):
			return nil, textfile.Unexpected(item.Value, "one line of less than %d bytes", maxValueBytes)
		}
		words = append(words, item.Value)
	}
	return words, nil
}

// checkConfigValue reads a key and its value as a config file of one line.
func (r *reader) checkConfigValue(key string, v value) error {
	_, warnings, err := fabricfile.ReadConfig(configKey, strings.NewReader(key+" "+v.String()))
	for _, warning := range warnings {
		r.Warnf(v.line, "%s", strings.TrimPrefix(warning, configKey+":1: "))
	}
	if problem, found := errors.AsType[*textfile.Problem](err); found {
		return errors.New(strings.TrimPrefix(problem.Cause, key+": "))
	}
	return err
}
