package fabricfile

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

const (
	linkFields = 5
	rateColumn = 2
	maxPending = 4 * linkFields

	// maxSurplusFields ends the count of what follows the declared links, which may be endless.
	maxSurplusFields = 100_000 * linkFields
)

// readLinks reads the rest of the file.
//
// The format lets a link wrap anywhere, so a missing value would shift every
// later one. Fields therefore wait in pending until a line ends on a whole
// number of links. If instead the next line plainly starts a link, the waiting
// fields are a short or long line, and reading resumes in step.
func (r *topologyReader) readLinks() {
	for r.surplusFields < maxSurplusFields && r.more() {
		if len(r.pending) > 0 && r.atLink() {
			r.rejectPending()
		}
		if r.foundLinks >= r.declaredLinks {
			r.skipSurplus(r.take())
			continue
		}
		if len(r.pending) == 0 && r.rejectLooseUnit() {
			continue
		}
		r.pending = append(r.pending, r.take())
		if len(r.pending) == maxPending || len(r.rest) == 0 && len(r.pending)%linkFields == 0 {
			r.convertPending()
		}
	}
	if len(r.pending) > 0 {
		r.rejectPending()
	}

	switch {
	case r.foundLinks < r.declaredLinks:
		r.Errorf(r.headerLine, "found %d links, expected the %d that the header declares", r.foundLinks, r.declaredLinks)
	case r.surplusFields >= maxSurplusFields:
		r.Warnf(r.surplusAt, "the file goes on at length after the %d links that the header declares; all from here on is ignored", r.declaredLinks)
	case r.foundLinks > r.declaredLinks:
		r.Warnf(r.surplusAt, "found %d links, but the header declares %d; those from here on are ignored", r.foundLinks, r.declaredLinks)
	case r.surplusAt > 0:
		r.Warnf(r.surplusAt, "the text after the last of the %d links is ignored", r.declaredLinks)
	}
}

// rejectLooseUnit consumes a line with a value such as "400 Gbps", which would
// put every later field in the wrong column.
func (r *topologyReader) rejectLooseUnit() bool {
	if len(r.rest) <= linkFields {
		return false
	}
	for i := rateColumn + 1; i < linkFields; i++ {
		_, isRateUnit := rateMultiplier(r.rest[i])
		if _, isDelayUnit := delayUnits[strings.ToLower(r.rest[i])]; isRateUnit || isDelayUnit {
			r.Errorf(r.current.number, "%v", textfile.Unexpected(r.rest[i-1]+" "+r.rest[i], "no space between a number and its unit"))
			r.rest = nil
			r.foundLinks++
			return true
		}
	}
	return false
}

// atLink reports whether a line starts here that can only be a link.
func (r *topologyReader) atLink() bool {
	return len(r.rest) == len(r.current.fields) && len(r.rest) > rateColumn && r.isRate(r.rest[rateColumn])
}

// isRate reports whether field is a rate and no other value of a valid file.
func (r *topologyReader) isRate(field string) bool {
	if id, err := strconv.Atoi(field); err == nil && id < MaxNodes || !startsLikeNumber(field) {
		return false
	}
	rate, err := r.rates.get(field)
	return err == nil && rate >= MaxNodes
}

func (r *topologyReader) rejectPending() {
	first := r.pending[0]
	if r.foundLinks+len(r.pending)/linkFields >= r.declaredLinks && r.pending[len(r.pending)-1].line > first.line {
		r.convertPending() // a wrapped file with text after its last link
		return
	}
	r.Errorf(first.line, "found %s, expected a link of five values: node, node, rate, delay, loss, as in \"0 8 400Gbps 500ns 0\"",
		quoteFirstLine(r.pending))
	r.foundLinks += (len(r.pending) + rateColumn) / linkFields
	r.pending = r.pending[:0]
}

func (r *topologyReader) convertPending() {
	for fields := range slices.Chunk(r.pending, linkFields) {
		if r.foundLinks < r.declaredLinks {
			r.addLink(fields)
			continue
		}
		for _, t := range fields {
			r.skipSurplus(t)
		}
	}
	r.pending = r.pending[:0]
}

// skipSurplus counts the links after the declared ones by their rates.
func (r *topologyReader) skipSurplus(t token) {
	if r.surplusFields++; r.surplusAt == 0 {
		r.surplusAt = t.line
	}
	if r.isRate(t.text) {
		r.foundLinks++
	}
}

func (r *topologyReader) addLink(fields []token) {
	r.foundLinks++
	a, okA := r.linkEnd(fields[0])
	b, okB := r.linkEnd(fields[1])
	if okA && okB && a == b {
		r.Errorf(fields[0].line, "found a link from node %d to itself, expected two different nodes", a)
	}
	rate, err := r.rates.get(fields[2].text)
	r.check(fields[2], "link rate", err)
	delay, err := r.delays.get(fields[3].text)
	r.check(fields[3], "link delay", err)
	loss, err := r.losses.get(fields[4].text)
	r.check(fields[4], "link loss", err)

	if delay >= engine.Second && !r.warnedBare && textfile.IsNumber(fields[3].text) {
		r.Warnf(fields[3].line, "link delay %s has no unit, so it is in seconds", fields[3].text)
		r.warnedBare = true
	}
	r.topology.Links = append(r.topology.Links, netmodel.Link{A: a, B: b, Rate: rate, Delay: delay, Loss: loss})
}

// linkEnd converts a node id and counts a port on that node.
func (r *topologyReader) linkEnd(t token) (node int, ok bool) {
	if node, ok = r.whole(t, "node id", 0, r.nodes-1); !ok {
		return 0, false
	}
	if node >= len(r.ports) {
		r.ports = append(r.ports, make([]int32, node+1-len(r.ports))...)
	}
	if r.ports[node]++; r.ports[node] == MaxPorts+1 {
		r.Errorf(t.line, "node %d has more than the limit of %d links", node, MaxPorts)
	}
	return node, true
}

func (r *topologyReader) checkUnlinked() {
	unlinked := r.nodes
	for _, count := range r.ports {
		unlinked -= min(int(count), 1)
	}
	if unlinked > maxUnlinkedNodes && !r.Failed() {
		r.Errorf(r.headerLine, "found that %d of the %d nodes have no link, expected at most %d such nodes", unlinked, r.nodes, maxUnlinkedNodes)
	}
}

// memo remembers conversions, since a fabric has a handful of distinct rates
// and delays and converting one costs more than the rest of its line.
type memo[T any] struct {
	parse func(string) (T, error)
	known map[string]T
}

func (m *memo[T]) get(field string) (T, error) {
	const maxKnown = 4096
	if value, ok := m.known[field]; ok {
		return value, nil
	}
	value, err := m.parse(field)
	if m.known == nil {
		m.known = map[string]T{}
	}
	if err == nil && len(m.known) < maxKnown {
		m.known[field] = value
	}
	return value, err
}
