package sim_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/chakra"
	ct "github.com/weftsim/weft/internal/chakra/chakratest"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/systemfile"
)

// onAnalytical puts a scenario on a ring of 50 GiB/s and 500 ns in each dimension.
func onAnalytical(t rapid.TB, s scenario, sizes ...int) scenario {
	list := func(word func(size int) any) string {
		var words []string
		for _, size := range sizes {
			words = append(words, fmt.Sprint(word(size)))
		}
		return "[" + strings.Join(words, ", ") + "]\n"
	}
	dimensions, err := systemfile.ReadNetworkYAML("network", strings.NewReader("topology: "+list(func(int) any { return "Ring" })+
		"npus_count: "+list(func(size int) any { return size })+"bandwidth: "+list(func(int) any { return 50 })+"latency: "+list(func(int) any { return 500 })))
	if err != nil {
		t.Fatal(err)
	}
	s.topology, s.amend = "-g 8", func(in *sim.Inputs) { in.Topology, in.Analytical = nil, dimensions }
	return s
}

// withTrace puts a trace in the place of a scenario's workload.
func withTrace(t rapid.TB, s scenario, groups string, ranks ...[]ct.Node) scenario {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "weft-test")
	must(err)
	defer os.RemoveAll(dir)
	must(ct.Write(filepath.Join(dir, "t"), ranks...))
	files, err := chakra.Find(dir)
	must(err)
	trace, _, err := chakra.Read(files, func(_, _ int) error { return nil })
	must(err)
	named, err := chakra.ReadGroups("groups", strings.NewReader("{"+groups+"}"))
	must(err)
	network := s.amend
	s.workload, s.amend = transformer("1", forward("NONE", 0)), func(in *sim.Inputs) {
		if in.Workload, in.Chakra, in.Groups = nil, trace, named; network != nil {
			network(in)
		}
	}
	return s
}

func analyticalTrace(t *testing.T, ranks ...[]ct.Node) scenario {
	return withTrace(t, onAnalytical(t, newScenario("", ""), len(ranks)), "", ranks...)
}

func TestTheRingOfASTRAsimsRegressionTest(t *testing.T) {
	s := analyticalTrace(t, slices.Repeat([][]ct.Node{{ct.Collective(1, ct.AllReduce, 1<<20)}}, 8)...)
	s.system = `{"scheduling-policy": "LIFO", "preferred-dataset-splits": 4, "collective-optimization": "localBWAware", "local-mem-bw": 50,
		"all-reduce-implementation": ["ring"], "all-gather-implementation": ["ring"], "reduce-scatter-implementation": ["ring"], "all-to-all-implementation": ["ring"]}`
	if got := s.finish(t).Summary; got.Finish != 117_780 || got.Exposed != got.Finish || got.CriticalPath.ByGroup.World != got.Finish {
		t.Errorf("got %d ns, %d of them exposed, and %+v; want 117,780 throughout", got.Finish, got.Exposed, got.CriticalPath)
	}
}

