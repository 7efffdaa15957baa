package sim

import (
	"testing"

	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/netmodel"
)

func TestATracesNodesAreNotNamedAsSwitches(t *testing.T) {
	in := Inputs{Topology: &netmodel.Topology{
		Nodes: []netmodel.NodeKind{netmodel.GPU, netmodel.Switch, netmodel.Switch}, GPUsPerServer: 1, Links: []netmodel.Link{{A: 0, B: 1}, {A: 1, B: 2}},
	}}
	const message = "the run stalled; switch 1 is paused\n  rank 0 waits in node 2 (\"link 1-2\") of t.0.et for GPU 1"
	if got, want := nodeLegend(message, in.census()), " (node 1 is "+census.Name(census.Leaf, 0)+")"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
