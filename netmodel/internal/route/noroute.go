package route

import (
	"fmt"
	"strings"

	"github.com/weftsim/weft/engine"
)

// noRouteError says that a flow has no route. It words its message only when
// asked, as a cut fails many flows at once and only the first is reported.
type noRouteError struct {
	routes   *Table
	ranks    int32
	at       engine.Time
	from, to int32
}

// NoRoute returns the error of a flow that finds no route.
func (t *Table) NoRoute(at engine.Time, from, to int32) error {
	return noRouteError{t, t.graph.GPUs, at, from, to}
}

// Error names the smaller side: the ranks that one end or the other has lost.
func (e noRouteError) Error() string {
	message := fmt.Sprintf("at %d ns node %d has no route to node %d", e.at, e.routes.graph.ID(e.from), e.routes.graph.ID(e.to))
	if max(e.from, e.to) >= e.ranks {
		return message
	}
	viewer, lost := e.from, e.unreachable(e.from)
	if other := e.unreachable(e.to); len(other) < len(lost) {
		viewer, lost = e.to, other
	}
	return fmt.Sprintf("%s: the fabric is cut; ranks cut off from rank %d: %s", message, viewer, runs(lost))
}

func (e noRouteError) unreachable(from int32) []int32 {
	var lost []int32
	for to := range e.ranks {
		if to != from && !e.routes.Reaches(from, to) {
			lost = append(lost, to)
		}
	}
	return lost
}

// runs writes ascending numbers as "0-7, 12".
func runs(numbers []int32) string {
	var parts []string
	for first := 0; first < len(numbers); {
		last := first
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		if last == first {
			parts = append(parts, fmt.Sprint(numbers[first]))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", numbers[first], numbers[last]))
		}
		first = last + 1
	}
	return strings.Join(parts, ", ")
}
