package sweep

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/census"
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
	return append([]string{"finish_ns", "compute_ns", "exposed_ns", "bubble_ns", "gpus", "flows", "bytes"}, packetNames()...)
}

// packetNames are the figures that a point at flow fidelity does not count.
func packetNames() []string {
	return []string{"packet_hops", "ecn_marks", "pfc_pauses", "drops", "retransmits", "trims", "out_of_order"}
}

// contendedName is the further column of a sweep in which a point is at flow fidelity.
const contendedName = "contended_share"

// fctNames are the further columns of a sweep in which a point is a traffic matrix.
func fctNames() []string { return []string{"fct_mean_ns", "fct_p50_ns", "fct_p99_ns", "fct_max_ns"} }

// hardwareNames are the last of the figures, and are empty on an analytical network.
func hardwareNames() []string { return []string{"switches", "ports", "cables"} }

// errorName is the last column, unless a point is a job.
const errorName = "error"

// trainingNames then follow it.
func trainingNames() []string { return []string{"tokens_per_second", "mfu", "memory_bytes"} }

// spreadNames come after those, in a sweep in which a point has repeats.
func spreadNames() []string { return []string{"runs", "min_ns", "median_ns", "max_ns"} }

// readFigures reports whether a point is finished. A run puts summary.json in
// place last, and only when it is complete.
func readFigures(folder string) (o outcome, finished bool) {
	var summary map[string]json.RawMessage
	if readJSON(filepath.Join(folder, report.SummaryName), &summary) != nil {
		return outcome{}, false
	}
	o = outcome{status: statusOK, figures: make([]int64, len(figureNames()))}
	for i, name := range figureNames() {
		// An earlier release neither trimmed nor reordered, and wrote no count of them.
		if json.Unmarshal(summary[name], &o.figures[i]) != nil && name != "trims" && name != "out_of_order" {
			return outcome{}, false
		}
	}
	for name, field := range map[string]any{
		"hardware": &o.hardware, "fct_ns": &o.fct, contendedName: &o.contended, "training": &o.training, "spread": &o.spread,
		"jobs": &o.jobs, sharedLinksName: &o.sharedLinks,
	} {
		if summary[name] != nil && json.Unmarshal(summary[name], field) != nil {
			return outcome{}, false
		}
	}
	return o, true
}

type outcome struct {
	status      string
	figures     []int64
	hardware    *census.Hardware
	fct         *report.CompletionTimes // of a traffic matrix
	contended   *float64                // at flow fidelity
	training    *report.Training        // of a job
	spread      *report.Spread          // of repeats
	jobs        []report.Job            // of a jobs file
	sharedLinks *report.SharedLinks     // likewise
	failure     string                  // on one line
}

func outcomeOf(folder string) outcome {
	if o, finished := readFigures(folder); finished {
		return o
	}
	if failure, err := os.ReadFile(filepath.Join(folder, failureName)); err == nil {
		return outcome{status: statusFailed, failure: strings.Join(strings.Fields(string(failure)), " ")}
	}
	return outcome{status: statusUnfinished}
}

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
	outcomes, columns := make([]outcome, len(s.points)), figureNames()
	for i, p := range s.points {
		outcomes[i] = outcomeOf(filepath.Join(s.options.Dir, p.folder))
	}
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.contended != nil }) {
		columns = append(columns, contendedName)
	}
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.fct != nil }) {
		columns = append(columns, fctNames()...)
	}
	columns = append(append(columns, hardwareNames()...), errorName)
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.training != nil }) {
		columns = append(columns, trainingNames()...)
	}
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.spread != nil }) {
		columns = append(columns, spreadNames()...)
	}
	columns = append(columns, jobColumns(outcomes)...)
	fmt.Fprintln(table, strings.Join(append(header, columns...), ","))
	for i, p := range s.points {
		rows = append(rows, s.rowOf(p, outcomes[i]))
		fmt.Fprintln(table, strings.Join(cellsOf(p, outcomes[i], columns), ","))
	}
	return rows, atomicfile.Replace(s.options.Dir, append(slices.Clone(others), table), func() []string {
		return slices.DeleteFunc(stale, func(path string) bool {
			info, err := os.Lstat(path)
			return err != nil || !info.Mode().IsRegular()
		})
	})
}

func (s *Sweep) rowOf(p point, o outcome) Row {
	row := Row{
		Label: p.label, Design: s.grid.design(p.values), Folder: filepath.Join(s.options.Dir, p.folder),
		FCT: o.fct, Hardware: o.hardware, ContendedShare: o.contended, Training: o.training, Spread: o.spread, Jobs: o.jobs,
	}
	if o.status == statusOK {
		row.Finish = engine.Time(o.figures[0])
	} else {
		row.Failure = cmp.Or(o.failure, o.status)
	}
	return row
}

func cellsOf(p point, o outcome, columns []string) []string {
	cells := []string{p.folder, o.status}
	for _, v := range p.values {
		cells = append(cells, report.TextCell(v.String()))
	}
	figures := o.byColumn()
	for _, column := range columns {
		cells = append(cells, figures[column])
	}
	return cells
}

// byColumn has no cell for what the point did not count.
func (o outcome) byColumn() map[string]string {
	cells := map[string]string{errorName: report.TextCell(o.failure)}
	put := func(names []string, figures ...int64) {
		for i, figure := range figures {
			cells[names[i]] = fmt.Sprint(figure)
		}
	}
	put(figureNames(), o.figures...)
	if t := o.fct; t != nil {
		put(fctNames(), int64(t.Mean), int64(t.P50), int64(t.P99), int64(t.Max))
	}
	if s := o.spread; s != nil {
		put(spreadNames(), int64(s.Runs), int64(s.Min), int64(s.Median), int64(s.Max))
	}
	if h := o.hardware; h != nil {
		put(hardwareNames(), int64(h.Switches), int64(h.Ports), int64(h.Cables))
	}
	if t := o.training; t != nil {
		for i, figure := range []float64{t.TokensPerSecond, t.MFU, float64(t.MemoryBytes)} {
			cells[trainingNames()[i]] = strconv.FormatFloat(figure, 'f', -1, 64)
		}
	}
	putJobs(cells, o)
	if o.contended != nil {
		cells[contendedName] = strconv.FormatFloat(*o.contended, 'f', -1, 64)
		for _, name := range packetNames() {
			delete(cells, name)
		}
	}
	return cells
}
