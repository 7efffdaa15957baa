package sweep

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weftsim/weft/internal/report"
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

// columnsOf returns the columns after the axes.
func columnsOf(outcomes []outcome) []string {
	columns := figureNames()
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
	return append(columns, jobColumns(outcomes)...)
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

// sharedLinksName is the first of the last columns, in a sweep in which a point has several jobs.
const sharedLinksName = "shared_links"

// jobNames then follow for each job. They are whole cells, as a name is the user's text.
func jobNames(j *report.Job) (time, slowdown string) {
	return report.TextCell("jobs." + j.Name + ".time_ns"), report.TextCell("jobs." + j.Name + ".slowdown")
}

func jobColumns(outcomes []outcome) (columns []string) {
	seen := map[string]bool{}
	for _, o := range outcomes {
		for i := range o.jobs {
			if columns == nil {
				columns = []string{sharedLinksName}
			}
			if time, slowdown := jobNames(&o.jobs[i]); !seen[time] {
				seen[time], columns = true, append(columns, time, slowdown)
			}
		}
	}
	return columns
}

func putJobs(cells map[string]string, o outcome) {
	if o.sharedLinks != nil {
		cells[sharedLinksName] = fmt.Sprint(o.sharedLinks.Count)
	}
	for _, j := range o.jobs {
		time, slowdown := jobNames(&j)
		if cells[time] = fmt.Sprint(int64(j.Duration())); j.Slowdown != nil {
			cells[slowdown] = strconv.FormatFloat(*j.Slowdown, 'f', -1, 64)
		}
	}
}