func TestSlotsAndOrderDecideTheTimeAndTheCriticalPath(t *testing.T) {
	const us = engine.Microsecond
	reduce := func(id uint64) ct.Node { return ct.Collective(id, ct.AllReduce, 1<<20) }
	both := func(nodes ...ct.Node) [2][]ct.Node { return [2][]ct.Node{nodes, nodes} }
	alone := func(ranks [2][]ct.Node) engine.Time { return analyticalTrace(t, ranks[:]...).finish(t).Summary.Finish }
	ring, message := alone(both(reduce(1))), alone([2][]ct.Node{{ct.Send(1, 1, 1<<20)}, {ct.Receive(1, 0, 1<<20)}})
	recorded := ct.Node{ID: 2, Type: ct.CollectiveType, Microseconds: 7}
	for name, c := range map[string]struct {
		ranks [2][]ct.Node
		want  [4]engine.Time // compute, communication, straggler and bubble
	}{
		"no nodes":                         {both(), [4]engine.Time{}},
		"a GPU runs one node at a time":    {both(ct.Compute(1, 5), ct.Compute(2, 6), ct.Compute(3, 0)), [4]engine.Time{11*us + 1}},
		"a CPU runs beside it":             {both(ct.Compute(1, 5), ct.Compute(2, 6).With(ct.OnCPU())), [4]engine.Time{6 * us}},
		"collectives do not overlap":       {both(reduce(1), reduce(2)), [4]engine.Time{0, 2 * ring}},
		"compute hides a part of one":      {both(reduce(1), ct.Compute(2, 5)), [4]engine.Time{5 * us, ring - 5*us}},
		"a recorded one takes the slot":    {both(reduce(1), recorded), [4]engine.Time{0, ring + 7*us}},
		"the lowest id starts first":       {both(ct.Compute(2, 1), ct.Compute(1, 100), reduce(3).After(2)), [4]engine.Time{101 * us, ring}},
		"but only among the ready":         {both(ct.Compute(1, 100), reduce(2).After(1), ct.Collective(3, ct.AllToAll, 8)), [4]engine.Time{100 * us, ring}},
		"a like rank that computes longer": {[2][]ct.Node{{ct.Compute(1, 5), reduce(2).After(1)}, {ct.Compute(1, 9), reduce(2).After(1)}}, [4]engine.Time{5 * us, ring, 4 * us}},
		"a receive takes no slot, and waits for its sender's compute": {
			[2][]ct.Node{{ct.Receive(1, 1, 1<<20), reduce(2)}, {reduce(1), ct.Compute(2, 5).After(1), ct.Send(3, 0, 1<<20).After(2)}}, [4]engine.Time{0, ring + message, 0, 5 * us}},
		"alike collectives are matched as they are issued": {
			[2][]ct.Node{{reduce(1), ct.Compute(2, 50), reduce(3).After(2)}, {ct.Compute(1, 50), reduce(2).After(1), reduce(3)}}, [4]engine.Time{50 * us, ring}},
	} {
		o := analyticalTrace(t, c.ranks[:]...).finish(t)
		p := o.Summary.CriticalPath
		if got := [4]engine.Time{p.Compute, p.Communication, p.Straggler, p.Bubble}; got != c.want || len(o.Warnings) > 0 {
			t.Errorf("%s: got %v, want %v; warnings %q", name, got, c.want, o.Warnings)
		}
		checkSums(t, &o.Summary)
	}
}

func checkSums(t rapid.TB, s *report.Summary) {
	t.Helper()
	p, by := s.CriticalPath, s.ExposedBy
	if p.Compute+p.Communication+p.Straggler+p.Bubble != s.Finish || min(p.Compute, p.Communication, p.Straggler, p.Bubble) < 0 {
		t.Fatalf("the critical path %+v does not make %d ns", p, s.Finish)
	}
	if parts := by.World + by.Subgroup + by.Pair + by.Recorded + by.CPU; s.Compute+parts != s.Rank0Finish {
		t.Fatalf("%d ns of compute and %+v do not make rank 0's %d ns", s.Compute, by, s.Rank0Finish)
	}
}

func TestRanksInDifferentOrdersFinishOrSayWhy(t *testing.T) {
	small, large := ct.Collective(1, ct.AllReduce, 1<<10), ct.Collective(2, ct.AllReduce, 1<<20)
	late := small
	late.ID = 3
	o := analyticalTrace(t, []ct.Node{small, large}, []ct.Node{large, late}).finish(t)
	if len(o.Warnings) != 1 || !strings.Contains(o.Warnings[0], `2 nodes, such as node 2 ("collective") of t.0.et`) {
		t.Errorf("got the warnings %q", o.Warnings)
	}
	o = analyticalTrace(t, []ct.Node{small, large.After(1)}, []ct.Node{large, late.After(2)}).attempt(t)
	for _, want := range []string{"stalled", `rank 0 waits in node 1 ("collective") of t.0.et for`, `rank 1 waits in node 2 ("collective") of t.1.et for`} {
		if !strings.Contains(fmt.Sprint(o.err), want) {
			t.Errorf("got %v, want %s", o.err, want)
		}
	}
}

