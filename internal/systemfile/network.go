package systemfile

import (
	"bytes"
	"io"

	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// Limits on an analytical network.
const (
	MaxDimensions = 32
	MaxRanks      = 1 << 20
	maxLinks      = 1 << 30
	maxScale      = 1e6
)

// The keys that the reader treats apart.
const (
	nameKey  = "topology-name"
	countKey = "dimensions-count"
	unitsKey = "units-count"
	linksKey = "links-count"
)

// dimensionKeys returns the keys that have a list with a value for each dimension.
func dimensionKeys(d *netmodel.AnalyticalDimension) []key {
	return []key{
		{"topologies-per-dim", true, shape(&d.Shape)},
		{unitsKey, true, whole(&d.Size, 1, MaxRanks)},
		{linksKey, true, whole(&d.Links, 0, maxLinks)},
		{"link-latency", true, number(&d.LinkLatency, 0, maxDelay)},
		{"link-bandwidth", true, number(&d.LinkBandwidth, minBandwidth, maxBandwidth)},
		{"nic-latency", false, number(&d.NICLatency, 0, maxDelay)},
		{"router-latency", false, number(&d.RouterLatency, 0, maxDelay)},
		{"hbm-latency", false, number(&d.MemoryLatency, 0, maxDelay)},
		{"hbm-bandwidth", false, number(&d.MemoryBandwidth, 0, maxBandwidth)},
		{"hbm-scale", false, number(&d.MemoryScale, 0, maxScale)},
		// It only prices the network.
		{"dimension-type", false, named(new(bool), []word[bool]{{name: "T"}, {name: "N"}, {name: "P"}, {name: "PP"}})},
	}
}

func shape(field *netmodel.Shape) func(entry) error {
	return named(field, []word[netmodel.Shape]{
		{"Ring", netmodel.RingShape}, {"FullyConnected", netmodel.MeshShape}, {"Switch", netmodel.SwitchShape},
	})
}

type networkReader struct {
	*textfile.Report
	entries map[string]entry
}

// ReadNetwork reads the JSON file of an analytical network, called name in messages.
func ReadNetwork(name string, r io.Reader) ([]netmodel.AnalyticalDimension, []string, error) {
	text, err := textfile.ReadAll(name, r)
	if err != nil {
		return nil, nil, err
	}
	lines := textfile.NewReader(name, bytes.NewReader(text), textfile.Analytical)
	n := networkReader{Report: &lines.Report}
	entries := readJSON(lines)
	if !n.Failed() {
		n.entries = index(n.Report, entries, append([]key{{name: nameKey}, {name: countKey}}, dimensionKeys(&netmodel.AnalyticalDimension{})...))
	}
	var dimensions []netmodel.AnalyticalDimension
	if !n.Failed() {
		dimensions = n.dimensions()
	}
	if !n.Failed() {
		n.check(dimensions)
	}
	if !n.Failed() {
		n.warnOfIdleKeys(dimensions)
	}
	return dimensions, n.Warnings(), n.Err()
}

func (n *networkReader) dimensions() []netmodel.AnalyticalDimension {
	units := n.entries[unitsKey]
	count := len(units.values)
	if e, found := n.entries[nameKey]; found {
		e.apply(n.Report, named(new(bool), []word[bool]{{name: "Hierarchical"}}))
	}
	if e, found := n.entries[countKey]; found {
		e.apply(n.Report, whole(&count, 1, MaxDimensions))
	} else if count < 1 || count > MaxDimensions {
		n.Errorf(units.line, "%s: found %d values, expected from 1 to %d", unitsKey, count, MaxDimensions)
	}
	if n.Failed() {
		return nil
	}
	return n.spread(count, dimensionKeys)
}

// spread gives each of count dimensions its value of every key.
func (n *networkReader) spread(count int, keysOf func(*netmodel.AnalyticalDimension) []key) []netmodel.AnalyticalDimension {
	dimensions := make([]netmodel.AnalyticalDimension, count)
	for i := range dimensions {
		for _, k := range keysOf(&dimensions[i]) {
			switch e, found := n.entries[k.name]; {
			case found && len(e.values) == count:
				entry{key: e.key, line: e.values[i].line, values: e.values[i : i+1]}.apply(n.Report, k.set)
			case found && i == 0 && len(e.values) > count:
				n.Errorf(e.line, "%s: found %d values, expected %d, one for each dimension (a fraction needs a decimal point, not a comma)", e.key, len(e.values), count)
			case found && i == 0:
				n.Errorf(e.line, "%s: found %d values, expected %d, one for each dimension", e.key, len(e.values), count)
			}
		}
	}
	return dimensions
}

func (n *networkReader) check(dimensions []netmodel.AnalyticalDimension) {
	for i := range dimensions {
		d := &dimensions[i]
		if d.MemoryScale > 0 && d.MemoryBandwidth == 0 {
			n.Errorf(n.entries["hbm-scale"].line, "hbm-scale: dimension %d has a scale, and so needs an hbm-bandwidth above 0", i)
		} else if err := d.Check(); err != nil {
			n.Errorf(n.entries[linksKey].values[i].line, "%s: dimension %d: %v", linksKey, i, err)
		}
	}
	n.checkRanks(dimensions, n.entries[unitsKey])
}

func (n *networkReader) checkRanks(dimensions []netmodel.AnalyticalDimension, sizes entry) {
	ranks := 1.0
	for _, d := range dimensions {
		ranks *= float64(d.Size)
	}
	if ranks > MaxRanks {
		n.Errorf(sizes.line, "%s: the dimensions hold %.10g ranks, over the limit of %d", sizes.key, ranks, MaxRanks)
	}
}
