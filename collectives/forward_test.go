package collectives_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
)

// spinelessTrial has rails that nothing joins, and PXN on.
func spinelessTrial(t rapid.TB, flags string) trial {
	tr := railTrial(t, flags)
	nodes := tr.topology.Nodes
	tr.topology.Links = slices.DeleteFunc(tr.topology.Links, func(l netmodel.Link) bool {
		return nodes[l.A] == netmodel.Switch && nodes[l.B] == netmodel.Switch
	})
	tr.options.PXN = true
	return tr
}

func TestPXNSendsEachShareFromTheReceiversRail(t *testing.T) {
	const perServer, ranks, share = 4, 12, 1000
	r := spinelessTrial(t, "-g 12 -gps 4").only(collectives.Call{Op: collectives.AllToAll, Bytes: ranks * share, Group: consecutive(ranks)}).finish(t)
	var got [ranks][ranks]int
	for _, flow := range r.Flows {
		got[flow.From][flow.To] += int(flow.Bytes) / share
	}
	for from := range ranks {
		for to := range ranks {
			want := 0
			switch sameServer, sameRail := from/perServer == to/perServer, from%perServer == to%perServer; {
			case sameServer && !sameRail:
				want = ranks / perServer // one for each GPU of that rail
			case sameRail && !sameServer:
				want = perServer // one from each GPU of this server
			}
			if got[from][to] != want {
				t.Errorf("GPU %d sent %d shares to GPU %d, want %d", from, got[from][to], to, want)
			}
		}
	}
	if len(r.warnings) > 0 || r.volume.Flows != float64(len(r.Flows)) {
		t.Errorf("got the warnings %q, and a volume of %+v for %d flows", r.warnings, r.volume, len(r.Flows))
	}
}

func TestARelayAddsOneNVLinkFlowAndNeedNotTakePart(t *testing.T) {
	send := func(from int) trialResult {
		tr := spinelessTrial(t, "-g 4 -gps 2").only(collectives.Call{Op: collectives.Transfer, Bytes: 8, Group: consecutive(4), From: from, To: 3})
		tr.job.Scripts = make([][]collectives.Step, 4)
		tr.job.Scripts[from], tr.job.Scripts[3] = []collectives.Step{issue(0)}, []collectives.Step{issue(0)}
		return tr.finish(t)
	}
	const memoryBus = 10 // which the relay is spared
	if relayed, direct := send(0).Timelines[3].Finish, send(1).Timelines[3].Finish; relayed != direct+tinyFlow-memoryBus {
		t.Errorf("got %d ns through a relay and %d ns without, want %d more", relayed, direct, tinyFlow-memoryBus)
	}
}

func TestAMissingRouteNamesPXNOnlyIfThatHelps(t *testing.T) {
	for flags, helps := range map[string]bool{"": true, "-nsps 0": false} {
		for _, op := range []collectives.Op{collectives.AllReduce, collectives.AllToAll, collectives.Broadcast, collectives.Transfer} {
			tr := spinelessTrial(t, "-g 4 -gps 2 "+flags).only(collectives.Call{Op: op, Bytes: 64, Group: consecutive(4), To: 3})
			tr.options.PXN = false
			if _, _, _, err := tr.prepare(t); !strings.Contains(fmt.Sprint(err), "no route") || strings.Contains(fmt.Sprint(err), "--pxn") != helps {
				t.Errorf("%s %s: got %v", op, flags, err)
			}
		}
	}
}

func TestPXNRunsAnyJobOnRailsWithoutSpines(t *testing.T) {
	taken := coverage{}
	seeded.Check(t, 200, func(t *rapid.T) {
		tr := spinelessTrial(t, "-g 8 -gps 4")
		switch oneOf(t, "job", "nccl", "nccl", "classic", "crowded") {
		case "classic":
			tr.job, tr.options = randomClassicJob(t)
			tr.options.Dimensions = oneOf(t, "dimensions", []collectives.Dimension{{Size: 8, Bandwidth: 1}, {Size: 1, Bandwidth: 1}}, tr.options.Dimensions)
		case "crowded":
			tr.job = crowdedJob(t)
			tr.job.Calls = append(tr.job.Calls, collectives.Call{Op: collectives.Transfer, Bytes: 400_000, Group: consecutive(8), To: 6})
			for _, rank := range []int{0, 6} {
				tr.job.Scripts[rank] = slices.Insert(tr.job.Scripts[rank], 0, issue(int32(len(tr.job.Calls)-1)))
			}
		default:
			tr = spinelessTrial(t, oneOf(t, "cluster", "-g 8 -gps 4", "-g 12 -gps 4", "-g 6 -gps 2"))
			tr.job, tr.options.System = randomJob(t, tr.job.Ranks), randomSystem(t)
			tr.options.Algorithm = oneOf(t, "algorithm", "", "tree", "nvls", "nvls-tree")
		}
		tr.options.PXN = true
		r := taken.compare(t, tr.options, func(options collectives.Options) trialResult {
			tr.options = options
			return tr.finish(t)
		})
		if !slices.ContainsFunc(r.warnings, func(w string) bool { return strings.HasPrefix(w, "--pxn") }) {
			taken["PXN"]++
		}
	})
	taken.require(t, "replay", "PXN")
}
