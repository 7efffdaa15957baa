package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

// activity is something that a rank spends time on. Its key is also the class
// that gives it a colour.
type activity struct{ Key, Name string }

func groupActivities() []activity {
	return []activity{
		{"TP", "tensor-parallel communication"},
		{"CP", "context-parallel communication"},
		{"DP", "data-parallel communication"},
		{"EP", "expert-parallel communication"},
		{"ETP", "communication within experts"},
		{"DP_EP", "communication between expert replicas"},
		{"PP", "pipeline communication"},
		{"world", "communication among all ranks"},
		{"subgroup", "communication in smaller groups"},
		{"pair", "point-to-point communication"},
		{"recorded", "communication as recorded"},
		{"cpu", "compute on the CPU"},
		{report.Bubble, "the pipeline bubble"},
	}
}

// Title returns the name as it stands in a table.
func (a activity) Title() string { return capitalised(strings.TrimPrefix(a.Name, "the ")) }

// part is a share of the step.
type part struct {
	activity
	Time engine.Time
}

const (
	stragglerKey = "straggler"
	tailKey      = "tail"
)

// allParts divides the step, in the same order for every run. Only a result without
// a critical path has a tail, and does not say what that was for.
func (r *run) allParts() []part {
	d := r.Division()
	parts, by := []part{{activity{report.Compute, "compute"}, d.Compute}}, d.ByGroup
	for i, time := range []engine.Time{by.TP, by.CP, by.DP, by.EP, by.ETP, by.DPEP, by.PP, by.World, by.Subgroup, by.Pair, by.Recorded, by.CPU, d.Bubble} {
		parts = append(parts, part{groupActivities()[i], time})
	}
	parts = append(parts, part{activity{report.FlowsGroup, "the flows of a traffic matrix"}, by.Flows})
	if r.MatrixFlows > 0 { // which computes nothing
		parts[0].Name = "the wait for a start time"
	}
	var tail engine.Time
	if r.CriticalPath == nil {
		tail = r.Finish - r.Step
	}
	return append(parts, part{activity{stragglerKey, "waiting for a straggler"}, d.Straggler}, part{activity{tailKey, "the time after rank 0 had finished"}, tail})
}

// Parts leaves out those that would show as 0.0%.
func (r *run) Parts() []part {
	return slices.DeleteFunc(r.allParts(), func(p part) bool { return share(p.Time, r.Finish) < 0.0005 })
}

// timeline is the drawing of all ranks' timelines.
type timeline struct {
	Rows   []timelineRow
	Faults []faultRow
	Legend []activity
	Ticks  []tick
}

type timelineRow struct {
	report.Timeline
	Columns int
	Areas   []area // stacked by drawing the tallest first
	Network string
}

type area struct{ Key, Path string }

type tick struct {
	Time  engine.Time
	Share float64
	Minor bool // left out where the axis is short
}

// Timeline draws each column as a stack of its activities, which stays true
// when thousands of steps share a column.
func (r *run) Timeline() timeline {
	all := append([]activity{{report.Compute, "compute on the GPU"}, {report.Forward, "forward compute"}, {report.Backward, "backward compute"}}, groupActivities()...)
	drawing, used := timeline{Faults: faultRows(r), Ticks: ticks(r.Finish)}, map[string]bool{}
	for _, t := range r.Details.Timelines {
		row := timelineRow{Timeline: t, Columns: 1}
		for _, percent := range t.Percent {
			row.Columns = max(row.Columns, len(percent))
		}
		heights := make([]int, row.Columns)
		for _, a := range all {
			if percent, occurs := t.Percent[a.Key]; occurs {
				used[a.Key] = true
				row.Areas = append(row.Areas, area{a.Key, raise(heights, percent)})
			}
		}
		slices.Reverse(row.Areas)
		row.Network = raise(make([]int, row.Columns), t.Percent[report.Network])
		drawing.Rows = append(drawing.Rows, row)
	}
	drawing.Legend = slices.DeleteFunc(all, func(a activity) bool { return !used[a.Key] })
	return drawing
}

