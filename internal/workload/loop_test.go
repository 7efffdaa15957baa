package workload

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
)

const (
	quietRow = "quiet -1 100 NONE 0 20 NONE 0 3 NONE 0 7"
	busyRow  = "busy -1 100 ALLTOALL 5000 20 ALLGATHER 600 3 ALLREDUCE 70000 7"
	tp2      = "HYBRID_TRANSFORMER model_parallel_NPU_group: 2"
	tp2Again = "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2"
)

func sixteenGPUs() Options { return Options{GPUs: 16, Dims: []int{8, 2}, NVSwitches: 2} }

func TestRowWithoutCollectivesTakesItsComputeAndThreeNanoseconds(t *testing.T) {
	for _, header := range []string{tp2, tp2Again} {
		a := accountIdeal(t, mustCompile(t, file(header, slices.Repeat([]string{quietRow}, 5)...), sixteenGPUs()))
		if a.Step != 5*126 || a.Compute != 5*123 || a.Exposed != 0 {
			t.Errorf("%s: step %d, compute %d, exposed %d", header, a.Step, a.Compute, a.Exposed)
		}
	}
}

func TestLoopOfEachPolicy(t *testing.T) {
	const blocking = "F0 +F0 ?F0 . F1 +F1 ?F1 . "
	tests := []struct {
		header  string
		classic bool
		passes  int
		want    string
	}{
		{tp2, false, 1, blocking + "I1 +I1 ?I1 . W1 +W1 . I0 +I0 ?I0 . W0 +W0 . ?W0 ?W1"},
		{tp2, true, 1, blocking + "I1 +I1 . W1 +W1 ?I1 . I0 +I0 . W0 +W0 ?I0 . ?W0 ?W1"},
		{"DATA", true, 2, "F0 . F1 . W1 +W1 . I1 . W0 +W0 . ?W0 F0 . ?W1 F1 . W1 +W1 . I1 . W0 +W0 . ?W0 ?W1"},
		{"MODEL", false, 1, blocking + "I1 +I1 . W1 ?I1 . I0 . W0 ."},
		{"HYBRID_DATA_MODEL", true, 1, blocking + "I1 +I1 . W1 +W1 ?I1 . I0 . W0 +W0 . ?W0 ?W1"},
		{"HYBRID_MODEL_DATA", false, 1, blocking + "I1 +I1 . W1 +W1 ?I1 . I0 . W0 +W0 . ?W0 ?W1"},
		{"DISTRIBUTED_INFERENCE", true, 1, strings.TrimSpace(blocking)},
		{"MICRO", false, 1, "+W0 ?W0 +W1 ?W1"},
		{"MICRO", true, 3, "+W0 +W0 +W0 ?W0 ?W0 ?W0"},
		{"HYBRID_DLRM 0", true, 1, "F0 +F0 ?F0 . F1 . W1 +W1 . I1 +I0 . W0 +W0 ?I0 . ?W0 ?W1"},
		{"HYBRID_DLRM_ENHANCED DLRM_LAST_BOTTOM_LAYER: 0", false, 1, "F0 +F0 ?F0 . F1 . W1 +W1 . I1 +I0 . W0 +W0 . ?W0 ?I0 ?W1"},
	}
	for _, tt := range tests {
		o := sixteenGPUs()
		o.Classic, o.Passes = tt.classic, tt.passes
		if got := trace(mustCompile(t, file(tt.header, busyRow, busyRow), o), 0); got != tt.want {
			t.Errorf("%s, classic %t:\n got %s\nwant %s", tt.header, tt.classic, got, tt.want)
		}
	}
}

