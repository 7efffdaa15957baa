package netmodel_test

import (
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/netmodel"
)

// An ACK interval of 2 bytes brings the same ACKs as one of 1, but sends every
// packet the long way round, with the receiver keeping full state.
func TestShortCutsChangeNothing(t *testing.T) {
	// An NVSwitch ignores pauses, so the switch that it feeds has to drop.
	t.Run("drops", func(t *testing.T) {
		topology := gpus(4, 4)
		hub, tor := topology.add(netmodel.NVSwitch, 1), topology.add(netmodel.Switch, 1)
		for gpu := range 3 {
			topology.join(gpu, hub, nvlink())
		}
		topology.join(hub, tor, ethernet())
		topology.join(3, tor, cable{100 * gbps, 500 * ns})
		s := &scenario{topology: topology.Topology, config: netmodel.DefaultConfig()}
		s.config.BufferBytes = 1 << 20
		for from := range int32(3) {
			s.sends = append(s.sends, send{from: from, to: 3, bytes: 2_000_000})
		}
		s.config.Window = false
		got := s.run(t)
		s.config.AckAfterBytes = 2
		if want := s.run(t); !reflect.DeepEqual(got, want) || want.counters.Drops == 0 || want.counters.Retransmits == 0 {
			t.Errorf("with short cuts %+v\nwithout %+v", got.counters, want.counters)
		}
	})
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
	})
}
