package sim_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/netmodel"
)

// drawServers returns the keys of a cluster of up to 24 GPUs, without its network.
func drawServers(t *rapid.T) (keys string, gpus, perServer int) {
	perServer, servers := pick(t, "GPUs per server", 4, 2, 1, 8), pick(t, "servers", 2, 3, 1, 4, 5, 6)
	servers = max(min(servers, 24/perServer), 2/perServer)
	return fmt.Sprintf("gpu: %s\nservers: %d\ngpus_per_server: %d\nnvlink_domain: %d\nnics_per_server: %d\n",
		pick(t, "GPU", "H100", "A100-80GB", "B200"), servers, perServer, perServer*pick(t, "servers in a domain", 1, 1, 2),
		pick(t, "NICs", perServer, perServer, max(perServer/2, 1), 2*perServer)), servers * perServer, perServer
}

func drawEnv(t *rapid.T) string {
	return fmt.Sprintf("nccl: {env: {%s}}\n", pick(t, "variables", "", "NCCL_ALGO: 'NVLS,NVLSTree,PAT'", "", "NCCL_ALGO: Tree", "NCCL_PROTO: Simple",
		"NCCL_PXN_DISABLE: 1", "NCCL_IB_QPS_PER_CONNECTION: 2", "NCCL_MAX_NCHANNELS: 3"))
}

// randomNCCLRun has little bandwidth between its leaves, so that small collectives contend.
func randomNCCLRun(t *rapid.T) randomRun {
	var r randomRun
	var keys string
	keys, r.gpus, r.perServer = drawServers(t)
	network := pick(t, "fabric", "servers_per_leaf: 1, rails: false, oversubscription: 2", "servers_per_leaf: 2", "tiers: 1", "tiers: 3, servers_per_leaf: 1") + ", " +
		pick(t, "protocols", "kind: roce", "kind: infiniband", "kind: roce", "kind: efa", "transport: uet", "kind: roce, congestion: hpcc",
			"kind: efa, congestion: dctcp", "kind: roce, congestion: timely, routing: reps")
	r.scenario = newScenario(fmt.Sprintf("%snic: %s\nnetwork: {%s}\n%s", keys, pick(t, "NIC", "25Gbps", "400Gbps"), network, drawEnv(t)), "")
	r.settings.SlowRanks = rapid.MapOfN(rapid.IntRange(0, r.gpus-1), rapid.SampledFrom([]float64{1.01, 3}), 0, 2).Draw(t, "slow ranks")
	r.settings.Jitter = drawJitter(t)
	r.settings.Passes, r.settings.Fidelity = pick(t, "passes", 2, 1), pick(t, "fidelity", "", "", report.FlowFidelity)
	r.addWorkload(t)
	r.config += pick(t, "marks", "KMIN_MAP 1 25Gbps 1\nKMAX_MAP 1 25Gbps 20\nPMAX_MAP 1 25Gbps 1\nRP_TIMER 30\nRATE_HAI 5Gb/s\n", "") +
		pick(t, "loss", "", "", "ERROR_RATE_PER_LINK 0.002\n")
	if r.addFailure(t); sometimes(t, "stops") {
		r.settings.StopAt = engine.Time(rapid.IntRange(1, 400).Draw(t, "stop")) * engine.Microsecond
	}
	return r
}

func TestNCCLGivesTheReferenceFilesOnAnyNumberOfWorkers(t *testing.T) {
	seen := coverage{}
	seeded.Check(t, 150, func(t *rapid.T) {
		r := randomNCCLRun(t)
		r.settings.Workers = pick(t, "workers", 1, 2, 8)
		got := r.attempt(t)
		r.settings.Workers, r.settings.Reference = 1, true
		got.wantSame(t, r.attempt(t), "short cuts")

		s := got.Summary
		if cut := r.settings.Failures != nil && strings.Contains(fmt.Sprint(got.err), "has no route"); got.err != nil && !cut && !errors.Is(got.err, collectives.ErrStopped) {
			t.Fatal(got.err)
		}
		for _, layer := range s.Layers {
			for _, name := range []string{layer.Fwd.Algorithm, layer.IG.Algorithm, layer.WG.Algorithm} {
				algorithm, protocol, _ := strings.Cut(name, "/")
				seen[algorithm]++
				seen[protocol]++
			}
		}
		for what, happened := range map[string]bool{
			"a replay": got.Execution.Replay.Collectives > 0, "marks": s.ECNMarks > 0, "retransmissions": s.Retransmits > 0,
			"a failure": r.settings.Failures != nil && s.Complete, "pipeline traffic": r.pipelineBytes > 0,
		} {
			seen.note(what, happened)
		}
	})
	seen.want(t, "ring", "tree", "nvls", "nvls-tree", "pat", "direct", "LL", "LL128", "Simple", "a replay", "marks", "retransmissions", "a failure", "pipeline traffic")
}

