package astra

import "github.com/weftsim/weft/collectives/internal/program"

// partsOf returns, for each dimension, the group on which a call's phase there would run.
//
// A listed group is a smaller grid if it holds every combination of its members'
// coordinates, and then has a phase in each dimension. Any other is one set in the
// highest dimension that it spans, of those for which so many algorithms are named.
func partsOf(group program.Group, dimensions []dimension, algorithms int) []program.Group {
	parts := make([]program.Group, len(dimensions))
	if !program.IsListed(group) {
		for i, d := range dimensions {
			parts[i] = d.Group
		}
		return parts
	}
	combinations, highest := 1, 0
	for i, d := range dimensions {
		coordinates := map[int]bool{}
		for place := range group.Size {
			coordinates[program.Index(d.Group, program.RankAt(group, place))] = true
		}
		parts[i] = program.Within(group, combinations, len(coordinates))
		if combinations *= len(coordinates); len(coordinates) > 1 && d.physical < algorithms {
			highest = i
		}
	}
	if combinations != group.Size {
		for i := range parts {
			parts[i] = program.Within(group, 1, 1)
		}
		parts[highest] = group
	}
	return parts
}
