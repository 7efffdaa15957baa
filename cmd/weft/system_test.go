package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const (
	transformer     = "HYBRID_TRANSFORMER model_parallel_NPU_group: "
	threeDimensions = `{"topologies-per-dim": ["FullyConnected", "Ring", "Switch"], "units-count": [2, 4, 2], "links-count": [2, 2, 1],
"link-latency": [100, 300, 700], "link-bandwidth": [40, 15, 30], "nic-latency": [0, 20, 50], "router-latency": [0, 0, 150]}`
	threeLayers = `
3
a -1 4000 ALLGATHER 300000 3000 ALLREDUCE 2000000 2000 ALLREDUCE 6000000 50
b -1 4000 ALLTOALL 4000000 3000 REDUCESCATTER 3000000 2000 ALLGATHER 500000 50
c -1 4000 ALLREDUCE 1000003 3000 ALLGATHER 200000 2000 ALLREDUCE 9000000 50
`
)

func everyCollective(list string) string {
	return fmt.Sprintf("all-reduce-implementation: %s reduce-scatter-implementation: %[1]s "+
		"all-gather-implementation: %[1]s all-to-all-implementation: %[1]s", list)
}

// analyticalScene has the given file as its network.
func analyticalScene(t *testing.T, workload, network string) scene {
	s := scene{t, t.TempDir()}
	s.write("workload.txt", workload)
	s.write("topology", network)
	return s
}

// system writes a system file, whose second line overrides its first.
func (s scene) system(list, overrides string) string {
	return s.write("system.txt", "scheduling-policy: LIFO collective-optimization: localBWAware "+everyCollective(list)+"\n"+overrides)
}

type commFigure struct {
	Comm      int64 `json:"comm_ns"`
	Algorithm string
}

type systemFigures struct {
	Finish       int64 `json:"finish_ns"`
	Compute      int64 `json:"compute_ns"`
	Exposed      int64 `json:"exposed_ns"`
	Flows, Bytes int64
	Layers       []struct{ Fwd, IG, WG commFigure }
}

func (s scene) figures(flags ...string) (f systemFigures) {
	s.Helper()
	s.run(0, "out", flags...)
	if err := json.Unmarshal([]byte(s.read("out/summary.json")), &f); err != nil {
		s.Fatal(err)
	}
	return f
}

// The figures are ASTRA-sim 1.0's, for two passes, with Themis's loads reset
// before a collective's first chunk.
func TestSystemsGiveASTRASimsFigures(t *testing.T) {
	for _, c := range []struct {
		policy, system       string
		queues, finish, comm int64
	}{
		{"DATA", "", 1, 994752, 1864438},
		{"DATA", "scheduling-policy: FIFO", 1, 994024, 2143894},
		{"DATA", "collective-optimization: baseline", 1, 1813096, 3372220},
		{"DATA", "endpoint-delay: 700", 1, 1110672, 2107318},
		{"DATA", "active-chunks-per-dimension: 3", 1, 402610, 767484},
		{"DATA", "active-chunks-per-dimension: 3", 2, 378044, 656966},
		{"DATA", "preferred-dataset-splits: 7", 1, 1018130, 1912644},
		{"DATA", "intra-dimension-scheduling: RG", 1, 994752, 2169798},
		{"DATA", "intra-dimension-scheduling: smallestFirst", 1, 994752, 2298384},
		{"DATA", "intra-dimension-scheduling: lessRemainingPhaseFirst", 1, 994752, 2100600},
		{"DATA", "inter-dimension-scheduling: roundRobin", 1, 1025992, 1995020},
		{"DATA", "inter-dimension-scheduling: offlineGreedy", 1, 800720, 1704770},
		{"DATA", "inter-dimension-scheduling: offlineGreedyFlex", 1, 879424, 1908010},
		{"MICRO", "inter-dimension-scheduling: offlineGreedy", 1, 233519, 373864},
		{"MODEL", "", 1, 889306, 843292},
		{"MODEL", everyCollective("direct_direct_direct"), 1, 438712, 392698},
		{"MODEL", everyCollective("direct1_direct2_direct"), 1, 521114, 475100},
		{"MODEL", everyCollective("halvingDoubling_halvingDoubling_halvingDoubling") + " all-to-all-implementation: ring_ring_ring", 1, 887214, 841200},
		{"MODEL", "collective-optimization: baseline all-reduce-implementation: ring_doubleBinaryTree_doubleBinaryTree", 1, 1132202, 1086188},
		{"DATA", "model-shared-bus: 1 L: 80 o: 30 g: 2000 G: 0.015625 local-reduction-delay: 3", 1, 3934070, 8539872},
		{transformer + "4", "", 1, 1261712, 2452330},
		{transformer + "4", "boost-mode: 1", 1, 1261712, 2452330},
		{transformer + "16", "inter-dimension-scheduling: roundRobin", 1, 944323, 902311},
		{"HYBRID_MODEL_DATA", "", 1, 1101244, 1395358},
	} {
		s := analyticalScene(t, c.policy+threeLayers, threeDimensions)
		got := s.figures("-s", s.system("ring_ring_ring", "preferred-dataset-splits: 4 "+c.system), "--passes=2", fmt.Sprint("--queues-per-dim=", c.queues))
		var comm int64
		for _, l := range got.Layers {
			comm += l.Fwd.Comm + l.IG.Comm + l.WG.Comm
		}
		if got.Finish != c.finish || comm != c.comm {
			t.Errorf("%+v: got a finish of %d and %d of communication", c, got.Finish, comm)
		}
	}
}