// timeCollective returns the microseconds of one operation on all of a cluster.
func timeCollective(t rapid.TB, keys string, op collectives.Op, bytes int64, fidelity string) (sim.Timing, float64) {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "weft-test")
	must(err)
	defer os.RemoveAll(dir)
	settings := sim.DefaultSettings()
	settings.NetworkFile, settings.Fidelity = filepath.Join(dir, "cluster.yaml"), fidelity
	must(os.WriteFile(settings.NetworkFile, []byte(keys), 0o666))
	test, _, err := sim.NewCollectiveTest(settings, op, 0)
	must(err)
	collective, _, err := test.Prepare(bytes)
	must(err)
	timing, err := collective.Run(context.Background())
	must(err)
	return timing, float64(timing.Time) / 1000
}

func closedForm(t rapid.TB, keys string, op collectives.Op, bytes int64) collectives.Tuning {
	c, _, err := cluster.Read("cluster", strings.NewReader(keys))
	if err != nil {
		t.Fatal(err)
	}
	tuning, err := collectives.Tune(cluster.ForNCCL(c, &netmodel.Config{PayloadBytes: 4096}), op, c.Shape.GPUs, bytes)
	if err != nil {
		t.Fatal(err)
	}
	return tuning
}

func TestFlowsPacketsAndTheClosedFormAgreeOnAnIdleCluster(t *testing.T) {
	seeded.Check(t, 150, func(t *rapid.T) {
		keys, gpus, _ := drawServers(t)
		keys += fmt.Sprintf("network: {kind: %s}\n%s", pick(t, "kind", "infiniband", "roce, routing: adaptive", "efa"), drawEnv(t))
		op, bytes := collectives.Op(rapid.IntRange(0, int(collectives.Transfer)).Draw(t, "op")), int64(1024)<<pick(t, "size", 0, 3, 6, 9, 11, 13, 14)
		timing, flows := timeCollective(t, keys, op, bytes, report.FlowFidelity)
		if _, packets := timeCollective(t, keys, op, bytes, ""); math.Abs(packets/flows-1) > 0.05 {
			t.Fatalf("%s takes %.2f µs as packets and %.2f as flows", timing.Algorithm, packets, flows)
		}
		// The closed form takes the mean domain, and paths that stay on their rails.
		c, _, _ := cluster.Read("cluster", strings.NewReader(keys))
		if want := closedForm(t, keys, op, timing.Bytes); gpus%c.Shape.Domain == 0 && !strings.Contains(keys, "PXN") && math.Abs(flows/want.IdleMicroseconds-1) > 0.03 {
			t.Fatalf("flows take %.2f µs, and the closed form is %+v", flows, want)
		}
	})
}

func TestASlowSharedNICLeavesNVLinkItsRate(t *testing.T) {
	const keys, bytes = "gpu: B200\nservers: 1\n", 64 << 20
	want := closedForm(t, keys, collectives.AllGather, bytes).IdleMicroseconds
	for _, fidelity := range []string{"", report.FlowFidelity} {
		if _, got := timeCollective(t, keys+"nics_per_server: 1\nnic: 25Gbps", collectives.AllGather, bytes, fidelity); math.Abs(got/want-1) > 0.01 {
			t.Errorf("fidelity %q: got %.1f µs, want %.1f", fidelity, got, want)
		}
	}
}

