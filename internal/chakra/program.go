package chakra

import (
	"fmt"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/workload"
)

// Program is a trace compiled for one network. The index of a node in the job's graphs
// follows its id. Nothing changes a Program.
type Program struct {
	Job        collectives.Job
	CallLabels []workload.Label // parallel to Job.Calls; they have only a group

	trace   *Trace
	origins []origin // by call
}

// origin is the node by which a call is known.
type origin struct {
	rank, node int32
	sender     int32 // of a transfer, or else absent
}

// Name returns a node's name as recorded, which may hold any text, or else its id.
func (p *Program) Name(rank, index int) string {
	n := &p.trace.graphs[rank].nodes[index]
	if n.name == "" {
		return n.String()
	}
	return n.name
}

// ID returns a node's id in its file.
func (p *Program) ID(rank, index int) uint64 { return p.trace.graphs[rank].nodes[index].id }

// Label describes a node within its rank, as in `node 7 ("aten::mm")`.
func (p *Program) Label(rank, index int) string { return p.trace.graphs[rank].nodes[index].String() }

// NodeName describes a node, as in `node 7 ("aten::mm") of step.0.et`.
func (p *Program) NodeName(rank, index int32) string {
	g := &p.trace.graphs[rank]
	return g.locate(&g.nodes[index])
}

// CallName describes a call by the node of its lowest rank.
func (p *Program) CallName(call int32) string {
	o := p.origins[call]
	return fmt.Sprintf("the %s at %s", p.Job.Calls[call].Op, p.NodeName(o.rank, o.node))
}

// Receives reports whether a call is a transfer that a rank does not send.
func (p *Program) Receives(rank int, call int32) bool {
	sender := p.origins[call].sender
	return sender != absent && int(sender) != rank
}

// Nodes returns their number in all ranks' graphs.
func (p *Program) Nodes() (count int) {
	for _, nodes := range p.Job.Graphs.Nodes {
		count += len(nodes)
	}
	return count
}
