package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weftsim/weft/internal/report"
)

// examplePoint is a row of a sweep's table, by column, and the point's details.
type examplePoint struct {
	columns map[string]string
	details report.Details
}

func (p examplePoint) milliseconds() float64 { return float64(p.details.Finish) / 1e6 }

func sweepRoutingExample(t *testing.T, grid string) (points []examplePoint) {
	t.Helper()
	f := newSweepFolder(t)
	if err := os.CopyFS(f.dir, os.DirFS("../../examples/routing")); err != nil {
		t.Fatal(err)
	}
	scene{t, ""}.wantIn(f.read("README.md"), "\nweft sweep "+grid+" -o ")
	f.sweep(0, grid, "-o", "out")
	rows, err := csv.NewReader(strings.NewReader(f.read("out/results.csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		p := examplePoint{columns: map[string]string{}}
		for i, name := range rows[0] {
			p.columns[name] = row[i]
		}
		if err := json.Unmarshal([]byte(f.read(filepath.Join("out", p.columns["point"], "details.json"))), &p.details); err != nil {
			t.Fatal(err)
		}
		points = append(points, p)
	}
	return points
}

func TestRoutingExampleGivesItsFigures(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the manual's studies at full size")
	}
	t.Parallel()
	table := "--:|\n"
	for _, p := range sweepRoutingExample(t, "grid.yaml") {
		var busiest report.LinkClass
		for _, class := range p.details.Fabric.Classes {
			if (class.From == "spine" || class.To == "spine") && class.Utilisation > busiest.Utilisation {
				busiest = class
			}
		}
		c := p.columns
		table += fmt.Sprintf("| `%s` | `%s` | %.3f | %.2f | %.0f%% | %s | %s | %s |\n",
			strings.TrimSuffix(c["network"], ".yaml"), c["cluster.network.routing"], p.milliseconds(),
			busiest.Utilisation/busiest.MeanUtilisation, 100*busiest.Utilisation, c["pfc_pauses"], c["trims"], c["out_of_order"])
	}
	recovery, times := sweepRoutingExample(t, "recovery.yaml"), map[string][]float64{}
	for _, p := range sweepRoutingExample(t, "hashes.yaml") {
		routing := p.columns["cluster.network.routing"]
		times[routing] = append(times[routing], p.milliseconds())
	}
	spread := func(routing string) string {
		return fmt.Sprintf("%.3f to %.3f ms", slices.Min(times[routing]), slices.Max(times[routing]))
	}
	var slowTimes []any
	slow := sweepRoutingExample(t, "slow-spine.yaml")
	for _, p := range slow {
		slowTimes = append(slowTimes, p.milliseconds())
	}
	scene{t, ""}.wantIn(readPage(t, filepath.Join(repositoryRoot, "examples/routing/README.md")).prose, table+"\n",
		fmt.Sprintf("| `infiniband` | %.3f | %.3f | %.3f |\n| `uet` | %.3f | %.3f | %.3f |", slowTimes...),
		slow[2].columns["retransmits"]+" packets are sent again",
		fmt.Sprintf("`ecmp` takes %.3f ms and `adaptive` %.3f ms", recovery[0].milliseconds(), recovery[1].milliseconds()),
		fmt.Sprintf("`ecmp` takes %s, and `adaptive` %s", spread("ecmp"), spread("adaptive")))
}