// sliceBySlice is a ring of Simple as NCCL runs it, for one channel: the time until each rank
// has so many slices. A rank forwards slice i - 2 as slice i, once its hop has passed. A
// connection sends one slice at a time, and runs at most eight ahead of its receiver.
func sliceBySlice(count int, starts, sliceTimes []float64, hop float64) float64 {
	const inFlight, slots = 2, 8
	ranks := len(starts)
	var sent [][]float64 // by slice and sender
	for i := range count {
		ends := make([]float64, ranks)
		for rank, begin := range starts {
			if i > 0 {
				begin = max(begin, sent[i-1][rank])
			}
			if i >= inFlight {
				begin = max(begin, sent[i-inFlight][(rank+ranks-1)%ranks]+hop)
			}
			if i >= slots {
				begin = max(begin, sent[i-slots+inFlight][(rank+1)%ranks])
			}
			ends[rank] = begin + sliceTimes[rank]
		}
		sent = append(sent, ends)
	}
	return slices.Max(sent[count-1]) + hop
}

// The merged flows must behave as the slices that they stand for. Here two of the ring's
// links cross a spine at a quarter of the rate.
func TestASlowLinkAndAStragglerHoldUpARingAsTheyWouldItsSlices(t *testing.T) {
	const ranks, channels, launch, hop, rate = 8, 4, 5020.0, 29100.0, 50 * 0.957
	for _, c := range []struct {
		bytes           int64
		slowSpines      int
		lateNanoseconds float64
	}{{1 << 30, 0, 0}, {1 << 30, 1, 0}, {64 << 20, 1, 0}, {16 << 20, 1, 0}, {8 << 20, 0, 0}, {64 << 20, 0, 900_000}, {16 << 20, 1, 900_000}} {
		s := newScenario(fmt.Sprintf("gpu: H100\nservers: %d\ngpus_per_server: 1\nnetwork: {servers_per_leaf: 4, oversubscription: 4, slow_spines: %d}\n"+
			"nccl: {env: {NCCL_ALGO: Ring, NCCL_PROTO: Simple}}", ranks, c.slowSpines), transformer(fmt.Sprint(ranks), fmt.Sprintf("1 ALLREDUCE %d 0 NONE 0 0 NONE 0", c.bytes)))
		s.settings.Fidelity, s.settings.SlowRanks = report.FlowFidelity, map[int]float64{5: max(1, c.lateNanoseconds)}
		loops := math.Ceil(float64(c.bytes) / (ranks * channels * (2 << 20)))
		starts, times := slices.Repeat([]float64{launch}, ranks), slices.Repeat([]float64{float64(c.bytes) / ranks / loops / 2 / rate}, ranks)
		if starts[5] += c.lateNanoseconds; c.slowSpines > 0 {
			times[3], times[7] = 4*times[3], 4*times[7]
		}
		want, o := sliceBySlice(int(loops)*2*2*(ranks-1), starts, times, hop), s.finish(t)
		// While the ring waits for a straggler, slices would fill the slots behind a slow link.
		headStart := min(c.lateNanoseconds, 8*(times[3]-times[0]))
		if got := float64(o.Summary.Finish); got < 0.97*want || got > 1.03*want+headStart || o.Summary.Rank0Finish < o.Summary.Finish {
			t.Errorf("%+v: rank 0 ends at %d ns and the last at %.0f, and the slices take %.0f", c, o.Summary.Rank0Finish, got, want)
		}
	}
}

