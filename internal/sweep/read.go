package sweep

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/jobset"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/topogen"
	"github.com/weftsim/weft/internal/yamlfile"
)

// Limits on a sweep. Through aliases, a small file can repeat a large value.
const (
	maxPoints     = 10_000
	maxValueBytes = 4096
)

// The keys of a sweep file. The first five name files, as run's flags do.
const (
	workloadKey  = "workload"
	networkKey   = "network"
	configKey    = "config"
	systemKey    = "system"
	groupsKey    = "groups"
	topologyKey  = "topology"
	clusterKey   = "cluster"
	jobKey       = "job"
	placementKey = "placement"
	settingsKey  = "config-keys"
	flagsKey     = "flags"
	seedKey      = "seed"
)

// reader builds a grid from a file's tree.
type reader struct {
	textfile.Report
	flags      []Flag
	splitsKeys bool
	grid       Grid
	lines      map[string]int // of the keys so far, by column
}

func newReader(path string, flags []Flag) *reader {
	return &reader{Report: textfile.Report{File: path}, flags: flags, grid: Grid{file: path, points: 1}, lines: map[string]int{}}
}

func (r *reader) readGrid(root *yamlfile.Node) {
	if root.Kind == yamlfile.Null {
		r.Errorf(0, "the file is empty, expected a workload and a topology or a network")
		return
	}
	r.eachEntry(root, "a sweep", r.addKey)
	switch {
	case r.Failed():
	case r.lines[workloadKey] == 0 && r.lines[jobKey] == 0:
		r.Errorf(0, "found no workload key, expected one that names a file or a list of files, or job with the keys of a job file")
	case r.lines[topologyKey] == 0 && r.lines[networkKey] == 0 && r.lines[clusterKey] == 0:
		r.Errorf(0, "found neither topology (the flags of weft topo) nor network (a file) nor cluster (the keys of a cluster file), expected one of them")
	case r.lines[topologyKey] != 0 && r.lines[networkKey] != 0:
		r.Errorf(r.lines[networkKey], "found both network and topology, expected one of them")
	case r.lines[topologyKey] != 0 && r.lines[clusterKey] != 0:
		r.Errorf(r.lines[clusterKey], "found both cluster and topology, expected one of them")
	default:
		r.warnOfSharedSeeds()
	}
}

// eachEntry calls add for each key of a mapping, and records its error.
func (r *reader) eachEntry(node *yamlfile.Node, what string, add func(yamlfile.Entry) error) {
	if node.Kind != yamlfile.Mapping {
		r.Errorf(node.Line, "found %s, expected %s: lines of the form key: value", node.Describe(), what)
	}
	for _, e := range node.Entries {
		if r.splitsKeys {
			e = splitKey(e)
		}
		if r.grid.points > maxPoints {
			return
		} else if err := add(e); err != nil {
			r.Errorf(e.Line, "%v", err)
		}
	}
}

