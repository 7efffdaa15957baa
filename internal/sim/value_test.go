package sim_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/netmodel"
)

// The parts of a flow's time, in ns. A full packet takes 25 on an NVLink and 181
// on a network link; an ACK, or a packet of one byte, takes 0 and 1.
const (
	start       = 10 + 3000 // the memory bus and the send latency
	reduction   = 30
	nvlinkTrip  = 4 * 25         // through an NVSwitch and back
	networkTrip = 2 * (1000 + 1) // through one ToR and back, with the ACK
)

const (
	oneServer  = "--ro -g 8"
	twoServers = "--ro -g 16"
	twoOnAToR  = "-g 2 -gps 1 -nsps 0"
	twoInside  = "-g 2 -gps 2"
)

func single(topology string, tp int, collective string, bytes int64) scenario {
	return newScenario(topology, transformer(fmt.Sprint(tp), forward(collective, bytes)))
}

func withNVLS(s *sim.Settings) { s.NVLS = true }
func withPXN(s *sim.Settings)  { s.PXN = true }

func within(got, want engine.Time, share float64) bool {
	return math.Abs(float64(got-want)) <= share*float64(want)
}

// Most of these are cases that SimAI cannot finish.
func TestTimeOfOneCollective(t *testing.T) {
	t.Parallel()
	const longLink = "3 1 0 1 2 H100\n2\n0 2 400Gbps 500ns 0\n1 2 400Gbps 10ms 0\n"
	for name, c := range map[string]struct {
		scenario
		flows int64
		time  engine.Time
	}{
		"4 bytes":          {single(oneServer, 8, "ALLREDUCE", 4), 14 * 64, 14 * (start + nvlinkTrip)},
		"1 byte to all":    {single(oneServer, 8, "ALLTOALL", 1), 56, start + nvlinkTrip},
		"no bytes":         {single(oneServer, 8, "ALLREDUCE", 0), 0, 0},
		"a group of one":   {single(oneServer, 1, "ALLREDUCE", 1<<20), 0, 0},
		"one full packet":  {single(twoOnAToR, 2, "ALLGATHER", 2*9000), 2, start + 2*181 + networkTrip},
		"nearly full":      {single(twoOnAToR, 2, "ALLGATHER", 2*8948), 2, start + 2*180 + networkTrip},
		"full and 1 byte":  {single(twoOnAToR, 2, "ALLGATHER", 2*9001), 2, start + 2*181 + 1 + networkTrip},
		"ten full packets": {single(twoInside, 2, "ALLGATHER", 4*90_000), 4, start + (2*10+1)*25 + nvlinkTrip},
		// The root is done when the last of its ten packets, of 21 ns each, has left.
		"small packets": {single(twoOnAToR, 2, "BROADCAST", 10_000).configured("PACKET_PAYLOAD_SIZE 1000"), 1, start + 10*21},
		// A packet of 65,000 bytes takes 180 ns.
		"1.3 GB": {single(twoInside, 2, "REDUCESCATTER", 13e8).configured("PACKET_PAYLOAD_SIZE 65000"), 4, start + 10_001*180 + nvlinkTrip},
		"13 GB":  {single(twoInside, 2, "REDUCESCATTER", 13e9).configured("PACKET_PAYLOAD_SIZE 65000"), 4, start + 100_001*180 + nvlinkTrip},
		// The longest way has 15 steps, two of them relayed, and its first hop is free.
		"reduce-scatter with PXN": {single(twoServers, 16, "REDUCESCATTER", 4).with(withPXN), 15 * 18 * 8,
			15*(start+nvlinkTrip) + 2*(start+2+networkTrip) + 16*reduction},
		"all-gather with PXN": {single(twoServers, 16, "ALLGATHER", 4).with(withPXN), 15 * 18 * 8, 15*(start+nvlinkTrip) + 2*(start+2+networkTrip)},
		// The second channel's packet follows the first's.
		"no NVSwitch":  {single(twoInside+" -nsps 0", 2, "ALLGATHER", 4*9000), 4, start + 3*181 + networkTrip},
		"a 10 ms link": {single(longLink, 2, "ALLGATHER", 2*9000), 2, start + 2*181 + 2*(500+10*engine.Millisecond+1)},
	} {
		s := c.finish(t).Summary
		if got := s.Layers[0].Fwd.Comm; got != c.time || s.Flows != c.flows || s.Rank0Finish != c.time+3 {
			t.Errorf("%s: got %d flows in %d ns and a step of %d, want %d in %d", name, s.Flows, got, s.Rank0Finish, c.flows, c.time)
		}
	}
}

