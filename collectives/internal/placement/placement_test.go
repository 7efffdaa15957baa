package placement

import (
	"fmt"
	"strings"
	"testing"
)

func TestRanksFillTheServersInOrder(t *testing.T) {
	p, err := OnServers(3, 2, 8, []int{2, 0})
	if err != nil {
		t.Fatal(err)
	}
	for rank, want := range []struct {
		gpu, first, end int32
		server          int
	}{{4, 0, 2, 2}, {5, 0, 2, 2}, {0, 2, 3, 0}} {
		rank := int32(rank)
		first, end := p.Neighbours(rank)
		back, found := p.Rank(want.gpu)
		if p.GPU(rank) != want.gpu || p.Server(rank) != want.server || first != want.first || end != want.end || back != rank || !found {
			t.Errorf("rank %d is on GPU %d of server %d with the ranks from %d to %d, and %d comes back; want %+v",
				rank, p.GPU(rank), p.Server(rank), first, end, back, want)
		}
	}
	for _, node := range []int32{1, 3, 6, 100} {
		if rank, found := p.Rank(node); found {
			t.Errorf("node %d has rank %d, want none", node, rank)
		}
	}
}

func TestImpossiblePlacementsAreRefused(t *testing.T) {
	for want, servers := range map[string][]int{
		"cannot hold 4 ranks": {1}, "no server 4: the servers are 0 to 3": {0, 4}, "no server -1": {-1, 0}, "server 1 is named twice": {1, 1},
	} {
		if _, err := OnServers(4, 2, 8, servers); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
