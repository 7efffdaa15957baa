package collectives_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

// The times are SimAI 1.6's for rank 0. Where flows meet in a nanosecond, the
// order of ties may move a time by up to 0.5%.
func TestTimesAreSimAIs(t *testing.T) {
	const allReduce, allGather = collectives.AllReduce, collectives.AllGather
	for _, c := range []struct {
		name, gpus string
		op         collectives.Op
		group      collectives.Group
		cycle      int
		options    collectives.Options
		latency    engine.Time // in µs
		flows      int64
		time       engine.Time
		exact      bool
	}{
		{"ring", "8", allReduce, consecutive(8), 8, collectives.Options{}, 3, 896, 47_500, true},
		{"ring at SimAI's default latency", "8", allReduce, consecutive(8), 8, collectives.Options{}, 6000, 896, 84_005_500, true},
		{"NVLS", "8", allReduce, consecutive(8), 8, collectives.Options{NVLS: true}, 3, 64, 18_806, true},
		{"two servers", "16", allReduce, consecutive(16), 16, collectives.Options{}, 3, 3840, 113_172, false},
		{"PXN", "16", allReduce, consecutive(16), 16, collectives.Options{PXN: true}, 3, 4320, 117_110, false},
		{"all-gather", "16", allGather, consecutive(16), 16, collectives.Options{}, 3, 1920, 56_642, false},
		{"experts", "16", collectives.AllToAll, collectives.Group{Stride: 2, Size: 4}, 2, collectives.Options{}, 3, 48, 5319, true},
		{"data parallel", "16", allReduce, collectives.Group{Stride: 8, Size: 2}, 2, collectives.Options{}, 3, 32, 31_606, true},
	} {
		tr := railTrial(t, "-g "+c.gpus).only(collectives.Call{Op: c.op, Bytes: mebibyte, Group: c.group, Cycle: c.cycle, Tensor: c.group.Stride == 1})
		tr.options, tr.config.SendLatency = c.options, c.latency*engine.Microsecond
		r := tr.finish(t)
		got := r.Timelines[0].Finish
		if r.Counters.Flows != c.flows || c.exact && got != c.time || math.Abs(float64(got-c.time)) > 0.005*float64(c.time) {
			t.Errorf("%s: got %d flows in %d ns, want %d in %d", c.name, r.Counters.Flows, got, c.flows, c.time)
		}
	}
}

// tinyFlow is how long a flow of a few bytes takes through an NVSwitch: the
// memory bus, the send latency, and two links of 25 ns each way.
const tinyFlow = 10 + 3000 + 4*25

func TestEachHopOfATreeOrChainWaitsForTheLast(t *testing.T) {
	for _, c := range []struct {
		op        collectives.Op
		algorithm string
		finishes  []engine.Time
	}{
		// The chain's ranks finish as they send, which is before the round trip.
		{collectives.Broadcast, "", []engine.Time{tinyFlow - 100, 2*tinyFlow - 100, 3*tinyFlow - 100, 3 * tinyFlow}},
		// Every rank is the leaf of some channel: three hops up, and three down.
		{collectives.AllReduce, "tree", slices.Repeat([]engine.Time{6 * tinyFlow}, 4)},
	} {
		tr := railTrial(t, "-g 4 -gps 4").only(collectives.Call{Op: c.op, Bytes: 8, Group: consecutive(4)})
		tr.options.Algorithm = c.algorithm
		for rank, timeline := range tr.finish(t).Timelines {
			if timeline.Finish != c.finishes[rank] {
				t.Errorf("%s: rank %d finishes at %d ns, want %d", c.op, rank, timeline.Finish, c.finishes[rank])
			}
		}
	}
}

func TestDataMayArriveBeforeItsReceiver(t *testing.T) {
	const late = engine.Millisecond
	tr := railTrial(t, "-g 2 -gps 2").only(collectives.Call{Op: collectives.AllGather, Bytes: 2, Group: consecutive(2), UpdateDelay: 7})
	tr.job.Scripts = [][]collectives.Step{{issue(0)}, {compute(late), issue(0)}}
	r := tr.finish(t)
	// The late rank has its data already, and only has to send.
	if early, last := r.Timelines[0].Finish, r.Timelines[1].Finish; early != late+tinyFlow+7 || last != late+tinyFlow-100+7 {
		t.Errorf("the ranks finish at %d and %d ns", early, last)
	}
}