// 113,172 and 18,806 ns are SimAI's times for the ring and for NVLS alone.
func TestNVLSAcrossServersFallsBackToARing(t *testing.T) {
	o := single(twoServers, 16, "ALLREDUCE", 1<<20).with(withNVLS).finish(t)
	if fwd := o.Summary.Layers[0].Fwd; fwd.Algorithm != "ring" || !within(fwd.Comm, 113_172, 0.005) || !strings.Contains(o.warnings, "spans servers") {
		t.Errorf("got %+v and the warnings %q", fwd, o.warnings)
	}
}

func TestNVLSAfterAnAllGather(t *testing.T) {
	o := newScenario(oneServer, transformer("8", forward("ALLGATHER", 64), forward("ALLREDUCE", 1<<20))).with(withNVLS).finish(t)
	if fwd := o.Summary.Layers[1].Fwd; fwd.Algorithm != "nvls" || !within(fwd.Comm, 18_806, 0.005) {
		t.Errorf("got %+v", fwd)
	}
}

// Four chunks go up one after another, and the last comes down after them.
func TestNVLSOfMoreThan8GiB(t *testing.T) {
	t.Parallel()
	const chunkPackets = 33_100
	s := single(twoInside, 2, "ALLREDUCE", 4*chunkPackets*65_000).configured("PACKET_PAYLOAD_SIZE 65000")
	got := s.with(func(s *sim.Settings) { s.Algorithm = "nvls" }).finish(t).Summary
	if want := engine.Time(5 * (start + chunkPackets*180)); !within(got.Finish, want, 0.001) || got.Bytes != 16*chunkPackets*65_000 {
		t.Errorf("got %d bytes in %d ns, want %d ns", got.Bytes, got.Finish, want)
	}
}

func TestFourNVSwitchesAreAsFastAsOneOfTheirTotalRate(t *testing.T) {
	t.Parallel()
	one := single(oneServer, 8, "ALLREDUCE", 256<<20).finish(t).Summary.Finish
	four := single(oneServer+" -nsps 4 -nvbw 720Gbps", 8, "ALLREDUCE", 256<<20).finish(t).Summary.Finish
	const ideal = 14 * (start + (256<<20)/8/360) // 360 bytes a nanosecond
	if !within(four, one, 0.1) || !within(one, ideal, 0.01) {
		t.Errorf("one takes %d ns and four take %d, want about %d", one, four, ideal)
	}
}

func TestLossDelaysAndLosesNothing(t *testing.T) {
	s := single(twoOnAToR, 2, "ALLREDUCE", 64<<20)
	clean, lossy := s.finish(t).Summary, s.configured("ERROR_RATE_PER_LINK 0.001").finish(t).Summary
	expected := 0.001 * float64(lossy.PacketHops)
	if math.Abs(float64(lossy.Drops)-expected) > 4*math.Sqrt(expected) {
		t.Errorf("%d of %d packet-hops were lost", lossy.Drops, lossy.PacketHops)
	}
	if lossy.Bytes != 128<<20 || lossy.Retransmits == 0 || lossy.Finish <= clean.Finish || clean.Drops+clean.Retransmits > 0 {
		t.Errorf("got %+v with loss and %+v without", lossy, clean)
	}
}

