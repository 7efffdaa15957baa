package plan

import (
	"math/bits"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/internal/seeded"
)

func TestClassicContributionsArriveExactlyOnce(t *testing.T) {
	cargoes := map[string]cargo{
		"ring": classicRingCargo, "direct": classicDirectCargo, "halvingDoubling": halvingDoublingCargo, "doubleBinaryTree": chunkCargo,
		"oneRing": classicRingCargo, "oneDirect": classicDirectCargo, "oneHalvingDoubling": halvingDoublingCargo,
	}
	for _, algorithm := range Classic() {
		t.Run(algorithm.Name, func(t *testing.T) {
			if cargoes[algorithm.Name] == nil {
				t.Fatal("the test does not know what this algorithm's flows carry")
			}
			seeded.Check(t, 100, func(t *rapid.T) {
				g := groups().Draw(t, "group")
				if algorithm.Unfit != nil && algorithm.Unfit(g) != "" {
					g = strided(g.Cluster, int(g.GPU(0)), int(g.GPU(1)-g.GPU(0)), 1<<bits.Len(uint(g.Size)))
				}
				spec := Spec{
					Op:            rapid.SampledFrom(algorithm.Ops).Draw(t, "op"),
					Bytes:         2 * int64(g.Size) * rapid.SampledFrom([]int64{1, 1000, 3<<20 + 7}).Draw(t, "half a share"),
					Anticlockwise: rapid.Bool().Draw(t, "anticlockwise"), RootFirst: rapid.Bool().Draw(t, "root first"),
					Window: rapid.IntRange(0, 5).Draw(t, "window"),
				}
				followData(t, takingWholeBuffers(algorithm.Algorithm), spec, g, cargoes[algorithm.Name])
			})
		})
	}
}

// takingWholeBuffers gives an all-gather the size that the harness speaks of.
func takingWholeBuffers(a Algorithm) Algorithm {
	return Algorithm{Blocks: func(spec Spec, g *Group, member int, blocks []ThreadBlock) []ThreadBlock {
		if spec.Op == program.AllGather {
			spec.Bytes /= int64(g.Size)
		}
		return a.Blocks(spec, g, member, blocks)
	}}
}

// behind returns the member some places upstream of a rank.
func behind(spec Spec, g *Group, rank int32, places int) int {
	if !spec.Anticlockwise {
		places = -places
	}
	return (memberOf(g, rank) + places + 2*g.Size) % g.Size
}

// classicRingCargo has an all-to-all take its shares one place, then two, and so on.
func classicRingCargo(spec Spec, g *Group, from int32, flow Flow) []move {
	if spec.Op != program.AllToAll {
		return inPlace(0, behind(spec, g, from, flow.Step))
	}
	distance, travelled := 1, flow.Step
	for ; travelled >= distance; distance++ {
		travelled -= distance
	}
	m := move{piece{index: flow.Step - 1, scratch: true}, piece{index: flow.Step, scratch: true}}
	if travelled == 0 {
		m.from = piece{index: memberOf(g, from)}
	}
	if travelled == distance-1 {
		m.to = piece{index: behind(spec, g, from, travelled)}
	}
	return []move{m}
}

func classicDirectCargo(spec Spec, g *Group, from int32, flow Flow) []move {
	if spec.Op == program.ReduceScatter || spec.Op == program.AllReduce && flow.Step < g.Size-1 {
		return inPlace(0, memberOf(g, flow.Peer))
	}
	return inPlace(0, memberOf(g, from))
}

// halvingDoublingCargo moves the pieces whose low bits are those of the receiver
// while halving, and those of the sender while doubling.
func halvingDoublingCargo(spec Spec, g *Group, from int32, flow Flow) (moves []move) {
	owner, peer := memberOf(g, from), memberOf(g, flow.Peer)
	lowBits := 2*(owner^peer) - 1
	if spec.Op != program.AllGather && 1<<flow.Step < g.Size {
		owner = peer
	}
	for index := range g.Size {
		if index&lowBits == owner&lowBits {
			moves = append(moves, inPlace(0, index)...)
		}
	}
	return moves
}

func TestClassicPeers(t *testing.T) {
	g := strided(newCluster(8, 1), 0, 1, 8)
	for _, c := range []struct {
		name   string
		blocks func(Spec, *Group, int, []ThreadBlock) []ThreadBlock
		spec   Spec
		member int
		want   []int32
	}{
		{"ring", classicRingBlocks, Spec{Op: program.AllGather}, 7, []int32{0, 0, 0, 0, 0, 0, 0}},
		{"ring backwards", classicRingBlocks, Spec{Op: program.AllGather, Anticlockwise: true}, 0, []int32{7, 7, 7, 7, 7, 7, 7}},
		{"direct backwards", directBlocks, Spec{Op: program.AllToAll, Anticlockwise: true}, 2, []int32{1, 0, 7, 6, 5, 4, 3}},
		{"halving and doubling", halvingDoublingBlocks, Spec{}, 5, []int32{4, 7, 1, 1, 7, 4}},
		{"under the last rank", binaryTreeBlocks, Spec{}, 3, []int32{7, 1, 5}},
		{"under the first rank", binaryTreeBlocks, Spec{RootFirst: true}, 4, []int32{0, 2, 6}},
	} {
		var got []int32
		block := c.blocks(c.spec, g, c.member, nil)[0]
		for index := range block.Stages {
			var stage Stage
			block.Stage(index, &stage)
			for _, flow := range stage.Sends {
				got = append(got, flow.Peer)
			}
		}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: member %d sends to %v, want %v", c.name, c.member, got, c.want)
		}
	}
}
