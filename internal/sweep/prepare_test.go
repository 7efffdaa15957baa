package sweep

import (
	"os"
	"testing"

	"github.com/weftsim/weft/internal/sim"
)

const exampleGrid = "../../examples/sweep/grid.yaml"

func TestEveryPointOfTheExampleCanRun(t *testing.T) {
	file, err := os.Open(exampleGrid)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	repeats := Flag{Name: "repeats", Set: func(*sim.Settings, string) error { return nil }}
	grid, warnings, err := Read(exampleGrid, file, append(testFlags(), repeats))
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	s, warnings, err := grid.Prepare(t.Context(), Options{Dir: t.TempDir(), Weft: os.Args[0], Workers: 1, Settings: sim.DefaultSettings()})
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	if pending, points := s.Pending(); pending != 6 || points != 6 {
		t.Errorf("got %d runs for %d points, want 6 of each", pending, points)
	}
}
