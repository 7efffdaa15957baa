package sweep

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/report"
)

// PageName is that of the report in a sweep's folder.
const PageName = "report.html"

// Row is what became of one point.
type Row struct {
	Label          string
	Design         string // the label without the seeds, if the grid varies any
	Folder         string
	Finish         engine.Time
	FCT            *report.CompletionTimes // of a traffic matrix
	Hardware       *census.Hardware        // of a fabric
	ContendedShare *float64                // at flow fidelity
	Training       *report.Training        // of a job
	Spread         *report.Spread          // of repeats
	Jobs           []report.Job            // of a jobs file
	// Failure says why the point has no result, and is empty if it has one.
	Failure string
}

// HardwareVaries reports whether two points have different counts.
func HardwareVaries(rows []Row) bool {
	counts := map[census.Hardware]bool{}
	for _, row := range rows {
		if row.Hardware != nil {
			counts[*row.Hardware] = true
		}
	}
	return len(counts) > 1
}

// Collect reads the points' folders and writes their table to a file. The stale
// files go before it appears, unless they are links, which are the user's.
func (s *Sweep) Collect(path string, stale ...string) (rows []Row, err error) {
	return s.CollectWith(nil, path, stale...)
}

// CollectWith is Collect for a table that replaces an earlier one together with other files.
func (s *Sweep) CollectWith(others []*atomicfile.File, path string, stale ...string) (rows []Row, err error) {
	table, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	defer table.Discard()
	header := []string{"point", "status"}
	for _, a := range s.grid.axes {
		header = append(header, a.column)
	}
	outcomes := make([]outcome, len(s.points))
	for i, p := range s.points {
		outcomes[i] = outcomeOf(filepath.Join(s.options.Dir, p.folder))
	}
	columns := columnsOf(outcomes)
	fmt.Fprintln(table, strings.Join(append(header, columns...), ","))
	for i, p := range s.points {
		rows = append(rows, s.grid.rowOf(p.values, filepath.Join(s.options.Dir, p.folder), outcomes[i]))
		fmt.Fprintln(table, strings.Join(cellsOf(p, outcomes[i], columns), ","))
	}
	return rows, atomicfile.Replace(s.options.Dir, append(slices.Clone(others), table), func() []string {
		return slices.DeleteFunc(stale, func(path string) bool {
			info, err := os.Lstat(path)
			return err != nil || !info.Mode().IsRegular()
		})
	})
}

func (g *Grid) rowOf(values []value, folder string, o outcome) Row {
	row := Row{
		Label: g.label(values), Design: g.design(values), Folder: folder,
		FCT: o.fct, Hardware: o.hardware, ContendedShare: o.contended, Training: o.training, Spread: o.spread, Jobs: o.jobs,
	}
	if o.status == statusOK {
		row.Finish = engine.Time(o.figures[0])
	} else {
		row.Failure = cmp.Or(o.failure, o.status)
	}
	return row
}
