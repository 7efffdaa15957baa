package page

import (
	"strings"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/report"
)

func TestDesignsThatOverlapShareAPlace(t *testing.T) {
	var runs []*run
	add := func(design string, switches int, repeats ...engine.Time) {
		summary := report.Summary{Complete: true, Finish: repeats[0], Spread: new(report.SpreadOf(repeats...)), Hardware: &census.Hardware{Switches: switches}}
		runs = append(runs, &run{Source: Source{Label: "a point", Design: design}, Summary: summary})
	}
	add("a", 30, 100)
	add("b", 20, 130, 140)
	add("a", 30, 110)
	add("c", 10, 105, 150, 160) // which overlaps both, though they do not each other
	add("d", 20, 200)
	c := compare(runs, "point")
	if got, want := joined(c.Ranked, "; ", func(e *entry) string { return e.Caption() + " " + e.Slower() }), "=1. a –; =1. b 28.6%; =1. c overlaps; 4. d 90.5%"; got != want {
		t.Errorf("the ranking is %q, want %q", got, want)
	}
	costs := c.Costs()
	wantAll(t, strings.ReplaceAll(strings.Join(append(c.Verdict(), costs.Sentence), " "), "\u00a0", " "),
		"None is clearly the quickest. “a” has the lowest median step, 105 ns (100 ns to 110 ns), but its range overlaps with “c”.",
		"“d” has the highest median, 200 ns or 90.5% more.", "With the fewest, 10, “c” is not clearly slower.")
	for _, dot := range costs.Plots[0].Dots {
		if dot.IsFront == strings.HasPrefix(dot.Title, "d:") {
			t.Errorf("%+v: only d is beaten", dot)
		}
	}
	wantAll(t, compare(runs[:3], "point").Verdict()[0], "“a” has the shortest step in every run")
}
