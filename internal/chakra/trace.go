// Package chakra reads the execution traces of MLCommons Chakra, and compiles them into
// a job whose ranks run graphs.
//
// Read checks all that shows in one file. Compile joins the ranks: it finds their groups,
// and matches their collectives and messages.
package chakra

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/weftsim/weft/internal/textfile"
)

// Limits on a trace. Those of a file bound what reading it takes, and so the time until a refusal.
const (
	maxRanks        = 1 << 17
	maxNodes        = 1 << 26
	maxDependencies = 1 << 30
	maxTraceBytes   = 256 << 30

	MaxFileBytes        = 1 << 30 // after gunzip
	maxFileNodes        = 1 << 22
	maxFileDependencies = 1 << 25
	maxMessageBytes     = 16 << 20

	maxBytes        = 1 << 50 // of a collective or a message
	maxMicroseconds = 1 << 40 // of a node
	maxNameBytes    = 200     // beyond which a name is cut
)

// Trace is the content of the files of some ranks. Nothing changes it.
type Trace struct {
	Files
	graphs []graph // by file
	census Census
}

// graph is one rank's file.
type graph struct {
	File
	nodes  []node  // by ascending id
	order  []int32 // in which they could run one at a time, the lowest ready one first
	groups Groups  // that its metadata defines
}

type node struct {
	id           uint64
	name         string
	microseconds uint64
	after        []int32 // indices of the nodes that it depends on
	kind         nodeType
	onCPU        bool
	// For the roofline.
	operations, tensorBytes float64

	*communication // of a send, a receive or a collective
}

// communication holds absent in the numbers that a node does not state.
type communication struct {
	operation    commType
	bytes        int64
	from, to     int64
	tag          uint64
	group        string
	excludedDims uint64 // a bit for each dimension
}

const absent = -1

type nodeType uint8

// The values of Chakra's NodeType.
const (
	invalidNode nodeType = iota
	metadataNode
	loadNode
	storeNode
	computeNode
	sendNode
	receiveNode
	collectiveNode
)

type commType int64

// The values of Chakra's CollectiveCommType.
const (
	allReduce commType = iota
	reduce
	allGather
	gather
	scatter
	broadcast
	allToAll
	reduceScatter
	reduceScatterBlock
	barrier
)

// isStated reports whether a collective says what it does. A barrier needs no size.
func (c *communication) isStated() bool {
	return c.operation == barrier || c.operation != absent && c.bytes != absent
}

// String names a node in a message, as in `node 7 ("aten::mm")`.
func (n *node) String() string {
	if n.name == "" {
		return "node " + strconv.FormatUint(n.id, 10)
	}
	return fmt.Sprintf("node %d (%s)", n.id, textfile.Quote(n.name))
}

// problem returns a flaw of a node, for the user.
func (g *graph) problem(n *node, format string, args ...any) error {
	return &textfile.Problem{File: g.Path, Cause: n.String() + ": " + fmt.Sprintf(format, args...)}
}

// locate leaves the folder out, as results must not depend on it.
func (g *graph) locate(n *node) string { return n.String() + " of " + filepath.Base(g.Path) }

// tally counts the cases of a flaw, which gets one warning for the whole trace.
type tally struct {
	count int
	first string
}

func (t *tally) add(g *graph, n *node) {
	if t.count++; t.count == 1 {
		t.first = g.problem(n, "").Error()
	}
}

func (t *tally) warning(flaw, remedy string) []string {
	if t.count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s%s (%d in the trace); %s", t.first, flaw, t.count, remedy)}
}

// Census counts what the files of a trace hold, together.
type Census struct {
	Nodes, Compute, Collectives, Sends, Receives int
	Dependencies                                 int
	Microseconds                                 float64 // as recorded

	// Of the collectives: those with a type and a size, those that name a group, and
	// those that leave a dimension out.
	Stated, InGroups, InDimensions int
	StatedBytes                    float64
}

// Census returns the counts.
func (t *Trace) Census() Census { return t.census }

func (c *Census) add(n *node, dependencies int) {
	c.Nodes, c.Dependencies, c.Microseconds = c.Nodes+1, c.Dependencies+dependencies, c.Microseconds+float64(n.microseconds)
	switch n.kind {
	case computeNode:
		c.Compute++
	case sendNode:
		c.Sends++
	case receiveNode:
		c.Receives++
	case collectiveNode:
		if c.Collectives++; n.isStated() {
			c.Stated, c.StatedBytes = c.Stated+1, c.StatedBytes+float64(max(n.bytes, 0))
		}
		if !isWorld(n.group) {
			c.InGroups++
		} else if n.excludedDims != 0 {
			c.InDimensions++
		}
	}
}
