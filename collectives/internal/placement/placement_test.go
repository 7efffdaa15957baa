package placement

import (
	"fmt"
	"strings"
	"testing"
)

func TestRanksFillTheServersInOrder(t *testing.T) {
	p, err := OnGPUs([]int32{4, 5, 0}, 2, 8)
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
	for want, gpus := range map[string][]int32{
		"no GPU 8: the GPUs are 0 to 7": {0, 8}, "no GPU -1": {-1, 0}, "GPU 1 after GPU 1": {1, 1}, "GPU 0 after GPU 1": {1, 0}, "GPU 1 after GPU 2": {0, 2, 1},
	} {
		if _, err := OnGPUs(gpus, 2, 8); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAJobMayHaveAPartOfAServer(t *testing.T) {
	p, err := OnGPUs([]int32{6, 7, 0, 1, 2}, 4, 8)
	if err != nil {
		t.Fatal(err)
	}
	if first, end := p.Neighbours(3); first != 2 || end != 5 {
		t.Errorf("rank 3 is with the ranks from %d to %d, want 2 to 5", first, end)
	}
	if p.MayRelayThrough(3) || !p.MayRelayThrough(2) || !Identity(3, 4).MayRelayThrough(3) {
		t.Error("a GPU without a rank must relay only in a network that the job has to itself")
	}
}
