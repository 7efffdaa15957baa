package page

import (
	"fmt"
	"testing"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/report"
)

func TestCostsMarkTheRunsThatNoOtherBeats(t *testing.T) {
	var runs []*run
	for _, r := range [][2]int{{30, 1000}, {20, 1000}, {25, 1500}, {10, 2000}, {10, 3000}} { // switches, ns
		summary := report.Summary{Complete: true, Finish: engine.Time(r[1]), Hardware: &census.Hardware{Switches: r[0], Ports: 7}}
		runs = append(runs, &run{Source: Source{Label: fmt.Sprint(r)}, Summary: summary})
	}
	costs := compare(runs, "point").Costs()
	if want := "The quickest has 20 switches. With the fewest, 10, the time is at best 100.0% longer (“[10 2000]”)."; costs.Sentence != want || len(costs.Plots) != 1 {
		t.Fatalf("%d plots and %q, want one and %q", len(costs.Plots), costs.Sentence, want)
	}
	var got string
	for _, dot := range costs.Plots[0].Dots {
		got += fmt.Sprintf("(%g %g %t)", dot.X, dot.Y, dot.IsFront)
	}
	if want := "(0 100 false)(75 25 false)(100 0 false)(0 50 true)(50 0 true)"; got != want {
		t.Errorf("the dots are %s, want %s", got, want)
	}
	if compare(runs[3:], "point").Costs() != nil {
		t.Error("equal counts are plotted")
	}
}

func TestCostsGoByPacketsWhereBothFidelitiesRan(t *testing.T) {
	var runs []*run
	for _, r := range []struct {
		switches int
		finish   engine.Time
		share    *float64
	}{{30, 1000, new(0.0)}, {10, 1500, new(0.8)}, {10, 3000, nil}} {
		summary := report.Summary{Complete: true, Finish: r.finish, ContendedShare: r.share, Hardware: &census.Hardware{Switches: r.switches}}
		runs = append(runs, &run{Source: Source{Label: fmt.Sprint(int(r.finish))}, Summary: summary})
	}
	want := "The quickest has 30 switches. With the fewest, 10, the time is at best 200.0% longer (“3000”). " +
		"Where packets ran on the same hardware, the results of flows are left out."
	if costs := compare(runs, "point").Costs(); costs.Sentence != want || len(costs.Plots[0].Dots) != 2 {
		t.Errorf("%d dots and %q, want two and %q", len(costs.Plots[0].Dots), costs.Sentence, want)
	}
}

func TestCostsOfSeveralJobsAreNotAgainstAStep(t *testing.T) {
	var runs []*run
	for switches := 1; switches <= 2; switches++ {
		runs = append(runs, &run{Summary: report.Summary{Complete: true, Finish: 1000, Jobs: make([]report.Job, 2), Hardware: &census.Hardware{Switches: switches}}})
	}
	if got := compare(runs, "point").Costs().Time; got != "time to finish" {
		t.Errorf("hardware is plotted against %s", got)
	}
}
