package sim_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/netmodel"
)

// FuzzRun checks that small inputs, once accepted, run to their end with the
// same result whether or not they are replayed.
func FuzzRun(f *testing.F) {
	const (
		servers = "7 2 2 1 8 H100\n4 5 6\n0 4 900Gbps 25ns 0\n1 4 900Gbps 25ns 0\n2 5 900Gbps 25ns 0\n3 5 900Gbps 25ns 0\n" +
			"0 6 100Gbps 1us 0\n1 6 100Gbps 1us 0\n2 6 100Gbps 1us 0\n3 6 25Gbps 1us 0\n"
		direct = "3 3 0 0 3 A100\n\n0 1 100Gbps 0ns 0\n1 2 100Gbps 9ns 0\n2 0 100Gbps 1us 0\n"
		row    = "900 ALLREDUCE 90000 80 ALLTOALL_EP 4000 7 REDUCESCATTER 200000"
	)
	for switches := range uint8(8) {
		f.Add(servers, transformer("2 ep: 2", row, forward("BROADCAST", 9000), row), "CC_MODE 1", switches*37)
	}
	f.Add(servers, transformer("2 pp: 2 ga: 2 pp_comm: 0", row, row), "CC_MODE 3 PACKET_PAYLOAD_SIZE 1000", uint8(0))
	f.Add(servers, transformer("1 pp: 2 ga: 1 pp_comm: 9000", row), "CC_MODE 7 ERROR_RATE_PER_LINK 0.01 L2_BACK_TO_ZERO 1", uint8(1))
	f.Add(servers, "HYBRID_DLRM 0\n2\na -1 5 ALLTOALL 900 5 ALLTOALL 900 5 NONE 0 9\nb -1 5 NONE 0 5 NONE 0 5 ALLREDUCE 50000 9\n", "CC_MODE 10 HAS_WIN 0", uint8(2))
	// Rank 3 is wired to the other server, so its own server spans two sites.
	f.Add(strings.Replace(servers, "3 5 900Gbps", "3 0 900Gbps", 1), transformer("2 ep: 2", row), "CC_MODE 1", uint8(74))
	f.Add(direct, "MICRO\n1\na -1 0 NONE 0 0 NONE 0 0 ALLGATHER 100000 1\n", "CC_MODE 8 BUFFER_SIZE 1 L2_ACK_INTERVAL 20000", uint8(16))
	f.Fuzz(func(t *testing.T, topology, workload, config string, switches uint8) {
		s := newScenario(topology, workload)
		s.config, s.settings.StopAt = config, 50*engine.Millisecond
		s.settings.Algorithm = []string{"", "tree", "nvls", "nvls-tree"}[switches%4]
		s.settings.PXN, s.settings.PerPairWindow, s.settings.PipelineFormula = switches&4 != 0, switches&8 != 0, switches&16 != 0
		s.settings.SendLatency = engine.Time(switches>>5) * 300
		inputs, err := s.read()
		if err != nil || len(inputs.Topology.Nodes) > 64 {
			return
		}
		simulation, _, err := sim.New(inputs, s.settings)
		if err != nil || simulation.Outline().Estimate.PacketHops > 200_000 {
			return
		}
		replayed, err := simulation.Run(t.Context(), nil, nil)
		if err != nil && !errors.Is(err, collectives.ErrStopped) {
			if !hasFaults(inputs) {
				t.Fatal(err)
			}
			return
		}
		simulation, _ = s.with(func(s *sim.Settings) { s.Replay = false }).prepare(t)
		if simulated, _ := simulation.Run(t.Context(), nil, nil); !reflect.DeepEqual(replayed.Summary, simulated.Summary) {
			t.Fatalf("got %+v with replay and %+v without", replayed.Summary, simulated.Summary)
		}
	})
}

func hasFaults(in sim.Inputs) bool {
	network := in.Config.Network
	return network.Loss > 0 || len(network.Failures) > 0 || slices.ContainsFunc(in.Topology.Links, func(l netmodel.Link) bool { return l.Loss > 0 })
}