func TestARateOutsideTheECNMapsIsScaledFromTheNearest(t *testing.T) {
	s := single("-g 8 -gps 1 -nsps 0 -npa 4 -psn 1 -apbw 30Gbps", 8, "ALLTOALL", 4<<20)
	scaled, stated := s.finish(t), s.configured("KMIN_MAP 1 30Gbps 120 KMAX_MAP 1 30Gbps 480 PMAX_MAP 1 30Gbps 0.2").finish(t)
	scaled.wantSame(t, stated, "without thresholds")
	if scaled.Summary.ECNMarks == 0 || !strings.Contains(scaled.warnings, "30") || stated.warnings != "" {
		t.Errorf("got %d marks, and the warnings %q and %q", scaled.Summary.ECNMarks, scaled.warnings, stated.warnings)
	}
}

func TestAFailureThatCutsTheFabricNamesTheRanks(t *testing.T) {
	// Nodes 8 and 9 are the ToRs of six ranks and of two, and 10 is the spine.
	o := single("-g 8 -gps 1 -nsps 0 -npa 6 -psn 1", 8, "ALLREDUCE", 1<<20).with(func(s *sim.Settings) {
		s.Failures = []report.LinkFault{{Failure: netmodel.Failure{A: 9, B: 10, At: 20 * engine.Microsecond}}}
	}).attempt(t)
	if text := fmt.Sprint(o.err); o.Summary.Complete || !strings.Contains(text, "at 20000 ns") || !strings.HasSuffix(text, ": 6-7") {
		t.Errorf("got %v", o.err)
	}
}

func TestPipelineTime(t *testing.T) {
	const row, microBatch = "100000 NONE 0 150000 NONE 0 50000 NONE 0", 300_003
	pipeline := func(stages, batches int, messageBytes int64, rate string) scenario {
		return newScenario(fmt.Sprintf("-g %d -gps 1 -nsps 0 -bw %s", stages, rate),
			transformer(fmt.Sprintf("1 pp: %d ga: %d pp_comm: %d", stages, batches, messageBytes), slices.Repeat([]string{row}, batches)...))
	}
	for _, c := range []struct{ stages, batches int }{{2, 1}, {2, 5}, {4, 2}, {4, 4}, {8, 16}} {
		s := pipeline(c.stages, c.batches, 0, "400Gbps").finish(t).Summary
		if s.Finish != engine.Time(c.batches+c.stages-1)*microBatch || s.Bubble != engine.Time(c.stages-1)*microBatch || s.Exposed+engine.Time(s.Flows) != 0 {
			t.Errorf("%+v: got %d ns with a bubble of %d and %d exposed", c, s.Finish, s.Bubble, s.Exposed)
		}
	}
	// One micro-batch meets six messages. At 100 Gbit/s a packet takes 724 ns and an ACK 4.
	for rate, message := range map[string]engine.Time{"400Gbps": start + 2*181 + networkTrip, "100Gbps": start + 2*724 + 2*1004} {
		if s := pipeline(4, 1, 9000, rate).finish(t).Summary; s.Finish != 4*microBatch+6*message || s.ExposedBy.PP != message || s.Flows != 6 {
			t.Errorf("%s: got %d flows and %d ns with %d exposed, want messages of %d ns", rate, s.Flows, s.Finish, s.ExposedBy.PP, message)
		}
	}
	if fast, slow := pipeline(4, 8, 1<<20, "400Gbps").finish(t), pipeline(4, 8, 1<<20, "100Gbps").finish(t); slow.Summary.Finish <= fast.Summary.Finish {
		t.Errorf("slow links take %d ns and fast ones %d", slow.Summary.Finish, fast.Summary.Finish)
	}
}

