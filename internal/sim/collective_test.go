package sim

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/topogen"
	"github.com/weftsim/weft/internal/workload"
)

func collectiveTestOn(t *testing.T, topo string, op collectives.Op, ranks int) *CollectiveTest {
	t.Helper()
	topology, err := topogen.Topology(topo)
	if err != nil {
		t.Fatal(err)
	}
	return &CollectiveTest{Op: op, Ranks: ranks, inputs: Inputs{Topology: topology, Config: fabricfile.DefaultConfig()}, settings: DefaultSettings()}
}

func timeCollective(t *testing.T, test *CollectiveTest, bytes int64) Timing {
	t.Helper()
	collective, _, err := test.Prepare(bytes)
	if err != nil {
		t.Fatal(err)
	}
	timing, err := collective.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return timing
}

// Bus bandwidth is defined so that it nears the rate of a link.
func TestBusBandwidthNearsTheLineRate(t *testing.T) {
	const lineGBps = 10
	for op, factor := range map[collectives.Op]float64{
		collectives.AllReduce: 1.5, collectives.AllGather: 0.75, collectives.ReduceScatter: 0.75, collectives.AllToAll: 0.75,
		collectives.Transfer: 1,
	} {
		got := timeCollective(t, collectiveTestOn(t, "-g 8 -psn 1 -nvbw 80Gbps", op, 4), 32<<20)
		if got.BusGBps > lineGBps || got.BusGBps < 0.95*lineGBps || math.Abs(got.BusGBps/got.AlgGBps-factor) > 1e-9 {
			t.Errorf("%s: got %+v, want a bus bandwidth just under %d GB/s that is %g times the other", op, got, lineGBps, factor)
		}
	}
}

func TestCollectiveOnAnyNumberOfRanks(t *testing.T) {
	for op := collectives.AllReduce; op <= collectives.Transfer; op++ {
		for ranks := 1; ranks <= 12; ranks++ {
			test := collectiveTestOn(t, "--ro -g 12 -gps 4 -psn 2", op, ranks)
			replayed := timeCollective(t, test, 64<<10)
			test.settings.Replay = false
			if got := timeCollective(t, test, 64<<10); got != replayed || (got.Time == 0) != (ranks == 1) {
				t.Errorf("%s on %d ranks: got %+v, and %+v with replay", op, ranks, got, replayed)
			}
		}
	}
}

func TestSendRecvGoesAtThePaceOfThePairsThatLeaveAServer(t *testing.T) {
	const nicGBps = 10
	got := timeCollective(t, collectiveTestOn(t, "--ro -g 12 -gps 4 -psn 2 -bw 80Gbps", collectives.Transfer, 12), 32<<20+1)
	if got.BusGBps > nicGBps || got.BusGBps < 0.95*nicGBps || got.Bytes != 32<<20+1 || got.Algorithm != "send" {
		t.Errorf("got %+v, want the whole buffer at just under %d GB/s", got, nicGBps)
	}
}

func TestCollectiveTakesAsLongAsInAWorkload(t *testing.T) {
	const bytes = 1 << 20
	test := collectiveTestOn(t, "-g 8 -psn 1", collectives.AllReduce, 8)
	inputs := test.inputs
	var err error
	text := fmt.Sprintf("HYBRID_TRANSFORMER model_parallel_NPU_group: 8\n1\nlayer -1 0 ALLREDUCE %d 0 NONE 0 0 NONE 0 0", bytes)
	if inputs.Workload, _, err = workload.Read("workload", strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	simulation, _, err := New(inputs, test.settings)
	if err != nil {
		t.Fatal(err)
	}
	result, err := simulation.Run(t.Context(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	loop := result.Summary.Step - result.Summary.Layers[0].Fwd.Comm // rank 0 need not be the slowest
	if got, want := timeCollective(t, test, bytes).Time, result.Summary.Finish-loop; got != want {
		t.Errorf("got %d ns, want %d", got, want)
	}
}
