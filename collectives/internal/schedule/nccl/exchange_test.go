package nccl

import (
	"slices"
	"testing"
)

func TestTheTwoTreesSpanAllDomainsAndShareTheLoad(t *testing.T) {
	for domains := 2; domains <= 70; domains++ {
		degrees := make([]int, domains)
		for _, isSecond := range []bool{false, true} {
			neighbours, ends := make([][]int, domains), 0
			for domain := range domains {
				doubleTree(domain, domains, isSecond, func(other int) { neighbours[domain] = append(neighbours[domain], other) })
				degrees[domain], ends = degrees[domain]+len(neighbours[domain]), ends+len(neighbours[domain])
			}
			reached := []int{0}
			for i := 0; i < len(reached); i++ {
				for _, other := range neighbours[reached[i]] {
					if !slices.Contains(neighbours[other], reached[i]) {
						t.Fatalf("%d domains: %d has %d for a neighbour, but not the other way round", domains, reached[i], other)
					} else if !slices.Contains(reached, other) {
						reached = append(reached, other)
					}
				}
			}
			if len(reached) != domains || ends != 2*(domains-1) {
				t.Errorf("%d domains: %v is no tree", domains, neighbours)
			}
		}
		if most := slices.Max(degrees); most > 4 {
			t.Errorf("%d domains: one has %d neighbours in both trees together, want at most 4", domains, most)
		}
	}
}
