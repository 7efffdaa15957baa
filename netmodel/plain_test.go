package netmodel_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/netmodel"
)

// An ACK interval of 2 bytes brings the same ACKs as one of 1, but sends every
// packet the long way round, with the receiver keeping full state.
func TestShortCutsChangeNothing(t *testing.T) {
	var drops, marks int64
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		s.config.Congestion.Mode, s.config.Loss, s.config.Failures, s.config.RewindToChunk = 1, 0, nil, false
		if oneOf(t, "one way into the network", true, false) { // as the short cut needs
			seen := map[int]bool{}
			s.topology.Links = slices.DeleteFunc(s.topology.Links, func(link netmodel.Link) bool {
				uplink := s.topology.Nodes[link.A] == netmodel.GPU && s.topology.Nodes[link.B] == netmodel.Switch
				again := uplink && seen[link.A]
				seen[link.A] = seen[link.A] || uplink
				return again
			})
		}
		s.config.AckAfterBytes = 2
		want := s.run(t)
		s.config.AckAfterBytes = 1
		checkSame(t, "short cuts", s.run(t), want)
		drops, marks = drops+want.counters.Drops, marks+want.counters.ECNMarks
	})
	if !t.Failed() && min(drops, marks) == 0 {
		t.Errorf("the cases had %d drops and %d marks, and need some of each", drops, marks)
	}
}
