package collectives_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/netmodel"
)

func TestAMalformedJobIsRefused(t *testing.T) {
	type steps = []collectives.Step
	pair, once := consecutive(2), steps{issue(0)}
	sum := collectives.Call{Bytes: 8, Group: pair}
	for _, c := range []struct {
		call   collectives.Call
		script steps
		want   string
	}{
		{collectives.Call{Op: 9, Bytes: 8, Group: pair}, once, "call 0: the operation or the order is unknown"},
		{collectives.Call{Order: 9, Bytes: 8, Group: pair}, once, "call 0: the operation or the order is unknown"},
		{collectives.Call{Group: collectives.Group{Stride: 1 << 32, Size: 1 << 32}}, once, "do not divide 2 ranks"},
		{collectives.Call{Op: collectives.Transfer, Bytes: 8, Group: pair, To: 2}, once, "from index 0 to 2, expected two different indices from 0 to 1"},
		{collectives.Call{Op: collectives.Transfer, Bytes: 8, Group: pair, From: -1}, once, "from index -1 to 0"},
		{collectives.Call{Op: collectives.Transfer, Bytes: 8, Group: pair}, once, "from index 0 to 0"},
		{sum, steps{issue(1)}, "step 0 of script 0 names call 1, and the job has 1 calls"},
		{sum, steps{{Kind: collectives.Wait, Call: -1}}, "names call -1"},
		{sum, steps{issue(0), issue(0)}, "step 1 of script 0 issues call 0 again"},
		{sum, steps{{Kind: collectives.Wait}, issue(0)}, "waits for call 0 before issuing it"},
		{sum, steps{{Kind: 9}}, "is of an unknown kind"},
		{sum, steps{compute(-1)}, "has a negative duration"},
	} {
		tr := railTrial(t, "-g 2 -gps 2").only(c.call)
		tr.job.Scripts = [][]collectives.Step{c.script}
		if _, _, _, err := tr.prepare(t); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestTooManyFlowsAtOnceAreRefused(t *testing.T) {
	const ranks = 16384
	direct := func(window int) func(*collectives.System) {
		return func(s *collectives.System) {
			s.Classic = map[collectives.Op]collectives.Implementation{
				collectives.AllReduce: {Algorithms: []collectives.Algorithm{{Name: "direct", Window: window}}},
			}
		}
	}
	usual := func(*collectives.System) {}
	for name, c := range map[string]struct {
		op     collectives.Op
		size   int
		change func(*collectives.System)
		flows  int // 0 if the job is accepted
	}{
		"all-to-all":           {collectives.AllToAll, 2048, usual, ranks * 2047},
		"just below the limit": {collectives.AllToAll, 1024, usual, 0},
		"chunks in turn":       {collectives.AllToAll, 1024, func(s *collectives.System) { s.Splits = 4 }, 0},
		"chunks together":      {collectives.AllToAll, 1024, func(s *collectives.System) { s.Splits, s.ActiveChunks = 4, 2 }, ranks * 1023 * 2},
		"ring":                 {collectives.AllReduce, ranks, usual, 0},
		"direct":               {collectives.AllReduce, ranks, direct(0), ranks * (ranks - 1)},
		"direct with a window": {collectives.AllReduce, ranks, direct(8), 0},
	} {
		network, err := netmodel.NewAnalytical([]netmodel.AnalyticalDimension{{Shape: netmodel.SwitchShape, Size: ranks, Links: 1, LinkBandwidth: 1}})
		if err != nil {
			t.Fatal(err)
		}
		system := collectives.DefaultSystem()
		c.change(&system)
		_, _, err = collectives.New(network, collectives.Job{
			Ranks: ranks, Calls: []collectives.Call{{Op: c.op, Bytes: mebibyte, Group: consecutive(c.size)}}, Scripts: [][]collectives.Step{{issue(0)}},
		}, collectives.Options{System: &system})
		want := "<nil>"
		if c.flows > 0 {
			want = fmt.Sprintf("%d flows in flight at once, over the limit of 16777216", c.flows)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
