package page

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// maxShown bounds the runs that are shown in full, and so the page's size.
const maxShown = 6

// comparison holds runs from the fastest to the slowest, then the incomplete ones.
type comparison struct {
	Runs     []*entry
	Shown    []*entry
	Longest  engine.Time
	complete int
}

type entry struct {
	*run
	Place   int
	Slower  float64 // than the fastest
	Unusual string
	IsShown bool
}

// Run gives the template the run itself.
func (e *entry) Run() *run { return e.run }

func compare(runs []*run) *comparison {
	c := &comparison{}
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(a.sortKey(), b.sortKey()) })
	settings := countSettings(runs)
	for i, r := range runs {
		c.Runs = append(c.Runs, &entry{run: r, Place: i + 1, Slower: share(r.Finish-runs[0].Finish, runs[0].Finish), Unusual: settings.unusual(r, len(runs))})
		if c.Longest = max(c.Longest, r.Finish); r.Complete {
			c.complete++
		}
	}
	for i, e := range c.Runs {
		isSlowest := i >= c.complete-maxShown/2 // or incomplete
		if e.IsShown = len(runs) <= maxShown || len(c.Shown) < maxShown && (i < maxShown/2 || isSlowest); e.IsShown {
			c.Shown = append(c.Shown, e)
		}
	}
	return c
}

func (r *run) sortKey() engine.Time {
	if r.Complete {
		return r.Finish
	}
	return engine.Never
}

// settingCounts holds how many runs have each value of each setting. Of a
// file, only the name counts.
type settingCounts map[[2]string]int

func countSettings(runs []*run) settingCounts {
	counts := settingCounts{}
	for _, r := range runs {
		for key, value := range r.Settings() {
			counts[[2]string{key, filepath.Base(value)}]++
		}
	}
	return counts
}

// unusual lists the settings that bear on a run's result and that it does not
// share with most runs. A label is there to say the same.
func (c settingCounts) unusual(r *run, runs int) string {
	if r.labelled {
		return ""
	}
	harmless := []string{"replay", "monitors", "metrics", "metrics_file", "trace", "trace_ranks", "max_time_ns"}
	var parts []string
	for key, value := range r.Settings() {
		if value = filepath.Base(value); 2*c[[2]string{key, value}] <= runs && !slices.Contains(harmless, key) {
			parts = append(parts, key+": "+value)
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

// Verdict says which run wins and why, and what limits that one.
func (c *comparison) Verdict() (sentences []string) {
	if c.complete > 0 {
		fastest, slowest := c.Runs[0], c.Runs[c.complete-1]
		if c.complete > 1 && slowest.Finish == fastest.Finish {
			sentences = append(sentences, fmt.Sprintf("All %d complete runs have the same step time, %s.", c.complete, duration(fastest.Finish)))
		} else {
			sentences = append(sentences, fmt.Sprintf("“%s” has the shortest step, %s.", fastest.Label, duration(fastest.Finish)))
		}
		if largest, _ := fastest.limits(); largest != "" {
			sentences = append(sentences, largest)
		}
		if slowest.Finish > fastest.Finish {
			sentences = append(sentences, fmt.Sprintf("“%s” has the longest, %s or %s more. %s",
				slowest.Label, duration(slowest.Finish), percent(slowest.Slower), difference(fastest.run, slowest.run)))
		}
	}
	if incomplete := int64(len(c.Runs) - c.complete); incomplete > 0 {
		sentences = append(sentences, fmt.Sprintf("The ranking leaves out %d run%s that did not finish.", incomplete, plural(incomplete)))
	}
	return sentences
}

// difference names the part that grew the most from one run to another.
func difference(from, to *run) string {
	before, after, most := from.allParts(), to.allParts(), 0
	for i := range before {
		if after[i].Time-before[i].Time > after[most].Time-before[most].Time {
			most = i
		}
	}
	text := fmt.Sprintf("What grows most is %s, from %s to %s.", before[most].Name, duration(before[most].Time), duration(after[most].Time))
	if to.straggler() != "" && from.straggler() == "" {
		text += fmt.Sprintf(" Its rank %d is a straggler.", to.Details.Ranks.Slowest[0].Rank)
	}
	return text
}

// Legend returns the parts that any run has.
func (c *comparison) Legend() []part {
	used := map[string]bool{}
	for _, e := range c.Runs {
		for _, p := range e.Parts() {
			used[p.Key] = true
		}
	}
	return slices.DeleteFunc(c.Runs[0].allParts(), func(p part) bool { return !used[p.Key] })
}

// bandwidthRow holds one shape's bus bandwidth in each run that is shown, or 0.
type bandwidthRow struct {
	report.CollectiveShape
	Cells   []float64
	Fastest float64
}

// Bandwidths lays the collectives of the runs that are shown side by side.
func (c *comparison) Bandwidths() []*bandwidthRow {
	rows := map[report.CollectiveShape]*bandwidthRow{}
	for column, e := range c.Shown {
		for _, total := range e.Details.Collectives {
			row := rows[total.CollectiveShape]
			if row == nil {
				row = &bandwidthRow{CollectiveShape: total.CollectiveShape, Cells: make([]float64, len(c.Shown))}
				rows[total.CollectiveShape] = row
			}
			row.Cells[column], row.Fastest = total.BusBandwidth(), max(row.Fastest, total.BusBandwidth())
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b *bandwidthRow) int { return a.Compare(b.CollectiveShape) })
}