// plainRing has 1,000 ns of latency between neighbours, and 2 bytes a nanosecond.
func plainRing(ranks int) string {
	return fmt.Sprintf(`{"topologies-per-dim": ["Ring"], "units-count": [%d], "links-count": [2],
"link-latency": [1000], "link-bandwidth": [0.931322574615478515625]}`, ranks)
}

func oneCall(collective string, bytes int64) string {
	return fmt.Sprintf("DISTRIBUTED_INFERENCE\n1\nonly -1 0 %s %d 0 NONE 0 0 NONE 0 0\n", collective, bytes)
}

// ASTRA-sim crashes on these, hangs, or gives a figure that is plainly wrong.
func TestSystemsAtTheEdges(t *testing.T) {
	const bus = "model-shared-bus: 1"
	for _, c := range []struct {
		name, workload, system, flags string
		comm, flows, bytes            int64
	}{
		{"no splits stated, no update delay", oneCall("ALLREDUCE", 8000), "", "", 10 + 6*2010, 24, 48000},
		{"no endpoint delay", oneCall("ALLREDUCE", 8000), "endpoint-delay: 0", "", 6 * 2000, 24, 48000},
		{"no bytes", oneCall("ALLREDUCE", 0), "", "", 0, 0, 0},
		{"fewer bytes than splits", oneCall("ALLGATHER", 3), "preferred-dataset-splits: 8", "", 3 * (10 + 3*1010), 36, 36},
		{"a remainder is dropped", oneCall("ALLREDUCE", 8003), "", "", 10 + 6*2010, 24, 48000},
		{"a chunk of 8 GiB", oneCall("ALLGATHER", 1<<33), "", "", 10 + 3*(1010+1<<32), 12, 12 << 33},
		// Each of the 6 transfers to or from memory takes 3 ns, and the adapter's none.
		{"a bus without parameters", oneCall("ALLGATHER", 1000), bus, "", 3*1500 + 6*3, 12, 12000},
		{"the memory's bandwidth", oneCall("REDUCESCATTER", 8000), "local-mem-bw: 300", "", 10 + 3*(2010+18), 12, 24000},
		{"the injection scale", oneCall("ALLREDUCE", 8000), "endpoint-delay: 10", "--injection-scale=2.55", 25 + 6*2025, 24, 48000},
		{"the default is not scaled", oneCall("ALLREDUCE", 8000), "", "--injection-scale=2", 10 + 6*2010, 24, 48000},
		{"the communication scale", oneCall("ALLREDUCE", 16000), "", "--comm-scale=0.5", 10 + 6*2010, 24, 48000},
		{"a scale of 0", oneCall("ALLREDUCE", 8000), "", "--comm-scale=0", 0, 0, 0},
		{"the NCCL model in chunks", oneCall("ALLGATHER", 16000), everyCollective("NcclFlowModel") + " preferred-dataset-splits: 2 endpoint-delay: 100",
			"", 2 * 3 * 2100, 24, 48000},
		{"a broadcast", oneCall("BROADCAST", 2000), "", "", 3 * 2010, 3, 6000},
	} {
		s := analyticalScene(t, c.workload, plainRing(4))
		got := s.figures(append(strings.Fields(c.flags), "-s", s.system("ring", c.system))...)
		if got.Layers[0].Fwd.Comm != c.comm || got.Flows != c.flows || got.Bytes != c.bytes {
			t.Errorf("%s: got %+v, want %d ns, %d flows and %d bytes", c.name, got, c.comm, c.flows, c.bytes)
		}
	}
}

