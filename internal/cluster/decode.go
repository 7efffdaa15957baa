package cluster

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
	"github.com/weftsim/weft/netmodel"
)

// Limits on values.
const (
	minRate      netmodel.Rate = 1e6
	maxRate      netmodel.Rate = 1e15
	maxLinkDelay               = engine.Second
	maxRatio                   = 1024
)

// key is a field of Keys or of one of its sections.
type key struct {
	reflect.StructField
	path string // such as network.tiers
}

func (k key) name() string    { return k.path[strings.LastIndex(k.path, ".")+1:] }
func (k key) isSection() bool { return k.Type.Kind() == reflect.Struct }
func (k key) words() []string { return strings.Fields(k.Tag.Get("words")) }

func (k key) bounds() (least, most float64) {
	_, _ = fmt.Sscan(k.Tag.Get("range"), &least, &most) // a key without the tag has no use for them
	return least, most
}

// rootKey stands for the file as a whole.
func rootKey() key { return key{StructField: reflect.StructField{Type: reflect.TypeFor[Keys]()}} }

// parts returns the keys of a section, in the order of its fields.
func (k key) parts() (keys []key) {
	for i := 0; k.isSection() && i < k.Type.NumField(); i++ {
		field := k.Type.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key{field, strings.TrimPrefix(k.path+"."+name, ".")})
	}
	return keys
}

// leaves returns the keys that hold values, at any depth.
func (k key) leaves() (keys []key) {
	if !k.isSection() {
		return []key{k}
	}
	for _, part := range k.parts() {
		keys = append(keys, part.leaves()...)
	}
	return keys
}

func namesOf(keys []key) (names []string) {
	for _, k := range keys {
		names = append(names, k.name())
	}
	return names
}

// decoder checks each value by itself, and stores it.
type decoder struct {
	textfile.Report
	lines map[string]int
	words map[string][]string // the values as typed, by path
}

func newDecoder(name string) *decoder {
	return &decoder{textfile.Report{File: name}, map[string]int{}, map[string][]string{}}
}

func (d *decoder) keys(root *yamlfile.Node) (keys Keys) {
	d.section(rootKey(), root, reflect.ValueOf(&keys).Elem())
	return keys
}

func (d *decoder) section(section key, node *yamlfile.Node, to reflect.Value) {
	parts, what := section.parts(), "a cluster"
	if section.path != "" {
		what = "a cluster's " + section.path
	}
	if node.Kind == yamlfile.Scalar && section.path == gpuKey {
		node = mappingOf(parts[0].name(), node)
	}
	fields := d.withoutStrays(node, parts).Fields(&d.Report, what, namesOf(parts)...)
	for i, k := range parts {
		switch e, stated := fields[k.name()]; {
		case !stated, e.Value.Kind == yamlfile.Null && (e.Value.Text != "" || k.isSection()):
		case k.isSection():
			d.lines[k.path] = e.Line
			d.section(k, e.Value, to.Field(i))
		default:
			d.lines[k.path] = e.Line
			if err := k.set(to.Field(i).Addr().Interface(), e.Value); err != nil {
				d.Errorf(e.Line, "%s: %v", k.path, err)
			}
			for _, variable := range e.Value.Entries {
				d.lines[k.path+"."+variableName(variable.Key)] = variable.Line
			}
			for _, item := range e.Value.AsList() {
				if item.Kind == yamlfile.Scalar {
					d.words[k.path] = append(d.words[k.path], item.Text)
				}
			}
		}
	}
}

func mappingOf(name string, value *yamlfile.Node) *yamlfile.Node {
	return &yamlfile.Node{Kind: yamlfile.Mapping, Line: value.Line, Entries: []yamlfile.Entry{{Key: name, Line: value.Line, Value: value}}}
}

