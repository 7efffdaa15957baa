package cluster

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
	"github.com/weftsim/weft/internal/yamlkeys"
	"github.com/weftsim/weft/netmodel"
)

// Limits on values.
const (
	minRate      netmodel.Rate = 1e6
	maxRate      netmodel.Rate = 1e15
	maxLinkDelay               = engine.Second
	maxRatio                   = 1024
)

func format() yamlkeys.Format {
	return yamlkeys.Format{Noun: "a cluster", Root: yamlkeys.RootOf[Keys](), Shorthand: gpuKey, Set: set, Advice: advice()}
}

// advice covers the names that Slurm and the launchers use.
func advice() map[string]string {
	const servers, gpus = "the key is servers", "the key gpu names their type, and servers times gpus_per_server is their number"
	return map[string]string{
		"nodes": servers, "num_nodes": servers, "nnodes": servers, "hosts": servers, "gpus": gpus, "num_gpus": gpus, "world_size": gpus,
		"gpus_per_node": "the key is gpus_per_server", "nics_per_node": "the key is nics_per_server",
	}
}

// decode checks each value by itself, and stores it.
func decode(name string, root *yamlfile.Node) (keys Keys, d *yamlkeys.Decoder) {
	d = format().Decode(name, root, &keys)
	if env, stated := d.Values[variablesKey]; stated {
		for _, variable := range env.Entries {
			d.Lines[variablesKey+"."+variableName(variable.Key)] = variable.Line
		}
	}
	return keys, d
}

// set stores a value in a field of the key's type.
func set(k yamlkeys.Key, field any, node *yamlfile.Node) (err error) {
	switch to := field.(type) {
	case *ratios:
		*to, err = parseRatios(node)
		return err
	case *map[string]string:
		*to, err = parseVariables(node)
		return err
	}
	text, err := yamlkeys.Scalar(node)
	if err != nil {
		return err
	}
	text = textfile.Retype(text)
	switch to := field.(type) {
	case *byteCount:
		low, high := k.Bounds()
		least, most := int64(low), int64(high)
		n, isSize := textfile.Size(text)
		if *to = byteCount(n); !isSize || n < least || n > most {
			err = textfile.Unexpected(text, "a size from %d to %d bytes, such as 4096, 4KiB or 80GiB%s", least, most, textfile.CommaHint(text))
		}
	case *netmodel.Rate:
		*to, err = parseRate(text)
	case *engine.Time:
		*to, err = parseDelay(text)
	case *presetName:
		var preset gpu.GPU
		preset, err = gpu.Find(text)
		*to = presetName(preset.Name)
	default:
		err = k.Set(field, text)
	}
	return err
}

func parseRate(text string) (netmodel.Rate, error) {
	rate, err := fabricfile.ParseRate(textfile.JoinUnit(text))
	if err == nil && rate < minRate || err != nil && textfile.IsNumber(text) {
		return 0, textfile.Unexpected(text, "a rate of at least 1Mbps with its unit, such as 400Gbps")
	}
	return rate, err
}

// parseDelay insists on a unit, as a topology file's bare number is in seconds.
func parseDelay(text string) (engine.Time, error) {
	delay, err := fabricfile.ParseDelay(textfile.JoinUnit(text))
	if delay > maxLinkDelay || textfile.IsNumber(text) && text != "0" {
		return 0, textfile.Unexpected(text, "a time of at most 1s with its unit, such as 500ns")
	}
	return delay, err
}

func parseRatios(node *yamlfile.Node) (r ratios, err error) {
	items := node.AsList()
	if len(items) < 1 || len(items) > 2 {
		return nil, fmt.Errorf("found a list of %d values, expected one for the leaves and at most one more for the pods", len(items))
	}
	for _, item := range items {
		down, up, isRatio := strings.Cut(textfile.Retype(item.Text), ":")
		if !isRatio {
			up = "1"
		}
		a, errDown := textfile.Real(strings.TrimSpace(down), 0, maxRatio)
		b, errUp := textfile.Real(strings.TrimSpace(up), 0, maxRatio)
		if inRange := a/b >= 1.0/maxRatio && a/b <= maxRatio; errors.Join(errDown, errUp) != nil || !inRange {
			return nil, fmt.Errorf("found %s, expected links down for each link up, from 1:%d to %[2]d:1, such as 2 or 3:2%s",
				item.Describe(), maxRatio, textfile.CommaHint(item.Text))
		}
		r = append(r, a/b)
	}
	return r, nil
}

var variableSyntax = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

func variableName(key string) string { return strings.ToUpper(strings.ReplaceAll(key, "-", "_")) }

func parseVariables(node *yamlfile.Node) (map[string]string, error) {
	if node.Kind == yamlfile.Scalar || node.Kind == yamlfile.List {
		return nil, fmt.Errorf("found %s, expected variables with their values, as in {NCCL_ALGO: Ring}", node.Describe())
	}
	variables := map[string]string{}
	for _, e := range node.Entries {
		name := variableName(e.Key)
		if !variableSyntax.MatchString(e.Key) {
			return nil, textfile.Unexpected(e.Key, "a variable such as NCCL_ALGO")
		} else if _, repeated := variables[name]; repeated {
			return nil, fmt.Errorf("found %s twice, expected it once", textfile.Quote(name))
		} else if e.Value.Kind != yamlfile.Scalar {
			return nil, fmt.Errorf("found %s for %s, expected one value", e.Value.Describe(), textfile.Quote(name))
		}
		variables[name] = e.Value.Text
	}
	return variables, nil
}