func TestEmbeddingExchangeOverlapsTheBottomLayers(t *testing.T) {
	p := mustCompile(t, file("HYBRID_DLRM 1", busyRow, quietRow, quietRow), sixteenGPUs())
	const want = "F0 +F0 . F1 ?F0 . F2 . W2 . I2 +I0 . W1 . I1 . W0 +W0 ?I0 . ?W0"
	if got := trace(p, 0); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOnlyTheClassicLoopForcesAnOrder(t *testing.T) {
	const none, lifo, fifo, highest = collectives.DefaultOrder, collectives.LIFO, collectives.FIFO, collectives.Highest
	tests := []struct {
		header  string
		classic bool
		want    []collectives.Order
	}{
		{tp2, true, []collectives.Order{none, none, lifo, fifo, lifo, fifo}},
		{"HYBRID_DLRM 0", true, []collectives.Order{highest, none, highest, none}},
		{"HYBRID_DLRM 0", false, []collectives.Order{none, none, none, none}},
	}
	for _, tt := range tests {
		var got []collectives.Order
		for _, call := range mustCompile(t, file(tt.header, busyRow, busyRow), Options{GPUs: 4, Classic: tt.classic}).Job.Calls {
			got = append(got, call.Order)
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s, classic %t: got %v, want %v", tt.header, tt.classic, got, tt.want)
		}
	}
}

func TestEveryCheckpointCounts(t *testing.T) {
	const row = "r -1 100 ALLREDUCE 5000 20 NONE 0 0 NONE 0 0"
	text := file(tp2Again+" checkpoints: 2 3 0 checkpoint_initiates: 3 2 4 3", row, row, row, row, row)
	p := mustCompile(t, text, sixteenGPUs())
	const want = ". F3 +F3 ?F3 . I4 . . . I3 . . . F0 +F0 ?F0 . F1 +F1 ?F1 . I2 . . I1 . . I0 . ."
	if got := trace(p, 0); !strings.HasSuffix(got, "F4 +F4 ?F4 . "+want) {
		t.Errorf("got %s, want it to end in %s", got, want)
	}
	a := accountIdeal(t, p)
	for row, runs := range []engine.Time{2, 2, 1, 2, 1} {
		if fwd := a.Layers[row].Fwd; fwd.Compute != runs*100 || fwd.Comm != runs*5000 {
			t.Errorf("row %d: %+v, want %d runs", row, fwd, runs)
		}
	}
}

func TestCallOfEachColumn(t *testing.T) {
	type group = collectives.Group
	const moeRow = "moe -1 1 ALLTOALL_EP 8192 1 BROADCAST_DP_EP 16 1 REDUCESCATTER_DP_EP 32 9"
	tests := []struct {
		name, text string
		want       []collectives.Call
	}{
		{"plain", file(tp2, busyRow), []collectives.Call{
			{Op: collectives.AllToAll, Bytes: 5000, Group: group{Stride: 1, Size: 2}, UpdateDelay: 7, Cycle: 2, Tensor: true},
			{Op: collectives.AllGather, Bytes: 600, Group: group{Stride: 1, Size: 2}, UpdateDelay: 7, Cycle: 2, Tensor: true},
			{Op: collectives.AllReduce, Bytes: 70000, Group: group{Stride: 2, Size: 8}, UpdateDelay: 7, Queue: 1, Cycle: 9},
		}},
		{"experts", file(tp2+" ep: 4", moeRow), []collectives.Call{
			{Op: collectives.AllToAll, Bytes: 8192, Group: group{Stride: 2, Size: 4}, UpdateDelay: 9, Cycle: 2},
			{Op: collectives.Broadcast, Bytes: 16, Group: group{Stride: 8, Size: 2}, UpdateDelay: 9, Cycle: 2},
			{Op: collectives.ReduceScatter, Bytes: 32, Group: group{Stride: 8, Size: 2}, UpdateDelay: 9, Queue: 1, Cycle: 9},
		}},
		{"experts at tp 1", file("HYBRID_TRANSFORMER model_parallel_NPU_group: 1 ep: 16", moeRow), []collectives.Call{
			{Op: collectives.AllToAll, Bytes: 8192, Group: group{Stride: 1, Size: 16}, UpdateDelay: 9, Cycle: 1},
		}},
		{"small forward sizes are raised and empty ones are free", file(tp2Again, "r -1 1 ALLREDUCE 4 1 ALLREDUCE 0 1 ALLGATHER 0 9"), []collectives.Call{
			{Op: collectives.AllReduce, Bytes: 4096, Group: group{Stride: 1, Size: 2}, UpdateDelay: 9, Cycle: 2, Tensor: true},
		}},
	}
	for _, tt := range tests {
		if got := mustCompile(t, tt.text, sixteenGPUs()).Job.Calls; !slices.Equal(got, tt.want) {
			t.Errorf("%s:\n got %+v\nwant %+v", tt.name, got, tt.want)
		}
	}
}

func TestDimensionsOfEachPolicy(t *testing.T) {
	all, first, rest := collectives.Group{Stride: 1, Size: 32}, collectives.Group{Stride: 1, Size: 4}, collectives.Group{Stride: 4, Size: 8}
	tests := []struct {
		header, rowPolicy string
		want              []collectives.Group // of the forward call, then the weight gradient's
	}{
		{"DATA", "", []collectives.Group{all}},
		{"MODEL", "", []collectives.Group{all}},
		{"HYBRID_DATA_MODEL", "", []collectives.Group{first, rest}},
		{"HYBRID_MODEL_DATA", "", []collectives.Group{rest, first}},
		{"HYBRID_CUSTOMIZED", "HYBRID_MODEL_DATA", []collectives.Group{rest, first}},
		{"HYBRID_CUSTOMIZED", "DATA", []collectives.Group{{Stride: 1, Size: 1}, all}},
		{"HYBRID_TRANSFORMER model_parallel_NPU_group: 8", "", []collectives.Group{{Stride: 1, Size: 8}, {Stride: 8, Size: 4}}},
	}
	for _, tt := range tests {
		text := file(tt.header, "r -1 1 ALLGATHER 64 1 NONE 0 1 ALLREDUCE 64 1 "+tt.rowPolicy)
		var got []collectives.Group
		for _, call := range mustCompile(t, text, Options{GPUs: 32, Dims: []int{4, 4, 2}, Classic: true}).Job.Calls {
			got = append(got, call.Group)
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s %s: got %v, want %v", tt.header, tt.rowPolicy, got, tt.want)
		}
	}
}

func TestScalesRoundDown(t *testing.T) {
	o := sixteenGPUs()
	o.ComputeScale, o.CommScale = 0.5, 2
	got := accountIdeal(t, mustCompile(t, file(tp2, busyRow), o)).Layers[0].WG
	if got.Compute != 1 || got.Bytes != 140000 || got.Comm != 140007 {
		t.Errorf("got %+v", got)
	}
}

func TestCompileRefusals(t *testing.T) {
	const longRow = "r -1 1125899906842624 NONE 0 0 NONE 0 0 NONE 0 0"
	tests := []struct {
		text    string
		options Options
		want    string
	}{
		{file(tp2, quietRow), Options{GPUs: 7}, "w.txt:1: model_parallel_NPU_group 2 does not divide the topology's 7 GPUs"},
		{file("\n"+tp2+" pp: 3", quietRow), Options{GPUs: 8}, "w.txt:2: model_parallel_NPU_group 2 x pp 3 does not divide"},
		{file(tp2+" ep: 8", quietRow), Options{GPUs: 8}, "ep 8 does not divide the data-parallel size 4"},
		{file(tp2, quietRow), Options{GPUs: 6, Dims: []int{3, 2}, Classic: true}, "does not fit the dimensions [3 2]"},
		{file(tp2, quietRow), Options{GPUs: 8, Dims: []int{2, 2}}, "hold 4 ranks but the topology has 8"},
		{file(tp2, quietRow), Options{}, "no GPUs"},
		{file(tp2, quietRow), Options{GPUs: 2, Passes: -1}, "-1 passes"},
		{file(tp2, quietRow), Options{GPUs: 2, Passes: math.MaxInt}, "over the limit of 8000000"},
		{file(tp2, quietRow), Options{GPUs: 2, ComputeScale: math.NaN()}, "compute scale of NaN"},
		{file(tp2, quietRow), Options{GPUs: 2, CommScale: -1}, "communication scale of -1"},
		{file(tp2, busyRow), Options{GPUs: 2, CommScale: 1e30}, "row 0 (busy) fwd: 5000 bytes x 1e+30 is outside the limit"},
		{file(tp2, longRow), Options{GPUs: 2, ComputeScale: 2}, "is outside the limit"},
		{file(tp2, longRow), Options{GPUs: 2, Passes: 1 << 14}, "the limit of simulated time"},
	}
	for _, tt := range tests {
		_, _, err := mustRead(t, tt.text).Compile(tt.options)
		wantError(t, err, tt.want)
	}
}

func TestCompileWarnings(t *testing.T) {
	tests := []struct{ text, want string }{
		{file(tp2+" all_gpus: 64", quietRow), "w.txt:1: all_gpus is 64 but the topology has 16 GPUs"},
		{file("DATA", busyRow, busyRow), "DATA leaves out 3 of the file's collectives, first the fwd ALLTOALL of row 0 (busy)"},
		{file(tp2+" pp: 2 ga: 2", busyRow, busyRow, busyRow), "row 2 (busy) looks like part of a micro-batch but runs once"},
	}
	for _, tt := range tests {
		_, warnings, err := mustRead(t, tt.text).Compile(sixteenGPUs())
		if err != nil {
			t.Fatal(err)
		}
		wantWarning(t, warnings, tt.want)
	}
}

func TestNames(t *testing.T) {
	p := mustCompile(t, file(tp2+" pp: 2", busyRow), sixteenGPUs())
	for _, tt := range [][2]string{
		{p.CallName(0), "busy (row 0, micro-batch 0) fwd alltoall on TP"},
		{p.CallName(1), "activations of micro-batch 0 from stage 0 to 1"},
		{p.GroupName(1), "PP"},
		{p.StepName(0, 0), "busy (row 0, micro-batch 0) fwd compute"},
		{p.StepName(0, 6), "wait for gradients of micro-batch 0 from stage 1 to 0"},
	} {
		if tt[0] != tt[1] {
			t.Errorf("got %q, want %q", tt[0], tt[1])
		}
	}
}