func (r *reader) addKey(e yamlfile.Entry) error {
	keys := []string{workloadKey, networkKey, configKey, systemKey, groupsKey, topologyKey, clusterKey, jobKey, placementKey, settingsKey, flagsKey, seedKey}
	i, err := yamlfile.Key(e.Key, keys, "a key of a sweep")
	if err != nil {
		// Anchors need a place to stand, and a sweep has no key for that.
		if _, misspelt := yamlfile.Nearest(e.Key, keys); !misspelt && e.Value.OnlyDefines() {
			return nil
		}
		return err
	}
	name := keys[i]
	section := map[string]func(yamlfile.Entry) error{
		topologyKey: r.addTopologyFlag, clusterKey: clusterKeyAdder(r, ""), jobKey: jobKeyAdder(r, ""),
		settingsKey: r.addConfigKey, flagsKey: r.addFlag,
	}[name]
	switch {
	case name == seedKey:
		return r.addFlagAxis("", e)
	case name == placementKey:
		return r.addAxis(axis{kind: placementAxis, name: name, column: name}, e)
	case section == nil && e.Value.Kind == yamlfile.Mapping:
		return fmt.Errorf("%s: found keys with values, expected a file; settings go under %s, %s, %s or %s", name, jobKey, clusterKey, topologyKey, settingsKey)
	case section == nil:
		return r.addAxis(axis{kind: fileAxis, name: name, column: name}, e)
	case name == topologyKey && e.Value.Kind != yamlfile.Mapping:
		return fmt.Errorf("topology: found %s, expected the flags of weft topo, as in g: 64; a file goes under network", e.Value.Describe())
	case name == clusterKey && len(e.Value.Entries) == 0:
		return fmt.Errorf("cluster: found %s, expected the keys of a cluster file, as in servers: [8, 16]; a file goes under network", e.Value.Describe())
	case name == jobKey && len(e.Value.Entries) == 0:
		return fmt.Errorf("job: found %s, expected the keys of a job file, as in micro_batch: [1, 2]; a file goes under workload", e.Value.Describe())
	}
	if err = r.claim(name, e.Line); err == nil && e.Value.Kind != yamlfile.Null {
		r.eachEntry(e.Value, name, section)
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

func (r *reader) addTopologyFlag(e yamlfile.Entry) error {
	byShortName := topogen.Options{}
	if err := byShortName.Set(strings.ReplaceAll(strings.TrimLeft(e.Key, "-"), "-", "_"), ""); err != nil {
		return err
	}
	name := slices.Collect(maps.Keys(byShortName))[0]
	isSwitch := slices.ContainsFunc(topogen.Flags(), func(f topogen.Flag) bool { return f.Short == name && f.IsSwitch() })
	return r.addAxis(axis{kind: topologyAxis, name: name, column: topologyKey + "." + name, flag: Flag{Switch: isSwitch}}, e)
}

func (r *reader) addConfigKey(e yamlfile.Entry) error {
	name := strings.ToUpper(strings.ReplaceAll(e.Key, "-", "_"))
	if !regexp.MustCompile(`^[A-Z]\w*$`).MatchString(name) {
		return textfile.Unexpected(e.Key, "a key of the network config, such as CC_MODE")
	}
	// A config file only warns of an unknown key. Here it would make a night's points all alike.
	if err := fabricfile.CheckKey(name); err != nil {
		return err
	}
	return r.addAxis(axis{kind: configAxis, name: name, column: configKey + "." + name}, e)
}

func (r *reader) addFlag(e yamlfile.Entry) error { return r.addFlagAxis(flagsKey+".", e) }

func (r *reader) addFlagAxis(section string, e yamlfile.Entry) error {
	var names []string
	for _, flag := range r.flags {
		names = append(names, flag.Name)
	}
	i, err := yamlfile.Key(strings.TrimLeft(e.Key, "-"), names, "a flag of weft run that a sweep can set")
	if err != nil {
		return err
	}
	if names[i] == seedKey {
		section = ""
	}
	return r.addAxis(axis{kind: flagAxis, name: names[i], column: section + names[i], flag: r.flags[i]}, e)
}

func (r *reader) addAxis(a axis, e yamlfile.Entry) error {
	if err := r.claim(a.column, e.Line); err != nil {
		return err
	}
	items := e.Value.AsList()
	if len(items) == 0 && a.kind == jobAxis && job.CheckValue(jobPath(a), e.Value) == nil {
		items = []*yamlfile.Node{e.Value} // as in overlap: []
	} else if len(items) == 0 {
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

func (r *reader) readValue(a axis, node *yamlfile.Node) (v value, err error) {
	v.line = node.Line
	if v.words, err = readWords(node, a.flag.Repeated || a.kind == configAxis || a.kind == clusterAxis || a.kind == jobAxis); err != nil {
		return v, err
	}
	switch {
	case len(v.words) == 0 && (a.column == workloadKey || a.column == networkKey):
		return v, errors.New("found null, expected a file")
	case a.kind == jobAxis && node.Kind != yamlfile.Null:
		if len(v.words) == 0 {
			v.words = []string{emptyList}
		}
		return v, job.CheckValue(jobPath(a), node)
	case len(v.words) == 0:
		return v, nil
	case a.kind == placementAxis:
		v.words[0], err = jobset.ParsePlacement(v.words[0])
	case a.kind == clusterAxis:
		return v, cluster.CheckValue(clusterPath(a), node)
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
func readWords(node *yamlfile.Node, mayBeList bool) (words []string, err error) {
	items := []*yamlfile.Node{node}
	if node.Kind == yamlfile.Null && node.Text != "" {
		return nil, nil
	} else if mayBeList {
		items = node.AsList()
	}
	bytes := 0
	for _, item := range items {
		bytes += len(item.Text) + 1
		switch {
		case strings.TrimSpace(item.Text) == "":
			return nil, fmt.Errorf("found %s, expected a value", item.Describe())
		case bytes > maxValueBytes || strings.ContainsFunc(item.Text, unicode.IsControl):
			return nil, textfile.Unexpected(item.Text, "one line of less than %d bytes", maxValueBytes)
		}
		words = append(words, item.Text)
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
