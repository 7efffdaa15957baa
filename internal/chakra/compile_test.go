package chakra

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	ct "github.com/weftsim/weft/internal/chakra/chakratest"
)

func plainOptions(ranks int) Options {
	return Options{Dims: []int{ranks}, ComputeScale: 1, CommScale: 1, Groups: Groups{"1": {[]int32{0, 1}}, "2": {[]int32{0, 1}}, "far": {[]int32{0, 9}}, "3": {[]int32{1}}}}
}

func compile(t *testing.T, options Options, ranks ...[]ct.Node) (*Program, string, error) {
	t.Helper()
	var files [][]byte
	for _, nodes := range ranks {
		files = append(files, ct.Encode(nodes...))
	}
	trace, err := readBytes(files...)
	if err != nil {
		t.Fatal(err)
	}
	p, warnings, err := trace.Compile(options)
	return p, strings.Join(warnings, "\n"), err
}

// describe gives each rank a line, on which a call shows its index, operation, ranks and bytes.
func describe(p *Program) string {
	var lines []string
	for _, nodes := range p.Job.Graphs.Nodes {
		var words []string
		for _, n := range nodes {
			if n.Kind == collectives.CallNode {
				call := p.Job.Calls[n.Call]
				words = append(words, fmt.Sprintf("%d:%s/%d/%d", n.Call, call.Op, call.Group.Size, call.Bytes))
			} else {
				words = append(words, fmt.Sprintf("%s/%d", [...]string{"gpu", "cpu", "", "hold", "delay"}[n.Kind], n.Duration))
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "\n")
}

func TestWhatEachNodeBecomes(t *testing.T) {
	timed := func(n ct.Node) ct.Node {
		n.Microseconds = 2
		return n
	}
	nodes := []ct.Node{
		ct.Compute(1, 0), ct.Compute(2, 3).With(ct.OnCPU()), ct.Compute(3, 3).With(ct.Int("num_ops", 8000), ct.Int("tensor_size", 100)),
		timed(ct.Node{ID: 4}), timed(ct.Node{ID: 5, Type: ct.LoadType}), timed(ct.Node{ID: 6, Type: ct.CollectiveType}),
		timed(ct.Collective(7, ct.Reduce, 8)), timed(ct.Collective(8, ct.AllGather, 8)), ct.Node{ID: 9, Type: ct.CollectiveType}.With(ct.Int("comm_type", ct.Barrier)),
	}
	for _, c := range []struct {
		change        func(*Options)
		want, warning string
	}{
		{func(*Options) {}, "gpu/1 cpu/3000 gpu/3000 hold/0 hold/2000 hold/2000 hold/2000 0:all_gather/2/16 1:all_reduce/2/4 2:sendrecv/2/1", "a reduce, a gather or a scatter (2 in"},
		{func(o *Options) { o.ClassicGather, o.ComputeScale, o.CommScale = true, 2, 3 },
			"gpu/2 cpu/6000 gpu/6000 hold/0 hold/2000 hold/2000 hold/2000 0:all_gather/2/24 1:all_reduce/2/12 2:sendrecv/2/1", "remote memory"},
		{func(o *Options) { o.OperationsPerNs, o.MemoryBytesPerNs = 100, 2 }, "gpu/1 cpu/3000 gpu/80 ", "neither num_ops nor tensor_size"},
		{func(o *Options) { o.OperationsPerNs, o.MemoryBytesPerNs = 100, 1 }, "gpu/1 cpu/3000 gpu/100 ", ""},
		{func(o *Options) { o.ReplayOnly = true }, "gpu/1 cpu/3000 gpu/3000 hold/0 hold/2000 hold/2000 hold/2000 hold/2000 hold/0 delay/2000", ""},
		{func(o *Options) { o.Groups["0"] = o.Groups["3"] }, "gpu/1", `the group "0" always holds all 2 ranks`},
	} {
		options := plainOptions(2)
		c.change(&options)
		p, warnings, err := compile(t, options, append(slices.Clone(nodes), timed(ct.Receive(10, 1, 0))), append(slices.Clone(nodes), ct.Send(10, 0, 0)))
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(p); !strings.HasPrefix(got, c.want) || !strings.Contains(warnings, c.warning) {
			t.Errorf("got %s\nwant %s\nwith the warnings %s", got, c.want, warnings)
		}
	}
}

func TestCallsAreMatchedByGroupOperationAndSize(t *testing.T) {
	reduce := func(id uint64, bytes int64) ct.Node { return ct.Collective(id, ct.AllReduce, bytes) }
	tagged := func(n ct.Node) ct.Node { return n.With(ct.Int("comm_tag", 7)) }
	for name, c := range map[string]struct {
		first, second []ct.Node
		want          string
		nextAlike     []int32
	}{
		"alike calls are a series": {
			[]ct.Node{reduce(1, 8), reduce(2, 16), reduce(3, 8)}, []ct.Node{reduce(1, 16), reduce(2, 8), reduce(3, 8)},
			"0:all_reduce/2/8 1:all_reduce/2/16 0:all_reduce/2/8\n1:all_reduce/2/16 0:all_reduce/2/8 0:all_reduce/2/8", []int32{2, 0, 0}},
		"two names are two communicators": {
			[]ct.Node{reduce(1, 8).With(ct.Group("1")), reduce(2, 8).With(ct.Group("2"))}, []ct.Node{reduce(1, 8).With(ct.Group("2")), reduce(2, 8).With(ct.Int("pg_name", 1))},
			"0:all_reduce/2/8 1:all_reduce/2/8\n1:all_reduce/2/8 0:all_reduce/2/8", []int32{0, 0}},
		"all-to-alls go by the order of dependencies, and take the largest size": {
			[]ct.Node{ct.Collective(1, ct.AllToAll, 8), ct.Collective(2, ct.AllToAll, 16)}, []ct.Node{ct.Collective(1, ct.AllToAll, 8).After(2), ct.Collective(2, ct.AllToAll, 32)},
			"0:alltoall/2/32 1:alltoall/2/16\n1:alltoall/2/16 0:alltoall/2/32", []int32{0, 0}},
		"messages go by their tags, and take their sender's size": {
			[]ct.Node{tagged(ct.Receive(1, 1, 99)), ct.Receive(2, 1, 8)}, []ct.Node{ct.Send(1, 0, 8), tagged(ct.Send(2, 0, 16))},
			"0:sendrecv/2/16 1:sendrecv/2/8\n1:sendrecv/2/8 0:sendrecv/2/16", []int32{0, 0}},
	} {
		p, warnings, err := compile(t, plainOptions(2), c.first, c.second)
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(p); got != c.want || !slices.Equal(p.Job.Graphs.NextAlike, c.nextAlike) || strings.Contains(warnings, "different sizes") != strings.Contains(name, "take") {
			t.Errorf("%s: got\n%s\n%v %s", name, got, p.Job.Graphs.NextAlike, warnings)
		}
	}
}

func TestGroupsComeFromTheUserFromMetadataOrFromDimensions(t *testing.T) {
	metadata := func(list string) ct.Node { return ct.Node{Type: ct.MetadataType, Inputs: "['" + list + "']"} }
	in := func(id uint64, attribute []byte) ct.Node { return ct.Collective(id, ct.AllReduce, 8).With(attribute) }
	common := []ct.Node{in(1, ct.Group("own")), in(2, ct.Group("all")), in(3, ct.Involved(false, true)), in(4, ct.Involved(true))}
	options := plainOptions(4)
	options.Dims = []int{2, 2}
	p, _, err := compile(t, options,
		slices.Concat(common, []ct.Node{in(5, ct.Group("1")), metadata(`[{"pg_name": "own", "ranks": [0, 3]}, {"pg_name": "all", "ranks": []}, {"pg_name": "1", "ranks": [0]}]`)}),
		slices.Concat(common, []ct.Node{in(5, ct.Group("1")), metadata(`[{"pg_name": "own", "ranks": [1, 2]}]`)}),
		append(slices.Clone(common), metadata(`[{"pg_name": "own", "ranks": [1, 2]}]`)),
		common)
	if err != nil {
		t.Fatal(err)
	}
	want := "hold/0 0/2 1/4 2/2 3/4 4/2\nhold/0 5/2 1/4 6/2 3/4 4/2\nhold/0 5/2 1/4 2/2 3/4\n0/2 1/4 6/2 3/4"
	if got := strings.NewReplacer(":all_reduce", "", "/8", "").Replace(describe(p)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestRanksThatDoNotFitTogetherAreRefused(t *testing.T) {
	reduce := ct.Collective(5, ct.AllReduce, 8)
	for want, ranks := range map[string][2][]ct.Node{
		`t.0.et: node 2 ("send"): no receive matches this send`:                        {{ct.Send(1, 1, 8), ct.Send(2, 1, 8)}, {ct.Receive(1, 0, 8)}},
		`t.1.et: node 1 ("receive"): no send matches this receive`:                     {nil, {ct.Receive(1, 0, 8)}},
		"its message has rank 2 at the other end, and the last rank is 1":              {{ct.Send(1, 2, 8)}},
		`t.1.et: node 5 ("collective"): not all ranks join this collective`:            {nil, {reduce}},
		`t.0.et: node 5 ("collective"): found all_reduce of 8 bytes, expected 9 as in`: {{reduce}, {ct.Collective(6, ct.AllReduce, 9)}},
		`t.0.et: node 5 ("collective"): its group "7" is unknown`:                      {{reduce.With(ct.Group("7"))}},
		`its group "far" holds rank 9, and the last rank is 1`:                         {{reduce.With(ct.Group("far"))}},
		`its group "3" does not hold the file's own rank, 0`:                           {{reduce.With(ct.Group("3"))}},
		"over the limit of 2^50": {{ct.Collective(1, ct.AllGather, 1<<50)}, {ct.Collective(1, ct.AllGather, 1<<50)}},
	} {
		_, _, err := compile(t, plainOptions(2), ranks[0], ranks[1])
		wantError(t, err, want)
	}
}