// raise adds to the columns' heights and returns their outline as an SVG path.
func raise(heights []int, by []byte) string {
	for column, percent := range by {
		heights[column] = min(heights[column]+int(percent), 100)
	}
	path, last := []byte("M0 100"), 0
	for column, height := range heights {
		if height != last {
			path, last = fmt.Appendf(path, "H%dV%d", column, 100-height), height
		}
	}
	return string(fmt.Appendf(path, "H%dV100Z", len(heights)))
}

// ticks marks an axis at round times.
func ticks(end engine.Time) (marks []tick) {
	step := engine.Time(1)
	for factors := 0; end/step > 9; factors++ {
		step = step * [...]engine.Time{4, 5, 4}[factors%3] / 2 // 1, 2, 5, 10, ...
	}
	for i := range end/step + 1 {
		if at := share(i*step, end); at < 0.9 { // which leaves room for the label
			marks = append(marks, tick{i * step, at, at > 0.81 || i%2 == 1 && share(step, end) < 0.2})
		}
	}
	return marks
}

// TimesLastRanks reports whether any collective is timed beyond rank 0.
func (r *run) TimesLastRanks() bool {
	return slices.ContainsFunc(r.Details.Collectives, func(c report.CollectiveTotal) bool { return c.LastRank > 0 })
}

// FastestBus returns the highest bus bandwidth, which fills a bar.
func (r *run) FastestBus() (fastest float64) {
	for _, c := range r.Details.Collectives {
		fastest = max(fastest, c.BusBandwidth())
	}
	return fastest
}

// bucketsPerDoubling is the resolution of report.Details.Slowdowns.
const bucketsPerDoubling = 4

// openBucket is the last, which like the first has no outer bound.
const openBucket = len(netmodel.Counters{}.Slowdowns) - 1

func slowdownAt(bucket int) float64 { return math.Exp2(float64(bucket) / bucketsPerDoubling) }

// slowdown is one bar of the histogram.
type slowdown struct {
	Range         string
	Mark          string // on the axis, if any
	Flows         int64
	Share, Height float64
}

func newSlowdown(bucket int) slowdown {
	from, to := slowdownAt(bucket), slowdownAt(bucket+1)
	bar := slowdown{Range: fmt.Sprintf("%.2f× to %.2f×", from, to)}
	switch bucket {
	case openBucket:
		return slowdown{Range: fmt.Sprintf("%.2f× or more", from), Mark: fmt.Sprintf("≥%.3g×", from)}
	case 0:
		bar.Range = fmt.Sprintf("below %.2f×", to)
	}
	if bucket%(bucketsPerDoubling/2) == 0 && bucket+1 != openBucket {
		bar.Mark = fmt.Sprintf("%.3g×", from)
	}
	return bar
}

// Slowdowns returns the histogram's bars, up to 8 times the ideal at least. An
// analytical network has none, as it has no ideal apart from its own times.
func (r *run) Slowdowns() []slowdown {
	if len(r.Details.Slowdowns) == 0 || r.Details.Fabric == nil {
		return nil
	}
	bars := make([]slowdown, max(len(r.Details.Slowdowns), 3*bucketsPerDoubling+1))
	for i := range bars {
		bars[i] = newSlowdown(i)
	}
	for i, flows := range r.Details.Slowdowns {
		bars[i].Flows, bars[i].Share = flows, float64(flows)/float64(max(r.Flows, 1))
		bars[i].Height = float64(flows) / float64(max(slices.Max(r.Details.Slowdowns), 1))
	}
	return bars
}

// SlowdownWithin returns a factor on their ideal time within which at least this
// share of the flows finished, or 0 if that is not known.
func (r *run) SlowdownWithin(share float64) float64 {
	var flows int64
	for i, count := range r.Details.Slowdowns {
		if flows += count; float64(flows) >= share*float64(r.Flows) && i < openBucket {
			return slowdownAt(i + 1)
		}
	}
	return 0
}