// withoutStrays says where the keys of other sections belong. It also drops $schema,
// by which an editor finds the schema of a file in JSON.
func (d *decoder) withoutStrays(node *yamlfile.Node, own []key) *yamlfile.Node {
	all, kept := rootKey().leaves(), *node
	kept.Entries = slices.DeleteFunc(slices.Clone(node.Entries), func(e yamlfile.Entry) bool {
		if _, err := yamlfile.Key(e.Key, namesOf(own), ""); err == nil {
			return false
		}
		i, err := yamlfile.Key(e.Key[strings.LastIndex(e.Key, ".")+1:], namesOf(all), "")
		if err != nil {
			return e.Key == "$schema"
		}
		place := "at the top of the file, not indented"
		if section, _, nested := strings.Cut(all[i].path, "."); nested {
			place = fmt.Sprintf("under %s, as in %[1]s: {%s: ...}", section, all[i].name())
		}
		d.Errorf(e.Line, "found %s here, expected it %s", textfile.Quote(e.Key), place)
		return true
	})
	return &kept
}

// set stores a value in a field of the key's type.
func (k key) set(field any, node *yamlfile.Node) (err error) {
	switch to := field.(type) {
	case *ratios:
		*to, err = parseRatios(node)
		return err
	case *map[string]string:
		*to, err = parseVariables(node)
		return err
	}
	if node.Kind != yamlfile.Scalar {
		hint := map[yamlfile.Kind]string{yamlfile.List: "; weft sweep takes lists"}[node.Kind]
		return fmt.Errorf("found %s, expected one value%s", node.Describe(), hint)
	}
	return k.setScalar(field, strings.TrimSpace(node.Text))
}

func (k key) setScalar(field any, text string) (err error) {
	low, high := k.bounds()
	least, most := int64(low), int64(high)
	switch to := field.(type) {
	case *int:
		var n int64
		n, err = textfile.Whole(text, least, most)
		*to = int(n)
	case *float64:
		*to, err = textfile.Real(text, low, high)
	case *byteCount:
		n, isSize := textfile.Size(text)
		if *to = byteCount(n); !isSize || n < least || n > most {
			err = textfile.Unexpected(text, "a size from %d to %d bytes, such as 4096, 4KiB or 80GiB%s", least, most, textfile.CommaHint(text))
		}
	case *bool:
		var i int
		i, err = textfile.Keyword(text, []string{"false", "true", "no", "yes", "off", "on", "0", "1"}, "a switch")
		*to = i%2 == 1
	case *netmodel.Rate:
		*to, err = parseRate(text)
	case *engine.Time:
		*to, err = parseDelay(text)
	case *presetName:
		var preset gpu.GPU
		preset, err = gpu.Find(text)
		*to = presetName(preset.Name)
	case *string:
		*to, err = k.word(text)
	}
	return err
}

// word returns the key's own spelling of a word, or any text if it lists none.
func (k key) word(text string) (string, error) {
	words := k.words()
	if len(words) == 0 {
		return text, nil
	}
	i, err := yamlfile.Key(text, words, "one of "+strings.Join(words, ", "))
	if err != nil {
		if _, isNear := yamlfile.Nearest(text, words); !isNear {
			err = textfile.Unexpected(text, "one of %s", strings.Join(words, ", "))
		}
		return "", err
	}
	return words[i], nil
}

var spaceBeforeUnit = regexp.MustCompile(`([\d.])\s+(\pL)`)

func parseRate(text string) (netmodel.Rate, error) {
	rate, err := fabricfile.ParseRate(spaceBeforeUnit.ReplaceAllString(text, "$1$2"))
	if err == nil && rate < minRate || err != nil && textfile.IsNumber(text) {
		return 0, textfile.Unexpected(text, "a rate of at least 1Mbps with its unit, such as 400Gbps")
	}
	return rate, err
}

// parseDelay insists on a unit, as a topology file's bare number is in seconds.
func parseDelay(text string) (engine.Time, error) {
	delay, err := fabricfile.ParseDelay(spaceBeforeUnit.ReplaceAllString(text, "$1$2"))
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
		down, up, isRatio := strings.Cut(item.Text, ":")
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
