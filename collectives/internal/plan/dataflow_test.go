package plan

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives/internal/placement"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/internal/seeded"
)

// firstNVSwitch is above every GPU of the tests, in which a rank is on the GPU of its number.
const firstNVSwitch = 1000

func newCluster(ranksPerServer, switchesPerServer int) *Cluster {
	placed := placement.Identity(firstNVSwitch, ranksPerServer)
	return &Cluster{Placement: placed, NVLS: true, NVSwitches: func(rank int32) (nodes []int32) {
		for i := range switchesPerServer {
			nodes = append(nodes, int32(firstNVSwitch+placed.Server(rank)*switchesPerServer+i))
		}
		return nodes
	}}
}

// groups may start anywhere in a server and have any stride, or be any list, so servers hold
// different numbers of members.
func groups() *rapid.Generator[*Group] {
	return rapid.Custom(func(t *rapid.T) *Group {
		cluster := newCluster(rapid.SampledFrom([]int{8, 4, 1, 2, 3, 16}).Draw(t, "ranks per server"), rapid.IntRange(1, 4).Draw(t, "NVSwitches"))
		if rapid.IntRange(0, 3).Draw(t, "kind") == 3 {
			ranks := rapid.SliceOfNDistinct(rapid.Int32Range(0, 23), 2, 18, rapid.ID).Draw(t, "ranks")
			return newGroup(cluster, program.Listed(ranks), ranks[0])
		}
		return strided(cluster, rapid.IntRange(0, 9).Draw(t, "first"), rapid.IntRange(1, 5).Draw(t, "stride"), rapid.IntRange(2, 18).Draw(t, "size"))
	})
}

func TestEveryContributionArrivesExactlyOnce(t *testing.T) {
	cargoes := map[string]cargo{
		"ring": ringCargo, "direct": directCargo,
		"chain": chunkCargo, "send": chunkCargo, "tree": chunkCargo, "nvls": chunkCargo, "nvls-tree": chunkCargo,
	}
	for _, algorithm := range SimAI() {
		t.Run(algorithm.Name, func(t *testing.T) {
			if cargoes[algorithm.Name] == nil {
				t.Fatal("the test does not know what this algorithm's flows carry")
			}
			seeded.Check(t, 100, func(t *rapid.T) {
				g := groups().Draw(t, "group")
				if algorithm.Unfit != nil && algorithm.Unfit(g) != "" {
					t.Skip("the algorithm does not fit the group")
				}
				spec := Spec{
					Op:    rapid.SampledFrom(algorithm.Ops).Draw(t, "op"),
					Bytes: rapid.SampledFrom([]int64{1, 1000, 3<<20 + 7, 12 << 20}).Draw(t, "bytes"),
					PXN:   rapid.Bool().Draw(t, "PXN"),
					From:  rapid.IntRange(0, g.Size-1).Draw(t, "from"),
				}
				spec.To = (spec.From + rapid.IntRange(1, g.Size-1).Draw(t, "distance")) % g.Size
				followData(t, algorithm, spec, g, cargoes[algorithm.Name])
			})
		})
	}
}

func chunkCargo(_ Spec, _ *Group, _ int32, flow Flow) []move { return inPlace(flow.Channel, flow.Step) }

func directCargo(_ Spec, g *Group, from int32, flow Flow) []move {
	return []move{{piece{index: memberOf(g, flow.Peer)}, piece{index: memberOf(g, from)}}}
}

// ringCargo has the rank at place i send piece i - step. A PXN relay keeps what
// it passes on apart from its own buffer.
func ringCargo(spec Spec, g *Group, from int32, flow Flow) []move {
	ring := ringOrder(g, flow.Channel)
	place, peerPlace := slices.Index(ring, from), slices.Index(ring, flow.Peer)
	at := func(place int) piece {
		return piece{channel: flow.Channel, index: (place - flow.Step + 2*g.Size) % g.Size}
	}
	transit := piece{channel: flow.Channel, index: flow.Step, scratch: true}
	switch next := ring[(place+1)%g.Size]; {
	case flow.Peer == next:
		return []move{{at(place), at(place)}}
	case spec.PXN && serverOf(g, flow.Peer) == serverOf(g, from):
		return []move{{at(place), transit}}
	default:
		return []move{{transit, at(peerPlace + g.Size - 1)}}
	}
}

func serverOf(g *Group, rank int32) int { return g.Cluster.Placement.Server(rank) }

// ringOrder goes through the servers in turn, with each one's members rotated
// by the channel.
func ringOrder(g *Group, channel int) (ring []int32) {
	var own []int32
	for member := range g.Size {
		own = append(own, g.GPU(member))
		if member+1 == g.Size || serverOf(g, g.GPU(member+1)) != serverOf(g, own[0]) {
			ring, own = slices.Concat(ring, own[channel%len(own):], own[:channel%len(own)]), nil
		}
	}
	return ring
}

func strided(cluster *Cluster, first, stride, size int) *Group {
	ranks := make([]int32, size)
	for member := range ranks {
		ranks[member] = int32(first + member*stride)
	}
	return newGroup(cluster, program.Listed(ranks), ranks[0])
}
