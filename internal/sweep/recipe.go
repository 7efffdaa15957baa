package sweep

import (
	"slices"
	"strings"

	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/topogen"
)

// recipe is all that a point's result depends on.
type recipe struct {
	inputs   map[string]input // by the name of run's flag
	flags    []string
	settings sim.Settings // without the files
}

// recipeOf gives the same recipe for any order of the file's keys.
func (p *preparer) recipeOf(values []value) (r recipe, err error) {
	r = recipe{inputs: map[string]input{}, settings: p.options.Settings}
	topology, generated := topogen.Options{}, true
	clusterValues := map[string][]string{}
	var configFile string
	var configLines []string
	for i, a := range p.grid.axes {
		switch v := values[i]; {
		case len(v.words) == 0, a.kind == jobAxis, a.kind == placementAxis:
		case a.kind == topologyAxis:
			topology[a.name] = v.String()
		case a.kind == clusterAxis:
			clusterValues[clusterPath(a)] = v.words
		case a.kind == configAxis:
			configLines = append(configLines, a.name+" "+v.String()+"\n")
		case a.kind == flagAxis:
			for _, word := range v.words {
				r.flags = append(r.flags, "--"+a.name+"="+word)
			}
			err = a.apply(&r.settings, v)
		case a.name == configKey:
			configFile = p.pathOf(v)
		default:
			r.inputs[a.name], err = storeInput(&p.store, a.name, p.pathOf(v))
			generated = generated && a.name != networkKey
		}
		if err != nil {
			return r, err
		}
	}
	if r.inputs[workloadKey], err = p.storeWork(r.inputs[workloadKey], values); err != nil {
		return r, err
	}
	flagName := func(flag string) string { return strings.Split(flag, "=")[0] }
	slices.SortStableFunc(r.flags, func(a, b string) int { return strings.Compare(flagName(a), flagName(b)) })
	if slices.Sort(configLines); configFile != "" || len(configLines) > 0 {
		r.inputs[configKey], err = p.store.addConfig(configFile, strings.Join(configLines, ""), &r.settings)
	}
	if err == nil && slices.ContainsFunc(p.grid.axes, func(a axis) bool { return a.kind == clusterAxis }) {
		r.inputs[networkKey], err = storeCluster(&p.store, r.inputs[networkKey].origin, clusterValues)
	} else if generated && err == nil {
		r.inputs[networkKey], err = p.generate(topology, values)
	}
	return r, err
}

// generate places the generator's problems on the lines of the flags they name.
func (p *preparer) generate(options topogen.Options, values []value) (input, error) {
	in, warnings, err := p.store.addTopology(options)
	if p.warn(warnings...); err == nil {
		return in, nil
	}
	problems := textfile.Report{File: p.grid.file}
	for _, cause := range strings.Split(err.Error(), "\n") {
		line := 0
		for i, a := range p.grid.axes {
			if a.kind == topologyAxis && (line == 0 || strings.HasPrefix(cause, "-"+a.name+":")) {
				line = values[i].line
			}
		}
		problems.Errorf(line, "topology: %s", cause)
	}
	return in, problems.Err()
}
