package systemfile

import (
	"bytes"
	"io"
	"regexp"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
	"github.com/weftsim/weft/netmodel"
)

const npusKey = "npus_count"

// yamlKeys returns the keys of ASTRA-sim 2's network file, which have a list with
// a value for each dimension.
func yamlKeys(d *netmodel.AnalyticalDimension) []key {
	return []key{
		{"topology", true, shape(&d.Shape)},
		{npusKey, true, whole(&d.Size, 1, MaxRanks)},
		{"bandwidth", true, number(&d.LinkBandwidth, minBandwidth, maxBandwidth)},
		{"latency", true, number(&d.LinkLatency, 0, maxDelay)},
	}
}

var (
	comment = regexp.MustCompile(`#[^\r\n]*`)
	// Either of two keys will do, so that a file with one misspelt is still told
	// of it. A sweep has a topology too, but never a shape in it.
	yamlNetworkKey = regexp.MustCompile(`(?i)(^|[\s{,"'])(npus[_-]count["']?\s*:|topology["']?\s*:[-\s["']*(ring|switch|fullyconnected)([],\s"']|$))`)
)

// IsNetworkYAML reports whether a file that begins with these bytes is a network
// of ASTRA-sim 2, in YAML or the same in JSON.
func IsNetworkYAML(head []byte) bool {
	text, err := textfile.ReadAll("", bytes.NewReader(head))
	text = bytes.TrimSpace(comment.ReplaceAll(text, nil))
	isTopology := len(text) > 0 && '0' <= text[0] && text[0] <= '9'
	return err == nil && !isTopology && yamlNetworkKey.Match(text)
}

// ReadNetworkYAML reads ASTRA-sim 2's network file, called name in messages.
func ReadNetworkYAML(name string, r io.Reader) ([]netmodel.AnalyticalDimension, error) {
	root, err := yamlfile.Read(name, r)
	if err != nil {
		return nil, err
	}
	n := networkReader{Report: &textfile.Report{File: name}}
	keys := yamlKeys(&netmodel.AnalyticalDimension{})
	n.entries = index(n.Report, yamlEntries(n.Report, root, keys), keys)
	sizes := n.entries[npusKey]
	if count := len(sizes.values); !n.Failed() && (count < 1 || count > MaxDimensions) {
		n.Errorf(sizes.line, "%s: found %d values, expected from 1 to %d", npusKey, count, MaxDimensions)
	}
	if n.Failed() {
		return nil, n.Err()
	}
	dimensions := n.spread(len(sizes.values), yamlKeys)
	for i := range dimensions {
		giveOneLinkToEachMessage(&dimensions[i])
	}
	n.checkRanks(dimensions, sizes)
	return dimensions, n.Err()
}

func yamlEntries(report *textfile.Report, root *yamlfile.Node, keys []key) (entries []entry) {
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	fields := root.Fields(report, "ASTRA-sim 2's network", names...)
	for _, name := range names {
		field, found := fields[name]
		if !found {
			continue
		}
		e := entry{key: name, line: field.Line}
		for _, item := range field.Value.AsList() {
			if item.Kind != yamlfile.Scalar {
				report.Errorf(item.Line, "%s: found %s, expected a value for each dimension", name, item.Describe())
			}
			e.values = append(e.values, value{item.Text, item.Line})
		}
		entries = append(entries, e)
	}
	return entries
}

// giveOneLinkToEachMessage restates a dimension of ASTRA-sim 2 in the terms of
// 1.0, which spreads a message over all the links that it could take.
func giveOneLinkToEachMessage(d *netmodel.AnalyticalDimension) {
	switch d.Shape {
	case netmodel.RingShape:
		d.Links, d.LinkBandwidth = 2, d.LinkBandwidth/2
	case netmodel.MeshShape:
		d.Links = d.Size - 1
	default:
		d.Links = 1
	}
}