func TestConnectionsThatShareALinkCollideInEveryRepeat(t *testing.T) {
	const bytes, repeats = 256 << 20, 3
	// Each server's two NICs have one connection each, and its leaf has two uplinks.
	run := func(routing, fidelity string, hashSeed uint32) (times []float64) {
		s := newScenario("gpu: H100\nservers: 2\ngpus_per_server: 2\nnic: 100Gbps\nnccl: {env: {NCCL_ALGO: Ring, NCCL_MAX_NCHANNELS: 2}}\n"+
			"network: {rails: false, servers_per_leaf: 1, routing: "+routing+"}", transformer("4", slices.Repeat([]string{forward("ALLREDUCE", bytes)}, repeats)...))
		s.settings.Fidelity, s.settings.HashSeed = fidelity, hashSeed
		for _, layer := range s.finish(t).Summary.Layers {
			times = append(times, float64(layer.Fwd.Comm))
		}
		return times
	}
	idle, outcomes := run("adaptive", report.FlowFidelity, 0)[0], map[float64]uint32{}
	for seed := range uint32(12) {
		times := run("ecmp", report.FlowFidelity, seed)
		sharers := math.Round(times[0] / idle)
		if outcomes[sharers] = seed; slices.Min(times) != slices.Max(times) || math.Abs(times[0]/idle/sharers-1) > 0.02 {
			t.Errorf("hash seed %d: the repeats take %v ns, and %.0f without a collision", seed, times, idle)
		}
	}
	if len(outcomes) != 2 {
		t.Fatalf("the ring was slowed by the factors %v, want 1 and 2", outcomes)
	}
	if testing.Short() { // the packets are most of the time
		return
	}
	for routing, factor := range map[string]float64{"ecmp": 2, "adaptive": 1} {
		for repeat, got := range run(routing, "", outcomes[2]) {
			if math.Abs(got/idle/factor-1) > 0.03 {
				t.Errorf("as packets under %s, repeat %d takes %.0f ns, want %.0f times %.0f", routing, repeat, got, factor, idle)
			}
		}
	}
}

func TestALongRingIsSkippedAndGivesTheSameFiles(t *testing.T) {
	s := newScenario("gpu: H100\nservers: 2\ngpus_per_server: 4\nnetwork: {kind: roce}\nnccl: {env: {NCCL_ALGO: Ring}}", transformer("8", forward("ALLREDUCE", 256<<20)))
	got := s.finish(t)
	got.wantSame(t, s.with(func(s *sim.Settings) { s.Replay = false }).finish(t), "fast-forward")
	if skipped := got.Execution.Replay.SkippedHops; 10*skipped < 8*got.Summary.PacketHops {
		t.Errorf("%d of %d packet-hops were skipped, want at least 80%%", skipped, got.Summary.PacketHops)
	}
}

func TestTheFlowsOfARingFollowItsRanks(t *testing.T) {
	const servers, mostRounds, flowsPerRound = 64, 4, 2 // over NVLink, and by the NIC
	s := newScenario(fmt.Sprint("gpu: H100\nnccl: {env: {NCCL_ALGO: Ring}}\nservers: ", servers), transformer(fmt.Sprint(8*servers), forward("ALLREDUCE", 16<<30)))
	s.settings.Fidelity = report.FlowFidelity
	if got, want := s.finish(t).Summary.Flows, int64(8*servers*mostRounds*flowsPerRound); got != want {
		t.Errorf("got %d flows, want %d", got, want)
	}
}

func TestPXNKeepsMessagesOffTheSpines(t *testing.T) {
	// The one spine has a sixteenth of the leaves' rate.
	const keys = "gpu: H100\nservers: 4\ngpus_per_server: 4\nnetwork: {oversubscription: 4, slow_spines: 1}\n"
	for _, op := range []collectives.Op{collectives.AllToAll, collectives.Transfer} {
		_, with := timeCollective(t, keys, op, 256<<20, report.FlowFidelity)
		_, without := timeCollective(t, keys+"nccl: {env: {NCCL_PXN_DISABLE: 1}}", op, 256<<20, report.FlowFidelity)
		if idle := closedForm(t, keys, op, 256<<20).IdleMicroseconds; math.Abs(with/idle-1) > 0.03 || without < 3*with {
			t.Errorf("%s takes %.0f µs with PXN, %.0f without, and %.0f on an idle cluster", op, with, without, idle)
		}
	}
}

func TestARelayedJobMayHaveSeveralPasses(t *testing.T) {
	s := newScenario("gpu: H100\nservers: 2\ngpus_per_server: 4\nnetwork: {tiers: 1}\nnccl: {env: {NCCL_PXN_DISABLE: 1}}",
		transformer("2 ep: 4", "100 ALLTOALL_EP 65536 100 NONE 0 100 NONE 0", "100 ALLREDUCE 65536 100 ALLREDUCE 65536 100 NONE 0"))
	once := s.finish(t).Summary
	s.settings.Passes = 3
	if got := s.finish(t).Summary; got.Bytes != 3*once.Bytes {
		t.Errorf("three passes send %d bytes, and one %d", got.Bytes, once.Bytes)
	}
}