// anyNetwork returns one of 8 ranks, in servers or dimensions of the given size.
func anyNetwork(t *rapid.T, perServer int) (s scenario, kind string) {
	s = newScenario(fmt.Sprintf("--ro -g 8 -gps %d", perServer), "")
	switch kind = pick(t, "network", "cluster", "topology", "system", "analytical"); kind {
	case "cluster":
		s.topology = fmt.Sprintf("gpu: H100\nservers: %d\ngpus_per_server: %d\n", 8/perServer, perServer)
	case "analytical":
		s = onAnalytical(t, s, perServer, 8/perServer)
	}
	if kind == "system" || kind == "analytical" {
		s.system = fmt.Sprintf(classicSystem, pick(t, "splits", 1, 3), pick(t, "all-reduce", "ring", "direct")) +
			"inter-dimension-scheduling: " + pick(t, "order", "ascending", "themis")
		s.system = strings.Replace(s.system, "baseline", pick(t, "optimization", "baseline", "localBWAware"), 1)
	}
	if kind != "analytical" && rapid.Bool().Draw(t, "flows") {
		s.settings.Fidelity = report.FlowFidelity
	}
	return s, kind
}

func TestAChainTakesAsLongAsTheWorkloadThatItSpellsOut(t *testing.T) {
	seeded.Check(t, 60, func(t *rapid.T) {
		s, kind := anyNetwork(t, pick(t, "GPUs per server", 2, 4))
		tp, ranks := pick(t, "tp", 2, 4, 8), make([][]ct.Node, 8)
		if tp < 8 { // a workload's group cuts a dimension in two, and Themis counts the unused part
			s.system = strings.Replace(s.system, "themis", "ascending", 1)
		}
		var rows, groups []string
		for first := 0; first < 8; first += tp {
			groups = append(groups, fmt.Sprintf(`"%d": %s`, 1+first/tp, strings.ReplaceAll(fmt.Sprint([]int{0, 1, 2, 3, 4, 5, 6, 7}[first:first+tp]), " ", ",")))
		}
		for row := range uint64(rapid.IntRange(1, 4).Draw(t, "rows")) {
			name := pick(t, "collective", "ALLREDUCE", "ALLGATHER", "REDUCESCATTER", "ALLTOALL")
			microseconds, bytes := rapid.Uint64Range(1, 20).Draw(t, "compute"), pick[int64](t, "bytes", 4096, 96<<10)
			rows = append(rows, fmt.Sprintf("%d %s %d 0 NONE 0 0 NONE 0", 1000*microseconds, name, bytes))
			if name == "ALLGATHER" && s.system == "" {
				bytes /= int64(tp)
			}
			commType := map[string]int64{"ALLREDUCE": ct.AllReduce, "ALLGATHER": ct.AllGather, "REDUCESCATTER": ct.ReduceScatter, "ALLTOALL": ct.AllToAll}[name]
			for rank := range ranks {
				compute := ct.Compute(2*row+1, microseconds)
				if row > 0 {
					compute = compute.After(2 * row)
				}
				ranks[rank] = append(ranks[rank], compute, ct.Collective(2*row+2, commType, bytes).With(ct.Group(fmt.Sprint(1+rank/tp))).After(2*row+1))
			}
		}
		s.workload = transformer(fmt.Sprint(tp), rows...)
		want, got := s.finish(t).Summary, withTrace(t, s, strings.Join(groups, ","), ranks...).finish(t).Summary
		// The training loop ends each of its steps with a nanosecond, which the path counts as compute.
		idle := want.CriticalPath.Compute - want.Compute
		if got.Finish != want.Finish-idle || got.Bytes != want.Bytes || got.Flows != want.Flows || got.CriticalPath.Communication != want.CriticalPath.Communication {
			t.Fatalf("on a %s the trace takes %d ns for %d flows of %d bytes, and the workload %d ns, less %d, for %d of %d",
				kind, got.Finish, got.Flows, got.Bytes, want.Finish, idle, want.Flows, want.Bytes)
		}
	})
}

