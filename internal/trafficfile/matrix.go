// Package trafficfile reads htsim's traffic matrices, the files named *.cm.
package trafficfile

import (
	"fmt"

	"github.com/weftsim/weft/collectives"
)

// Limits on a matrix. Together they keep its bytes countable.
const (
	maxFlows     = 8_000_000 // and as many triggers
	maxFlowBytes = 1 << 40
	maxNodes     = 1 << 24
	maxStartUs   = 1e12 // which a float64 still holds to the nanosecond
)

// Matrix is the content of a file. Nothing changes it once it is read.
type Matrix struct {
	File      string
	Nodes     int
	NodesLine int
	Traffic   collectives.Traffic
	Sources   []Source // by flow
}

// Source says how the file knows a flow.
type Source struct {
	ID   int64 // 0 for none
	Line int
}

// Job returns what the ranks do, one on each node.
func (m *Matrix) Job() collectives.Job {
	return collectives.Job{Ranks: m.Nodes, Scripts: make([][]collectives.Step, 1), Traffic: &m.Traffic}
}

// FlowName describes a flow as its line begins: "3->9 id 2".
func (m *Matrix) FlowName(flow int32) string {
	f := &m.Traffic.Flows[flow]
	if id := m.Sources[flow].ID; id != 0 {
		return fmt.Sprintf("%d->%d id %d", f.From, f.To, id)
	}
	return fmt.Sprintf("%d->%d", f.From, f.To)
}

// Locate names a flow in a message: "traffic.cm:5: flow 3->9 id 2".
func (m *Matrix) Locate(flow int32) string {
	return fmt.Sprintf("%s:%d: flow %s", m.File, m.Sources[flow].Line, m.FlowName(flow))
}
