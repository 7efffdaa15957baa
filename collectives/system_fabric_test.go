package collectives_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// classicSystem gives every collective the same list of algorithms.
func classicSystem(names ...string) *collectives.System {
	system := collectives.DefaultSystem()
	list := collectives.Implementation{Source: "the list"}
	for _, name := range names {
		list.Algorithms = append(list.Algorithms, collectives.Algorithm{Name: name})
	}
	system.Classic = map[collectives.Op]collectives.Implementation{}
	for op := range collectives.Broadcast {
		system.Classic[op] = list
	}
	return &system
}

// gpuRing is a ring all-reduce on GPUs that are each linked to two neighbours.
func gpuRing(gpus int, bytes int64) trial {
	topology := &netmodel.Topology{Nodes: make([]netmodel.NodeKind, gpus), GPUsPerServer: 1}
	for gpu := range gpus {
		topology.Links = append(topology.Links, netmodel.Link{A: gpu, B: (gpu + 1) % gpus, Rate: 100e9, Delay: 500})
	}
	config := netmodel.DefaultConfig()
	config.SendLatency = 0
	tr := trial{topology: topology, config: config, job: collectives.Job{Ranks: gpus}, options: collectives.Options{System: classicSystem("ring")}}
	return tr.only(collectives.Call{Bytes: bytes, Group: consecutive(gpus)})
}

func TestTwoQueuesUseBothDirectionsOfARing(t *testing.T) {
	took := func(queues int) float64 {
		tr := gpuRing(6, 48*mebibyte)
		tr.options.System.Splits, tr.options.System.ActiveChunks, tr.options.System.Queues = 2, 2, queues
		return float64(tr.finish(t).Timelines[0].Finish)
	}
	one, two := took(1), took(2)
	t.Logf("one queue takes %.0f ns and two take %.0f ns", one, two)
	if ratio := two / one; ratio < 0.49 || ratio > 0.53 {
		t.Errorf("two queues take %.3f of the time of one, want about half", ratio)
	}
}

// ringDirections has a c for each phase in which rank 0 sends clockwise, and then
// an a for each of the others.
func ringDirections(t *testing.T, tr trial, flowsPerPhase int) string {
	flows := slices.DeleteFunc(tr.finish(t).Flows, func(f netmodel.FlowRecord) bool { return f.From != 0 })
	counts := map[string]int{}
	for _, f := range flows {
		counts[map[bool]string{true: "c", false: "a"}[f.To == 1]]++
	}
	return strings.Repeat("c", counts["c"]/flowsPerPhase) + strings.Repeat("a", counts["a"]/flowsPerPhase)
}

func TestQueuesAreTakenInTurn(t *testing.T) {
	for _, c := range []struct {
		queues, splits int
		version2       bool
		want           string // of a reduce-scatter and an all-gather in each chunk
	}{
		{1, 2, false, "cccc"}, {2, 2, false, "ccaa"}, {3, 3, false, "ccaaaa"}, {4, 1, false, "cc"},
		{1, 2, true, "ccaa"}, {3, 3, true, "cccaaa"}, {4, 1, true, "ca"},
	} {
		tr := gpuRing(4, 48_000)
		s := tr.options.System
		s.Queues, s.Splits, s.Version2, s.Hierarchical, s.DimensionOrder = c.queues, c.splits, c.version2, true, collectives.Greedy
		if got := ringDirections(t, tr, 3); got != c.want {
			t.Errorf("%+v: got the directions %s", c, got)
		}
	}
}

func TestBoostOnAFabricWarnsAndChangesNothing(t *testing.T) {
	tr := gpuRing(4, 48_000)
	want := tr.finish(t)
	tr.options.System.Boost = true
	got := tr.finish(t)
	if text := difference(got.facts, want.facts); text != "" || len(got.warnings) != 1 || !strings.Contains(got.warnings[0], "simulating every rank") {
		t.Errorf("got the warnings %q and the difference %q", got.warnings, text)
	}
}

func randomClassicSystem(t *rapid.T) *collectives.System {
	s := classicSystem()
	s.Splits, s.Queues, s.ActiveChunks = oneOf(t, "splits", 1, 1, 1, 3), oneOf(t, "queues", 1, 2), oneOf(t, "active chunks", 1, 3)
	s.Policy, s.HopDelay = oneOf(t, "policy", collectives.LIFO, collectives.FIFO), oneOf[engine.Time](t, "hop delay", 10, 0)
	s.QueueOrder = oneOf(t, "queue order", collectives.ByPriority, collectives.KeepPairs, collectives.ByPriority, collectives.SmallestFirst, collectives.FewestPhasesFirst)
	s.DimensionOrder = collectives.DimensionOrder(rapid.IntRange(0, 3).Draw(t, "dimension order"))
	s.Hierarchical, s.Version2, s.MemoryBandwidth = rapid.Bool().Draw(t, "hierarchical"), rapid.Bool().Draw(t, "version 2"), 100
	s.Bus = oneOf(t, "bus", nil, nil, nil, &collectives.Bus{}, &collectives.Bus{Latency: 100, Overhead: 20, Gap: 500, NsPerByte: 0.01})
	for op := range collectives.Broadcast {
		choices := []collectives.Algorithm{{Name: "ring"}, {Name: "direct"}, {Name: "direct", Window: 2}}
		if op != collectives.AllToAll {
			choices = append(choices, collectives.Algorithm{Name: "halvingDoubling"})
		}
		if op == collectives.AllReduce {
			choices = append(choices, collectives.Algorithm{Name: "doubleBinaryTree"})
		}
		listed := oneOf(t, "dimensions listed", 2, 2, 2, 1, 0)
		s.Classic[op] = collectives.Implementation{Algorithms: rapid.SliceOfN(rapid.SampledFrom(choices), listed, listed).Draw(t, fmt.Sprint(op))}
		if listed == 0 {
			delete(s.Classic, op)
		}
	}
	return s
}

// randomClassicJob runs on two servers of four ranks, whose scripts disagree
// about times and so about the order of their queues.
func randomClassicJob(t *rapid.T) (collectives.Job, collectives.Options) {
	return randomJob(t, 8), collectives.Options{
		System: randomClassicSystem(t), Dimensions: []collectives.Dimension{{Size: 4, Bandwidth: 7}, {Size: 2, Bandwidth: 1}},
	}
}

func TestUnusableSystemsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*collectives.Options){
		"splits, queues or active chunks": func(o *collectives.Options) { o.System.Splits = 0 },
		"neither LIFO nor FIFO":           func(o *collectives.Options) { o.System.Policy = collectives.Highest },
		"delays or memory bandwidth":      func(o *collectives.Options) { o.System.Bus = &collectives.Bus{Gap: -1} },
		"one site":                        func(o *collectives.Options) { o.Lockstep = true },
		"hold 3 ranks":                    func(o *collectives.Options) { o.Dimensions = []collectives.Dimension{{Size: 3, Bandwidth: 1}} },
		"positive bandwidth":              func(o *collectives.Options) { o.Dimensions = []collectives.Dimension{{Size: 4}} },
		`no algorithm "spiral"`:           func(o *collectives.Options) { o.System = classicSystem("spiral") },
	} {
		tr := gpuRing(4, 1000)
		spoil(&tr.options)
		if _, _, _, err := tr.prepare(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
