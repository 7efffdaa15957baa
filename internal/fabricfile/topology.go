package fabricfile

import (
	"io"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// Limits of a topology.
const (
	MaxNodes = 1 << 20
	MaxLinks = 1 << 23
	MaxPorts = 1<<16 - 1 // per node

	// maxUnlinkedNodes keeps a header alone from costing the memory of a large fabric.
	maxUnlinkedNodes = 4096
)

// topologyReader holds what has been read so far. Its memory grows with the
// content of the file, never with the counts that the header claims.
type topologyReader struct {
	cursor

	short                                bool // the header has three values
	headerLine                           int
	nodes, gpus, nvSwitches, netSwitches int
	declaredLinks                        int

	topology netmodel.Topology
	switches map[int]netmodel.NodeKind

	pending       []token // fields of links that are not converted yet
	foundLinks    int     // faulty and surplus ones included
	surplusAt     int     // the line of the first field after the declared links
	surplusFields int
	warnedBare    bool    // of a delay without a unit
	ports         []int32 // by node, up to the highest id seen
	rates         memo[netmodel.Rate]
	delays        memo[engine.Time]
	losses        memo[float64]
}

// ReadTopology reads a topology file, called name in messages. The error lists
// every problem found, one to a line. If the file has fewer GPUs than a server
// holds, GPUsPerServer is their number.
func ReadTopology(name string, r io.Reader) (topology *netmodel.Topology, warnings []string, err error) {
	in := &topologyReader{
		cursor:   cursor{Reader: textfile.NewReader(name, r, textfile.Topology)},
		switches: map[int]netmodel.NodeKind{},
		rates:    memo[netmodel.Rate]{parse: ParseRate},
		delays:   memo[engine.Time]{parse: ParseDelay},
		losses:   memo[float64]{parse: ParseProbability},
	}
	if in.readHeader() {
		in.readSwitches()
		in.readLinks()
		in.checkUnlinked()
	}
	if in.Failed() {
		return nil, in.Warnings(), in.Err()
	}
	topology = new(in.topology) // a copy, so that the reader can be freed
	topology.Nodes = slices.Repeat([]netmodel.NodeKind{netmodel.GPU}, in.nodes)
	for id, kind := range in.switches {
		topology.Nodes[id] = kind
	}
	putHostsFirst(topology)
	return topology, in.Warnings(), nil
}

// whole converts t, or records a problem with the value called what.
func (r *topologyReader) whole(t token, what string, least, most int) (int, bool) {
	n, err := textfile.Whole(t.text, int64(least), int64(most))
	return int(n), r.check(t, what, err)
}

func (r *topologyReader) check(t token, what string, err error) bool {
	if err != nil {
		r.Errorf(t.line, "%s: %v", what, err)
	}
	return err == nil
}

// readHeader reports whether the counts are good enough to read on with.
func (r *topologyReader) readHeader() bool {
	const layout = "a header of six values: nodes, GPUs per server, NVSwitches, network switches, links, GPU type; " +
		"or a line of three: nodes, switches, links"
	header := r.peek(longHeaderValues)
	switch {
	case len(header) == 0:
		r.Errorf(0, "the file is empty, expected %s", layout)
		return false
	case !startsLikeNumber(header[0].text):
		r.Errorf(header[0].line, "%v", textfile.Unexpected(header[0].text, layout))
		return false
	case isShortHeader(header):
		r.skip(shortHeaderValues)
		r.headerLine = header[0].line
		return r.readShortHeader(header)
	case len(header) < longHeaderValues, header[5].line != header[0].line && textfile.IsNumber(header[5].text):
		r.Errorf(header[0].line, "found %s, expected %s", quoteFirstLine(header), layout)
		return false
	}

	r.skip(longHeaderValues)
	r.headerLine = header[0].line
	r.nodes, _ = r.whole(header[0], "node count", 1, MaxNodes)
	perServer, _ := r.whole(header[1], "GPUs per server", 1, MaxNodes)
	r.nvSwitches, _ = r.whole(header[2], "NVSwitch count", 0, MaxNodes)
	r.netSwitches, _ = r.whole(header[3], "network switch count", 0, MaxNodes)
	r.declaredLinks, _ = r.whole(header[4], "link count", 0, MaxLinks)
	if r.Failed() {
		return false
	}
	r.setGPUType(header[5])
	return r.setGPUs(perServer)
}

func (r *topologyReader) setGPUType(t token) {
	r.topology.GPUType = strings.ToUpper(t.text)
	if !slices.Contains([]string{"A100", "A800", "H100", "H800"}, r.topology.GPUType) {
		r.Warnf(t.line, "GPU type %s is none of A100, A800, H100 and H800, so it cannot use NVLS", textfile.Quote(t.text))
	}
}

func (r *topologyReader) setGPUs(perServer int) bool {
	r.gpus = r.nodes - r.nvSwitches - r.netSwitches
	if r.gpus < 1 {
		r.Errorf(r.headerLine, "found %d nodes of which %d are switches, expected at least one GPU", r.nodes, r.nodes-r.gpus)
		return false
	}
	r.topology.GPUsPerServer = min(perServer, r.gpus)
	if r.gpus%r.topology.GPUsPerServer != 0 {
		r.Errorf(r.headerLine, "found %d GPUs (%d nodes less %d switches), expected a multiple of the %d GPUs per server",
			r.gpus, r.nodes, r.nodes-r.gpus, perServer)
	}
	return true
}

func (r *topologyReader) readSwitches() {
	declared, line := r.nodes-r.gpus, r.headerLine
	found := 0
	for ; found < declared && r.more() && !r.atLink(); found++ {
		kind := netmodel.Switch
		if found < r.nvSwitches {
			kind = netmodel.NVSwitch
		}
		line = r.current.number
		r.addSwitch(r.take(), kind)
	}
	if len(r.rest) > 0 && line == r.current.number && !slices.ContainsFunc(r.rest, isBeyondIDs) {
		found += r.takeSurplusIDs()
	}
	if found != declared && r.short {
		r.Errorf(line, "found %d switch ids, expected the header's %d", found, declared)
	} else if found != declared {
		r.Errorf(line, "found %d switch ids, expected the header's %d (%d NVSwitches and %d network switches)",
			found, declared, r.nvSwitches, r.netSwitches)
	}
}

// takeSurplusIDs consumes the rest of the line of switch ids and returns how
// many further ids it held: none if it is a link that wraps before its rate.
func (r *topologyReader) takeSurplusIDs() int {
	count := len(r.rest)
	if count > rateColumn {
		r.rest = nil
		return count
	}
	for range count {
		r.pending = append(r.pending, r.take())
	}
	if r.more() && !r.atLink() {
		return 0
	}
	r.pending = r.pending[:0]
	return count
}

func (r *topologyReader) addSwitch(t token, kind netmodel.NodeKind) {
	id, ok := r.whole(t, "switch id", 0, r.nodes-1)
	_, repeated := r.switches[id]
	switch {
	case !ok:
	case id < r.gpus && !r.short:
		r.Errorf(t.line, "switch id: found %d, expected %d to %d, because the %d GPUs take the first ids", id, r.gpus, r.nodes-1, r.gpus)
	case repeated:
		r.Errorf(t.line, "switch id: found %d twice, expected each id once", id)
	default:
		r.switches[id] = kind
	}
}

// isBeyondIDs reports whether field could not be a node id in any topology.
func isBeyondIDs(field string) bool {
	_, err := textfile.Whole(field, 0, MaxNodes-1)
	return err != nil
}
