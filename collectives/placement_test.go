package collectives_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
)

// The placement tests use four servers of four GPUs, on rails that meet in one
// spine, so that no hash of addresses picks a path.
const (
	gpusPerServer = 4
	firstNVSwitch = 4 * gpusPerServer
)

func symmetricTrial(t rapid.TB) trial { return railTrial(t, "-g 16 -gps 4 -psn 1") }

// movedNode returns where a node goes if each server n becomes servers[n].
func movedNode(node int32, servers []int) int32 {
	switch {
	case node < firstNVSwitch:
		return int32(servers[node/gpusPerServer]*gpusPerServer) + node%gpusPerServer
	case node < firstNVSwitch+int32(len(servers)):
		return int32(firstNVSwitch + servers[node-firstNVSwitch])
	default:
		return node
	}
}

func movedFlows(flows []netmodel.FlowRecord, servers []int) []netmodel.FlowRecord {
	flows = slices.Clone(flows)
	for i, f := range flows {
		flows[i].From, flows[i].To = movedNode(f.From, servers), movedNode(f.To, servers)
	}
	sortFlows(flows)
	return flows
}

// rewired plugs the same links into the switches in the order of the job's
// servers. A switch breaks ties by port, so the fabric is symmetric only then.
func rewired(tr trial) trial {
	topology := *tr.topology
	topology.Links = slices.Clone(topology.Links)
	for i, l := range topology.Links {
		topology.Links[i].A, topology.Links[i].B = int(movedNode(int32(l.A), tr.servers)), int(movedNode(int32(l.B), tr.servers))
	}
	tr.topology = &topology
	return tr
}

func TestAJobTakesTheSameTimeOnOtherServers(t *testing.T) {
	taken := coverage{}
	seeded.Check(t, 100, func(t *rapid.T) {
		tr := symmetricTrial(t)
		tr.config.MarkECN = false // each port draws its own random numbers
		if oneOf(t, "classic", false, false, true) {
			tr.job, tr.options = randomClassicJob(t)
		} else {
			tr.job = randomJob(t, 8)
			tr.options = collectives.Options{Algorithm: oneOf(t, "algorithm", "", "tree", "nvls", "nvls-tree"), PXN: rapid.Bool().Draw(t, "PXN")}
		}
		for _, tr.options.Replay = range []bool{false, true} {
			tr.servers = nil
			home := tr.finish(t)
			for _, tr.servers = range [][]int{{1, 2, 3, 0}, {3, 0, 2, 1}} {
				got, want := rewired(tr).finish(t), home
				want.Flows, want.Ports = movedFlows(home.Flows, tr.servers), got.Ports
				if text := difference(got.facts, want.facts); text != "" || got.status != want.status || got.volume != want.volume {
					t.Fatalf("on the servers %v, got %+v and %+v, want %+v and %+v: %s", tr.servers, got.status, got.volume, want.status, want.volume, text)
				}
			}
			taken["replay"] += int(min(home.status.Replayed, 1))
		}
	})
	taken.require(t, "replay")
}

func TestALockstepJobTakesTheSameTimeOnOtherNodes(t *testing.T) {
	dimensions := []netmodel.AnalyticalDimension{{Shape: netmodel.SwitchShape, Size: 12, Links: 1, LinkLatency: 100, LinkBandwidth: 10}}
	seeded.Check(t, 50, func(t *rapid.T) {
		var tr trial
		tr.job, tr.options = randomClassicJob(t)
		tr.options.Lockstep, tr.options.System.Boost = true, rapid.Bool().Draw(t, "boost")
		want := tr.runAnalytical(t, dimensions)
		tr.servers = rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}).Draw(t, "nodes")
		if text := difference(tr.runAnalytical(t, dimensions).facts, want.facts); text != "" || want.Failure != "" {
			t.Fatal(want.Failure, text)
		}
	})
}

func TestAStallNamesRanksAndTheNodesTheyWaitFor(t *testing.T) {
	tr := symmetricTrial(t).only(collectives.Call{Op: collectives.Transfer, Bytes: 9, Group: collectives.Group{Stride: 4, Size: 2}, To: 1})
	tr.job.Ranks, tr.job.Scripts, tr.servers = 8, [][]collectives.Step{5: {issue(0)}, 7: {}}, []int{3, 0}
	const want = "rank 5 waits in call 0 for 9 bytes from node 13 (channel 0, step 0)"
	if got := tr.attempt(t, engine.Never).Failure; !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRoutesAreCheckedBetweenThePlacedGPUs(t *testing.T) {
	tr := symmetricTrial(t).only(collectives.Call{Bytes: 8, Group: collectives.Group{Stride: 4, Size: 2}})
	tr.job.Ranks = 8
	tr.topology.Links = slices.DeleteFunc(tr.topology.Links, func(l netmodel.Link) bool { return l.A == 2 })
	for want, servers := range map[string][]int{"<nil>": {1, 2}, "rank 2 must send to rank 6": {3, 0}} {
		tr.servers = servers
		if _, _, _, err := tr.prepare(t); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("on the servers %v, got %v, want %s", servers, err, want)
		}
	}
}
