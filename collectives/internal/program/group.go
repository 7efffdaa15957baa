package program

import (
	"fmt"
	"iter"
	"slices"
)

// Group divides the ranks into sets of Size ranks that lie Stride apart. Rank r
// has the index r / Stride % Size in its set.
type Group struct {
	Stride, Size int
	// list, if not nil, holds the only ranks that the group divides, ascending. A rank's
	// place in it then stands for the rank. It is a pointer so that groups can be keys.
	list *[]int32
}

// Listed returns a group whose one set is the given ranks.
func Listed(ranks []int32) Group {
	return Group{Stride: 1, Size: len(ranks), list: new(slices.Sorted(slices.Values(ranks)))}
}

// IsListed reports whether a group divides only the ranks of a list.
func IsListed(g Group) bool { return g.list != nil }

// Within returns another division of the ranks that a group divides.
func Within(g Group, stride, size int) Group { return Group{stride, size, g.list} }

// Covered returns how many of a job's ranks a group divides.
func Covered(g Group, jobRanks int) int {
	if g.list == nil {
		return jobRanks
	}
	return len(*g.list)
}

// RankAt returns the rank at a place among those that a group divides.
func RankAt(g Group, place int) int32 {
	if g.list == nil {
		return int32(place)
	}
	return (*g.list)[place]
}

func placeOf(g Group, rank int32) int {
	if g.list == nil {
		return int(rank)
	}
	place, _ := slices.BinarySearch(*g.list, rank)
	return place
}

func isListedIn(g Group, rank int32) bool {
	_, found := slices.BinarySearch(*g.list, rank)
	return found
}

// Index returns a rank's index in its set.
func Index(g Group, rank int32) int { return placeOf(g, rank) / g.Stride % g.Size }

// First returns the lowest rank of a rank's set.
func First(g Group, rank int32) int32 { return Member(g, rank, 0) }

// Member returns the rank that has the given index in a rank's set.
func Member(g Group, rank int32, index int) int32 {
	place := placeOf(g, rank)
	return RankAt(g, place+(index-place/g.Stride%g.Size)*g.Stride)
}

// Firsts yields the lowest rank of each set.
func Firsts(g Group, jobRanks int) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for start := 0; start < Covered(g, jobRanks); start += Span(g) {
			for place := start; place < start+g.Stride; place++ {
				if !yield(RankAt(g, place)) {
					return
				}
			}
		}
	}
}

// Span returns the number of consecutive places over which the sets interleave.
func Span(g Group) int { return g.Stride * g.Size }

func checkList(g Group, ranks int) error {
	list := *g.list
	if g.Stride != 1 || g.Size != len(list) || g.Size == 0 || list[0] < 0 || int(list[g.Size-1]) >= ranks {
		return fmt.Errorf("its group is not a list of ranks from 0 to %d", ranks-1)
	}
	for place := 1; place < len(list); place++ {
		if list[place] == list[place-1] {
			return fmt.Errorf("its group lists rank %d twice", list[place])
		}
	}
	return nil
}
