package partition_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/partition"
)

func TestCut(t *testing.T) {
	for _, c := range []struct {
		name      string
		edges     []partition.Edge
		of        []int32
		lookahead engine.Time
	}{
		{"no edges", nil, []int32{0, 1, 2}, engine.Never},
		{"the shortest edge", []partition.Edge{{A: 0, B: 1, Delay: 9}, {A: 1, B: 2, Delay: 4}}, []int32{0, 1, 2}, 4},
		{"no delay joins", []partition.Edge{{A: 2, B: 0}, {A: 1, B: 2, Delay: 4}}, []int32{0, 1, 0}, 4},
		{
			"an edge inside an LP sets no look-ahead",
			[]partition.Edge{{A: 3, B: 2, Delay: 1, Keep: true}, {A: 2, B: 1}, {A: 1, B: 3, Delay: 2}, {A: 0, B: 3, Delay: 7}},
			[]int32{0, 1, 1, 1}, 7,
		},
		{"two groups joined late", []partition.Edge{{A: 2, B: 3}, {A: 0, B: 1}, {A: 3, B: 1}}, []int32{0, 0, 0, 0}, engine.Never},
	} {
		want := partition.Parts{Count: int(slices.Max(c.of)) + 1, Of: c.of, Lookahead: c.lookahead}
		if got := partition.Cut(len(c.of), c.edges); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, want %+v", c.name, got, want)
		}
	}
}

func TestSpread(t *testing.T) {
	for _, c := range []struct {
		name    string
		tiers   []int
		loads   []int64
		workers int
		want    []int
	}{
		{"idle LPs", make([]int, 6), make([]int64, 6), 3, []int{0, 0, 1, 1, 2, 2}},
		{"by load", make([]int, 4), []int64{900, 300, 300, 300}, 2, []int{0, 1, 1, 1}},
		{"each tier by itself", []int{0, 0, 2, 2}, []int64{5, 5, 500, 500}, 2, []int{0, 1, 0, 1}},
		{"a small tier goes to the lightest", []int{0, 0, 0, 1}, []int64{100, 90, 100, 50}, 3, []int{0, 1, 2, 1}},
		{"a large LP by itself", []int{0, 0, 0, 0, 1, 1}, []int64{50, 50, 50, 50, 400, 9}, 3, []int{0, 0, 1, 1, 2, 0}},
		{"more workers than LPs", []int{0, 1}, []int64{0, 0}, 4, []int{0, 1}},
	} {
		if got := partition.Spreader(c.tiers)(c.loads, c.workers); !slices.Equal(got, c.want) {
			t.Errorf("%s: owners %v, want %v", c.name, got, c.want)
		}
	}
}

func TestSpreadIsWithinOneLPOfEven(t *testing.T) {
	const heaviest = 1000
	random := rand.New(rand.NewPCG(1, 1))
	for workers := 1; workers <= 64; workers++ {
		loads, total := make([]int64, workers+random.IntN(500)), int64(0)
		for lp := range loads {
			loads[lp] = random.Int64N(heaviest)
			total += loads[lp] + 1
		}
		given := make([]int64, workers)
		for lp, owner := range partition.Spreader(make([]int, len(loads)))(loads, workers) {
			given[owner] += loads[lp]
		}
		if limit := total/int64(workers) + heaviest; slices.Max(given) > limit {
			t.Errorf("%d workers got %v, want at most %d each", workers, given, limit)
		}
	}
}

// Two servers of two GPUs each, on one switch.
func Example() {
	const theSwitch = 4
	edges := []partition.Edge{{A: 0, B: 1, Delay: 25, Keep: true}, {A: 2, B: 3, Delay: 25, Keep: true}}
	for gpu := range 4 {
		edges = append(edges, partition.Edge{A: gpu, B: theSwitch, Delay: 500})
	}
	parts := partition.Cut(5, edges)
	fmt.Println("LP of each node:", parts.Of)
	fmt.Println("look-ahead:", parts.Lookahead)

	spread := partition.Spreader([]int{0, 0, 1})
	fmt.Println("worker of each LP:", spread([]int64{900, 700, 400}, 2))
	// Output:
	// LP of each node: [0 0 1 1 2]
	// look-ahead: 500
	// worker of each LP: [0 1 1]
}