func TestSystemsThatCannotRunAreRefused(t *testing.T) {
	const greedy, tree = " inter-dimension-scheduling: themis", "doubleBinaryTree_doubleBinaryTree_doubleBinaryTree"
	reduce := oneCall("ALLREDUCE", 1<<40)
	for _, c := range []struct{ workload, network, list, system, flags, want string }{
		{reduce, plainRing(6), "halvingDoubling", "", "", "system.txt:1: all-reduce-implementation: halvingDoubling cannot run on a dimension of 6 ranks"},
		{reduce, plainRing(6), "doubleBinaryTree", "", "", "doubleBinaryTree cannot run on a dimension of 6 ranks: it needs a power of two"},
		{reduce, plainRing(4), "ring", "all-gather-implementation: ring_ring", "",
			"system.txt:2: all-gather-implementation names algorithms for 2 dimensions, but the network has 1 (4)"},
		{transformer + "3" + threeLayers, strings.Replace(threeDimensions, "4", "6", 1), "ring_ring_ring", "", "", "model_parallel_NPU_group 3 does not fit the dimensions"},
		{reduce, threeDimensions, "oneRing", greedy, "", "oneRing leaves no dimensions for a greedy"},
		{"HYBRID_DATA_MODEL" + threeLayers, threeDimensions, "oneRing", "", "", "oneRing runs on all 16 ranks, and this collective has groups of 2"},
		{oneCall("ALLGATHER", 8), threeDimensions, tree, "", "", "all-gather-implementation: doubleBinaryTree cannot run all_gather"},
		{oneCall("REDUCESCATTER", 8), threeDimensions, tree, "", "", "doubleBinaryTree cannot run reduce_scatter"},
		{oneCall("ALLTOALL", 8), plainRing(4), "halvingDoubling", "", "", "halvingDoubling cannot run alltoall"},
		{oneCall("ALLREDUSE", 8), plainRing(4), "ring", "", "", "did you mean ALLREDUCE?"},
		{oneCall("ALLGATHER", 1<<50), plainRing(2048), "ring", "", "", "over the limit of 2^60"},
		{reduce, plainRing(4096), "ring", "preferred-dataset-splits: 8192", "", "8192 chunks on each of 4096 ranks are over the limit"},
		{reduce, plainRing(4), "ring", "preferred-dataset-splits: 8192", "--passes=9000", "use fewer splits or passes"},
		{reduce, plainRing(4), "ring", "", "--dims=2x2", "an analytical network states its own dimensions"},
		{reduce, plainRing(4), "ring", "", "--fail-link=0-1@1us", "no links to take down"},
		{reduce, plainRing(4), "ring", "", "--dims=2,2", "joined by x"},
		{reduce, plainRing(4), "ring", "", "--passes=0", `--passes: found "0"`},
		{reduce, plainRing(4), "ring", "", "--comm-scale=-1", `--comm-scale: found "-1"`},
	} {
		s := analyticalScene(t, c.workload, c.network)
		s.wantIn(s.run(exitBadInput, "out", append(strings.Fields(c.flags), "-s", s.system(c.list, c.system))...), c.want)
	}
}