// SimAI drops, widens or misreads each of these.
func TestFlowsAndLengthOfAStep(t *testing.T) {
	t.Parallel()
	const tiny = start + nvlinkTrip
	const recompute = "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 1 ep: 2 checkpoints: 2 0 2 checkpoint_initiates: 2 1 3\n4\n"
	for name, c := range map[string]struct {
		topology, workload string
		flows              int64
		finish             engine.Time
	}{
		"EP at tp 1":    {oneServer, transformer("1 ep: 4", forward("ALLTOALL_EP", 4)), 2 * 12, tiny + 3},
		"DP_EP at tp 1": {oneServer, transformer("1 ep: 4", "0 NONE 0 0 NONE 0 0 ALLTOALL_DP_EP 2"), 4 * 2, 2 + tiny},
		// The second stage begins 1 ns late, and the first waits 3 ns for it.
		"DP within a stage": {oneServer, transformer("1 pp: 2", "0 NONE 0 0 NONE 0 0 ALLTOALL 4"), 2 * 12, 5 + tiny},
		"a broadcast":       {twoInside, transformer("2", forward("BROADCAST", 2)), 2, tiny + 3},
		"MICRO":             {twoInside, "MICRO\n2\n" + strings.Repeat("op -1 0 NONE 0 0 NONE 0 0 ALLTOALL 2 0\n", 2), 4, 2 * tiny},
		"64-bit times":      {twoInside, transformer("2", "16777217 NONE 0 4294967297 NONE 0 0 NONE 0"), 0, 16_777_217 + 4_294_967_297 + 3},
		// Rows 0 and 2 run twice, with 4,096 bytes, of which a half takes 5 ns on a link.
		"every checkpoint": {twoInside, recompute + strings.Repeat("r -1 0 ALLTOALL_EP 2 0 NONE 0 0 NONE 0 0\n", 4), 6 * 2, 6*(tiny+2*5) + 4*3 + 2*2},
	} {
		if s := newScenario(c.topology, c.workload).finish(t).Summary; s.Flows != c.flows || s.Finish != c.finish {
			t.Errorf("%s: got %d flows and %d ns, want %d and %d", name, s.Flows, s.Finish, c.flows, c.finish)
		}
	}
}

func TestRingsFollowUnevenGroups(t *testing.T) {
	// The groups have 6, 2+4, 4+2 and 6 ranks in a server, and so 6, 3, 3 and 6 channels.
	s := single("--ro -g 24", 6, "ALLGATHER", 36_000).finish(t).Summary
	if s.Flows != 5*6*(6+3+3+6) || s.Bytes != 4*5*36_000 {
		t.Errorf("got %d flows of %d bytes", s.Flows, s.Bytes)
	}
}

func TestCollectivesOnOnePairOfRanksKeepTheirOwnData(t *testing.T) {
	s := newScenario(twoInside, transformer("1 ep: 2", "0 NONE 0 0 ALLTOALL_EP 2 0 NONE 0", "0 NONE 0 0 NONE 0 0 ALLTOALL 18000000")).finish(t).Summary
	// The small one waits behind at most a few packets of the large one.
	if small, large := s.Layers[0].IG.Comm, s.Layers[1].WG.Comm; !within(small, start+nvlinkTrip, 0.05) || !within(large, start+1001*25+nvlinkTrip, 0.001) {
		t.Errorf("they take %d and %d ns", small, large)
	}
}

func TestTheSlowestRankAndEveryWaitAreReported(t *testing.T) {
	const quiet, gradient = "0 NONE 0 0 NONE 0 0 NONE 0", "1000 NONE 0 0 NONE 0 0 ALLTOALL 2"
	s := newScenario("-g 4 -gps 4", transformer("2", quiet, gradient)).with(func(s *sim.Settings) { s.SlowRanks = map[int]float64{3: 2.5} }).finish(t).Summary
	// Rank 1 waits for the data of rank 3, which is done once it has sent.
	const issued, tiny = 1000 + 3, start + nvlinkTrip
	if s.SlowestRank != 1 || s.Finish != 1500+issued+tiny || s.Rank0Finish != issued+tiny || s.Layers[1].WG.Exposed != tiny-3 {
		t.Errorf("got %+v", s)
	}
}
