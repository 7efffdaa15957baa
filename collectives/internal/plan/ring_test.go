package plan

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/internal/seeded"
)

// firstSends returns whom each rank sends to in a channel's first step.
func firstSends(spec Spec, g *Group, channel int) map[int32][]int32 {
	peers := map[int32][]int32{}
	for member := range g.Size {
		for _, block := range ringBlocks(spec, g, member, nil) {
			var stage Stage
			for index := 0; block.Channel == channel && len(stage.Sends) == 0; index++ {
				block.Stage(index, &stage)
			}
			for _, flow := range stage.Sends {
				peers[block.Node] = append(peers[block.Node], flow.Peer)
			}
		}
	}
	return peers
}

func TestRingsAreSimAIs(t *testing.T) {
	for _, c := range []struct {
		stride, channels, channel int
		ring                      []int32
	}{
		{1, 8, 0, []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}},
		{1, 8, 1, []int32{1, 2, 3, 4, 5, 6, 7, 0, 9, 10, 11, 12, 13, 14, 15, 8}},
		{1, 8, 2, []int32{2, 3, 4, 5, 6, 7, 0, 1, 10, 11, 12, 13, 14, 15, 8, 9}},
		{1, 8, 7, []int32{7, 0, 1, 2, 3, 4, 5, 6, 15, 8, 9, 10, 11, 12, 13, 14}},
		{4, 2, 0, []int32{0, 4, 8, 12}},
		{4, 2, 1, []int32{4, 0, 12, 8}},
		{8, 1, 0, []int32{0, 8}},
		{1, 4, 3, []int32{0, 1, 2, 3}},
	} {
		g := strided(newCluster(8, 1), 0, c.stride, len(c.ring))
		spec := Spec{Op: program.AllReduce, Bytes: 1 << 20}
		if got := len(ringBlocks(spec, g, 0, nil)); got != c.channels {
			t.Errorf("%v: got %d channels, want %d", c.ring, got, c.channels)
		}
		peers := firstSends(spec, g, c.channel)
		for i, rank := range c.ring {
			if want := c.ring[(i+1)%len(c.ring)]; !slices.Equal(peers[rank], []int32{want}) {
				t.Errorf("%v: rank %d sends to %v, want %d", c.ring, rank, peers[rank], want)
			}
		}
	}
}

func TestPXNLeavesAServerOnlyOnTheChannelsRail(t *testing.T) {
	seeded.Check(t, 100, func(t *rapid.T) {
		perServer, servers := rapid.IntRange(2, 8).Draw(t, "ranks per server"), rapid.IntRange(2, 4).Draw(t, "servers")
		g := strided(newCluster(perServer, 1), 0, 1, perServer*servers)
		op := rapid.SampledFrom([]program.Op{program.AllReduce, program.AllGather, program.ReduceScatter}).Draw(t, "op")
		channel := rapid.IntRange(0, perServer-1).Draw(t, "channel")
		crossings := 0
		for from, peers := range firstSends(Spec{Op: op, Bytes: 1 << 20, PXN: true}, g, channel) {
			for _, to := range peers {
				if serverOf(g, from) == serverOf(g, to) {
					continue
				}
				if crossings++; int(from)%perServer != channel || int(to)%perServer != channel {
					t.Fatalf("rank %d sends to rank %d", from, to)
				}
			}
		}
		if crossings != servers {
			t.Fatalf("the ring leaves a server %d times", crossings)
		}
	})
}