func TestAShortListWarnsAndLeavesDimensionsOut(t *testing.T) {
	s := analyticalScene(t, "HYBRID_DATA_MODEL"+threeLayers, threeDimensions)
	s.wantIn(s.run(0, "out", "-s", s.system("ring", "")), "all-reduce-implementation names algorithms for 1 dimension, but the network has 3 (2x4x2)")
	if l := s.figures("-s", s.path("system.txt")).Layers[0]; l.WG != (commFigure{}) || l.Fwd.Algorithm != "ring" {
		t.Errorf("got %+v, want a forward collective and a free weight gradient", l)
	}
}

func TestAShortListSkipsLeadingDimensionsOfOneRank(t *testing.T) {
	s := analyticalScene(t, oneCall("ALLREDUCE", 4<<20), "5 1 0 1 4 H100\n4\n0 4 100Gbps 500ns 0\n1 4 100Gbps 500ns 0\n2 4 100Gbps 500ns 0\n3 4 100Gbps 500ns 0\n")
	for _, list := range []string{"ring", "direct2", "oneRing"} {
		want := s.figures("-s", s.system(list, ""), "--dims=4")
		for _, flags := range []string{"", "--dims=1x1x4", "--dims=1x4x1"} {
			if got := s.figures(append(strings.Fields(flags), "-s", s.path("system.txt"))...); !reflect.DeepEqual(got, want) || got.Bytes != 24<<20 {
				t.Errorf("%s %s: got %+v, want %+v", list, flags, got, want)
			}
		}
	}
	if got := s.figures("-s", s.system("ring_direct", "")).Layers[0].Fwd.Algorithm; got != "direct" {
		t.Errorf("a full list ran %s, want its second algorithm", got)
	}
}

func TestATreeStandsInForTheHalvesOfAnAllReduce(t *testing.T) {
	const network = `{"topologies-per-dim": ["Switch", "Switch"], "units-count": [4, 4], "links-count": [1, 1], "link-latency": [500, 900], "link-bandwidth": [80, 20]}`
	comm := func(policy, list, system string) int64 {
		s := analyticalScene(t, policy+"\n1\nonly -1 0 ALLREDUCE 4000000 0 NONE 0 0 NONE 0 0\n", network)
		return s.figures("-s", s.system(list, system)).Layers[0].Fwd.Comm
	}
	const trees = "doubleBinaryTree_doubleBinaryTree"
	first, second := comm("HYBRID_DATA_MODEL", trees, ""), comm("HYBRID_MODEL_DATA", trees, "")
	if got := comm("MODEL", trees, ""); got != 2*first+second {
		t.Errorf("got %d ns, want twice %d and %d", got, first, second)
	}
	if got := comm("MODEL", trees, "inter-dimension-scheduling: themis"); got != 2*first+2*second {
		t.Errorf("with Themis: got %d ns, want twice %d and twice %d", got, first, second)
	}
	s := analyticalScene(t, oneCall("ALLREDUCE", 8000), network)
	s.wantIn(s.run(0, "out", "-s", s.system(trees, "")), "all-reduce-implementation: doubleBinaryTree has no reduce-scatter or all-gather")
}

func TestOneRingRunsOverUnequalLinks(t *testing.T) {
	s := analyticalScene(t, oneCall("ALLREDUCE", 1600), strings.Replace(threeDimensions, "700", "70000", 1))
	// The ring crosses the switch twice, and some message does so in every round.
	if got := s.figures("-s", s.system("oneRing", "")); got.Flows != 16*30 || got.Finish < 4*140_000 {
		t.Errorf("got %+v", got)
	}
}

func TestThemisStartsAfreshForEachCollective(t *testing.T) {
	row := "l -1 100 REDUCESCATTER 9000000 0 NONE 0 0 NONE 0 10\n"
	s := analyticalScene(t, "DISTRIBUTED_INFERENCE\n2\n"+row+row, threeDimensions)
	got := s.figures("-s", s.system("ring_ring_ring", "inter-dimension-scheduling: themis preferred-dataset-splits: 5"))
	if got.Layers[0] != got.Layers[1] {
		t.Errorf("equal collectives give %+v", got.Layers)
	}
}