// randomGraphs gives 8 ranks nodes that depend only on ones drawn earlier, so that a run can
// always finish. Their ids are shuffled, so the ranks need not agree on an order.
func randomGraphs(t *rapid.T) (ranks [][]ct.Node, groups string) {
	ranks = make([][]ct.Node, 8)
	everyRank, count := []int{0, 1, 2, 3, 4, 5, 6, 7}, rapid.IntRange(1, 12).Draw(t, "operations")
	var ids [8][]uint64
	for rank := range ids {
		for id := range uint64(count) {
			ids[rank] = append(ids[rank], id)
		}
		if often(t, "shuffled") {
			ids[rank] = rapid.Permutation(ids[rank]).Draw(t, "ids")
		}
	}
	var defined []string
	for i := range count {
		members := rapid.SliceOfNDistinct(rapid.SampledFrom(everyRank), 2, 8, rapid.ID).Draw(t, "members")
		bytes, attributes := pick[int64](t, "bytes", 0, 100, 50_000, 50_001, 300_000), [][]byte{ct.Int("comm_tag", int64(i))}
		add := func(rank int, n ct.Node) {
			n.ID = ids[rank][i]
			for _, earlier := range ranks[rank] {
				if rapid.IntRange(0, 3).Draw(t, "depends") == 3 {
					n = n.After(earlier.ID)
				}
			}
			ranks[rank] = append(ranks[rank], n.With(attributes...))
		}
		switch kind := pick(t, "kind", "group", "GPU", "message", "CPU", "recorded", "world"); kind {
		case "message":
			add(members[0], ct.Send(0, members[1], bytes))
			add(members[1], ct.Receive(0, members[0], bytes))
		case "GPU", "CPU", "recorded":
			for _, rank := range members {
				n := ct.Compute(0, rapid.Uint64Range(0, 30).Draw(t, "µs"))
				switch kind {
				case "CPU":
					n = n.With(ct.OnCPU())
				case "recorded":
					n.Type = ct.CollectiveType
				}
				add(rank, n)
			}
		default:
			if kind == "world" {
				members = everyRank
			}
			defined = append(defined, fmt.Sprintf(`"%d": %s`, i+1, strings.ReplaceAll(fmt.Sprint(members), " ", ",")))
			commType := pick[int64](t, "collective", ct.AllReduce, ct.AllGather, ct.ReduceScatter, ct.AllToAll, ct.Broadcast, ct.Barrier)
			for _, rank := range members {
				add(rank, ct.Collective(0, commType, bytes).With(ct.Group(fmt.Sprint(i+1))))
			}
		}
	}
	return ranks, strings.Join(defined, ",")
}

func TestRandomGraphsGiveTheSameFilesOnAnyWorkersAndWithoutShortCuts(t *testing.T) {
	seen := coverage{}
	seeded.Check(t, 150, func(t *rapid.T) {
		s, kind := anyNetwork(t, pick(t, "GPUs per server", 2, 4))
		ranks, groups := randomGraphs(t)
		s = withTrace(t, s, groups, ranks...)
		s.settings.Trace, s.settings.StopAt = true, pick(t, "stop", 0, 0, 0, 20*engine.Microsecond)
		if often(t, "slow rank") {
			s.settings.SlowRanks = map[int]float64{rapid.IntRange(0, 7).Draw(t, "rank"): pick(t, "factor", 0.5, 1.7)}
		}
		s.settings.Jitter = drawJitter(t)
		want := s.attempt(t)
		if want.err == nil {
			checkSums(t, &want.Summary)
			seen.note("a straggler", want.Summary.CriticalPath.Straggler > 0)
			seen.note("a bubble", want.Summary.CriticalPath.Bubble > 0)
		} else if !errors.Is(want.err, collectives.ErrStopped) {
			t.Fatal(want.err)
		}
		s.with(func(s *sim.Settings) { s.Workers = pick(t, "workers", 2, 3, 8) }).attempt(t).wantSame(t, want, "more workers")
		s.with(func(s *sim.Settings) { s.Reference = true }).attempt(t).wantSame(t, want, "no short cuts")
		seen[kind]++
		seen[want.Summary.Fidelity]++
		seen.note("a stop", want.err != nil)
		seen.note("nodes out of turn", strings.Contains(fmt.Sprint(want.Warnings), "different orders"))
	})
	seen.want(t, "cluster", "topology", "system", "analytical", "packet", "flow", "a stop", "a straggler", "a bubble", "nodes out of turn")
}