func TestChoiceOfAlgorithm(t *testing.T) {
	nvls, nvlsTree, pxn := collectives.Options{NVLS: true}, collectives.Options{NVLSTree: true}, collectives.Options{PXN: true}
	tensor := func(size int) collectives.Call { return collectives.Call{Group: consecutive(size), Tensor: true} }
	for _, c := range []struct {
		flags         string
		call          collectives.Call
		options       collectives.Options
		want, warning string
	}{
		{"", tensor(8), collectives.Options{}, "ring", ""},
		{"", tensor(8), nvls, "nvls", ""},
		{"-gt H800 -nsps 4", tensor(8), nvls, "nvls", ""},
		{"", tensor(4), nvls, "ring", "no tensor-parallel all-reduce on 8 or more ranks"},
		{"", collectives.Call{Group: consecutive(8)}, nvls, "ring", "--nvls (AS_NVLS_ENABLE) has no effect"},
		{"", collectives.Call{Op: collectives.AllGather, Group: consecutive(8), Tensor: true}, nvls, "ring", "--nvls (AS_NVLS_ENABLE) has no effect"},
		{"", tensor(16), nvls, "ring", "the group spans servers"},
		{"-gt H20", tensor(8), nvls, "ring", "neither H100 nor H800"},
		{"-nsps 0", tensor(8), nvls, "ring", "do not share NVSwitches"},
		{"", tensor(16), nvlsTree, "nvls-tree", ""},
		{"", tensor(8), nvlsTree, "ring", "no all-reduce across servers"},
		{"", tensor(16), collectives.Options{Algorithm: "tree", NVLSTree: true}, "tree", "--algorithm wins over it"},
		{"", tensor(16), pxn, "ring", ""},
		{"", tensor(8), pxn, "ring", "--pxn (AS_PXN_ENABLE) has no effect"},
		{"", collectives.Call{Group: collectives.Group{Stride: 8, Size: 2}}, pxn, "ring", "--pxn (AS_PXN_ENABLE) has no effect"},
		{"", collectives.Call{Op: collectives.AllToAll, Group: consecutive(16)}, pxn, "direct", "every flow has a route"},
		{"", tensor(2), collectives.Options{Algorithm: "nvls"}, "nvls", ""},
		{"", tensor(8), collectives.Options{Algorithm: "nvls-tree"}, "ring", "the group lies in one server"},
		{"", collectives.Call{Op: collectives.AllToAll, Group: consecutive(8)}, collectives.Options{Algorithm: "tree"}, "direct", "no such operation"},
	} {
		c.call.Bytes = 1024
		tr := railTrial(t, "-g 16 "+c.flags).only(c.call)
		tr.options = c.options
		r := tr.finish(t)
		got, warnings := r.Timelines[0].Calls[0].Algorithm, strings.Join(r.warnings, "\n")
		if got != c.want || !strings.Contains(warnings, c.warning) || len(r.warnings) != min(len(c.warning), 1) {
			t.Errorf("%+v: got %s and the warnings %q", c, got, warnings)
		}
	}
}

func TestVolumeIsWhatTheRunMoves(t *testing.T) {
	for _, c := range []struct {
		flags   string
		call    collectives.Call
		options collectives.Options
	}{
		{"-g 32", collectives.Call{Op: collectives.AllGather, Bytes: 4096, Group: consecutive(32)}, collectives.Options{PXN: true}},
		{"-g 24", collectives.Call{Op: collectives.AllToAll, Bytes: 4096, Group: consecutive(24)}, collectives.Options{}},
		{"-g 24", collectives.Call{Op: collectives.Broadcast, Bytes: 4096, Group: consecutive(24)}, collectives.Options{}},
		{"-g 24", collectives.Call{Bytes: 4096, Group: consecutive(24)}, collectives.Options{Algorithm: "tree"}},
		{"-g 24", collectives.Call{Bytes: 4096, Group: consecutive(24)}, collectives.Options{NVLSTree: true}},
		{"-g 24 -gps 24 -app 24", collectives.Call{Bytes: 4096, Group: consecutive(24)}, collectives.Options{Algorithm: "nvls"}},
		{"-g 16", collectives.Call{Op: collectives.Transfer, Bytes: 4096, Group: collectives.Group{Stride: 8, Size: 2}, To: 1}, collectives.Options{}},
		{"-g 16", collectives.Call{Op: collectives.Transfer, Group: collectives.Group{Stride: 8, Size: 2}, To: 1}, collectives.Options{}},
	} {
		tr := railTrial(t, c.flags).only(c.call)
		tr.job.Scripts, tr.options = [][]collectives.Step{{compute(1), issue(0)}, {compute(1), issue(0)}}, c.options
		r := tr.finish(t)
		if math.Round(r.volume.Flows) != float64(r.Counters.Flows) || math.Round(r.volume.Bytes) != float64(r.Counters.Bytes) {
			t.Errorf("%+v: the volume is %+v, but %d flows moved %d bytes", c, r.volume, r.Counters.Flows, r.Counters.Bytes)
		}
	}
}