func TestEveryWaitIsExposed(t *testing.T) {
	const ticks = 8 // one after each phase but the first row's input gradient
	s := analyticalScene(t, "DATA"+threeLayers, threeDimensions)
	got := s.figures("-s", s.system("ring_ring_ring", ""), "--compute-scale=2")
	if got.Compute != 48_000 || got.Exposed != got.Finish-got.Compute-ticks {
		t.Errorf("got %+v", got)
	}
}

func TestAnAnalyticalNetworkDefaultsToRings(t *testing.T) {
	s := analyticalScene(t, "DATA"+threeLayers, threeDimensions)
	if got, want := s.figures(), s.figures("-s", s.system("ring_ring_ring", "")); got.Finish != want.Finish || got.Flows != want.Flows {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBoostSimulatesOneGroup(t *testing.T) {
	s := analyticalScene(t, oneCall("ALLGATHER", 1000), threeDimensions)
	if got := s.figures("-s", s.system("ring_ring_ring", "boost-mode: 1")); got.Flows != 2+4*3+2 {
		t.Errorf("got %d flows", got.Flows)
	}
}

func TestSeprateLogDropsTheCSVFiles(t *testing.T) {
	s := analyticalScene(t, oneCall("ALLREDUCE", 8000), plainRing(4))
	got := s.figures("-s", s.system("ring", "seprate-log: 0"))
	if names := slices.Sorted(maps.Keys(s.files("out"))); len(got.Layers) != 1 || strings.Contains(fmt.Sprint(names), ".csv") {
		t.Errorf("got %d layers, and the files %v", len(got.Layers), names)
	}
}

// results runs a scene, and returns the files that hold simulated facts.
func (s scene) results(flags ...string) map[string]string {
	s.Helper()
	s.run(0, "out", flags...)
	files := s.files("out")
	delete(files, "run.json")
	return files
}

func TestClassicAlgorithmsOnAFabricIgnoreWorkersAndReplay(t *testing.T) {
	s := newScene(t, "MODEL\n1\nl -1 100 ALLREDUCE 200000 0 NONE 0 0 NONE 0 10\n")
	config := s.write("network.conf", "FCT_OUTPUT_FILE fct.txt\n")
	for _, list := range []string{
		"ring_ring", "direct_direct", "direct2_ring", "halvingDoubling_halvingDoubling", "doubleBinaryTree_doubleBinaryTree",
		"oneRing", "oneDirect3", "oneHalvingDoubling",
	} {
		flags := []string{"-c", config, "--queues-per-dim=2", "-s", s.system(list, "collective-optimization: baseline preferred-dataset-splits: 3")}
		want := s.results(append(flags, "-t=1", "--replay=false")...)
		if got := s.results(append(flags, "-t=4")...); !maps.Equal(got, want) || !strings.Contains(want["summary.json"], `"`+list+`"`) {
			t.Errorf("%s: the files differ, or do not name the algorithms:\n%s\n%s", list, got["summary.json"], want["summary.json"])
		}
	}
}

func TestSimAIsSystemIsTheDefault(t *testing.T) {
	s := newScene(t, pipelineScene)
	if !maps.Equal(s.results("-s", s.system("NcclFlowModel", "")), s.results()) {
		t.Error("a system file with the NCCL model changes the results")
	}
}

func TestDimsAndPipelinesWithClassicAlgorithms(t *testing.T) {
	s := newScene(t, pipelineScene)
	system := s.system("direct_ring_ring", "")
	s.wantIn(s.run(exitBadInput, "out", "-s", system), "for 3 dimensions, but the network has 2 (8x2)")
	s.wantIn(s.run(exitBadInput, "out", "-s", system, "--dims=2x2x2"), "hold 8 ranks, expected the topology's 16 GPUs")
	if got := s.figures("-s", system, "--dims=2x4x2").Layers[0].Fwd.Algorithm; got != "direct_ring" {
		t.Errorf("groups of 4 use %s", got)
	}
}

func TestSimAIsAllGatherSizeGetsAWarning(t *testing.T) {
	s := analyticalScene(t, transformer+"2 all_gpus: 16"+threeLayers, threeDimensions)
	s.wantIn(s.run(0, "out"), "one rank's contribution")
}
