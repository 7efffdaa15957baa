package systemfile

import (
	"context"
	"strings"
	"testing"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/netmodel"
)

// runEveryCollective may be refused, or reach the limit of time, but must not stall.
func runEveryCollective(t *testing.T, dimensions []netmodel.AnalyticalDimension, system collectives.System) {
	network, err := netmodel.NewAnalytical(dimensions)
	if err != nil {
		t.Fatal(err)
	}
	job := collectives.Job{Ranks: network.Layout().Ranks, Scripts: make([][]collectives.Step, 1)}
	if job.Ranks*job.Ranks*system.Splits > 1<<10 {
		return
	}
	for op := range collectives.Transfer {
		job.Calls = append(job.Calls, collectives.Call{Op: op, Bytes: 100_003, Group: collectives.Group{Stride: 1, Size: job.Ranks}})
		job.Scripts[0] = append(job.Scripts[0], collectives.Step{Kind: collectives.Issue, Call: int32(op)})
	}
	options := collectives.Options{System: &system, Lockstep: true}
	for _, d := range dimensions {
		options.Dimensions = append(options.Dimensions, collectives.Dimension{Size: d.Size, Bandwidth: d.RankBandwidth()})
	}
	if runtime, _, err := collectives.New(network, job, options); err == nil {
		if err := runtime.Run(context.Background(), nil); err != nil && !strings.Contains(err.Error(), "limit") {
			t.Fatal(err)
		}
	}
}

// isRefused checks that an error names the file.
func isRefused(t *testing.T, err error) bool {
	if err != nil && !strings.HasPrefix(err.Error(), "file:") {
		t.Fatalf("the error does not name the file: %v", err)
	}
	return err != nil
}

func FuzzSystem(f *testing.F) {
	greedy := strings.NewReplacer("oneHalvingDoubling", "halvingDoubling_ring").Replace(fullSystem)
	for _, seed := range []string{leastSystem, fullSystem, greedy, withJSON(`"L": 1e3, "peak-perf": [1]`), "{", "g:G::"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, _, err := ReadSystem("file", strings.NewReader(text)); !isRefused(t, err) {
			runEveryCollective(t, []netmodel.AnalyticalDimension{{Size: 2, Links: 2, LinkBandwidth: 1}, {Size: 4, Links: 2, LinkBandwidth: 3}}, s.System)
		}
	})
}

func FuzzNetwork(f *testing.F) {
	for _, seed := range []string{twoDimensions, strings.Replace(twoDimensions, "16", "3", 1), `{"units-count": []}`, "[]", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if dimensions, _, err := ReadNetwork("file", strings.NewReader(text)); !isRefused(t, err) {
			runEveryCollective(t, dimensions, collectives.DefaultSystem())
		}
	})
}
