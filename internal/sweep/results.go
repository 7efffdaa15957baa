package sweep

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
)

// PageName is that of the report in a sweep's folder.
const PageName = "report.html"

const (
	statusOK         = "ok"
	statusFailed     = "failed"
	statusUnfinished = "unfinished"
)

// figureNames are the fields of summary.json that the table repeats. They are
// all simulated, so the table does not depend on where the points ran.
func figureNames() []string {
	return []string{
		"finish_ns", "compute_ns", "exposed_ns", "bubble_ns", "gpus", "flows", "bytes", "packet_hops",
		"ecn_marks", "pfc_pauses", "drops", "retransmits",
	}
}

// readFigures reports whether a point is finished. A run puts summary.json in
// place last, and only when it is complete.
func readFigures(folder string) (figures []int64, finished bool) {
	var summary map[string]json.RawMessage
	if readJSON(filepath.Join(folder, report.SummaryName), &summary) != nil {
		return nil, false
	}
	figures = make([]int64, len(figureNames()))
	for i, name := range figureNames() {
		if json.Unmarshal(summary[name], &figures[i]) != nil {
			return nil, false
		}
	}
	return figures, true
}

type outcome struct {
	status  string
	figures []int64
	failure string // on one line
}

func outcomeOf(folder string) outcome {
	if figures, finished := readFigures(folder); finished {
		return outcome{status: statusOK, figures: figures}
	}
	if failure, err := os.ReadFile(filepath.Join(folder, failureName)); err == nil {
		return outcome{status: statusFailed, failure: strings.Join(strings.Fields(string(failure)), " ")}
	}
	return outcome{status: statusUnfinished}
}

// Row is what became of one point.
type Row struct {
	Label  string
	Folder string
	Finish engine.Time
	// Failure says why the point has no result, and is empty if it has one.
	Failure string
}

// Collect reads the points' folders and writes their table to a file. The stale
// files go before it appears, unless they are links, which are the user's.
func (s *Sweep) Collect(path string, stale ...string) (rows []Row, err error) {
	table, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	defer table.Discard()
	header := []string{"point", "status"}
	for _, a := range s.grid.axes {
		header = append(header, a.column)
	}
	fmt.Fprintln(table, strings.Join(slices.Concat(header, figureNames(), []string{"error"}), ","))
	for _, p := range s.points {
		row := Row{Label: p.label, Folder: filepath.Join(s.options.Dir, p.folder)}
		o := outcomeOf(row.Folder)
		if o.status == statusOK {
			row.Finish = engine.Time(o.figures[0])
		} else {
			row.Failure = cmp.Or(o.failure, o.status)
		}
		rows = append(rows, row)
		fmt.Fprintln(table, strings.Join(cellsOf(p, o), ","))
	}
	return rows, atomicfile.Replace(s.options.Dir, []*atomicfile.File{table}, func() []string {
		return slices.DeleteFunc(stale, func(path string) bool {
			info, err := os.Lstat(path)
			return err != nil || !info.Mode().IsRegular()
		})
	})
}

func cellsOf(p point, o outcome) []string {
	cells := []string{p.folder, o.status}
	for _, v := range p.values {
		cells = append(cells, report.TextCell(v.String()))
	}
	figures := make([]string, len(figureNames()))
	for i, figure := range o.figures {
		figures[i] = fmt.Sprint(figure)
	}
	return append(append(cells, figures...), report.TextCell(o.failure))
}
