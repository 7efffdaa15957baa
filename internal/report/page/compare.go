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
	Differs string  // the settings that are not the same in all runs
	IsShown bool
}

// Run gives the template the run itself.
func (e *entry) Run() *run { return e.run }

func compare(runs []*run) *comparison {
	c := &comparison{}
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(a.sortKey(), b.sortKey()) })
	differing := differingSettings(runs)
	for i, r := range runs {
		c.Runs = append(c.Runs, &entry{run: r, Place: i + 1, Slower: share(r.Finish-runs[0].Finish, runs[0].Finish), Differs: r.describe(differing)})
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

// differingSettings leaves out those that change no result.
func differingSettings(runs []*run) []string {
	differing, first := map[string]bool{}, runs[0].Settings()
	for _, r := range runs[1:] {
		settings := r.Settings()
		for _, key := range slices.Concat(slices.Collect(maps.Keys(first)), slices.Collect(maps.Keys(settings))) {
			if settings[key] != first[key] {
				differing[key] = true
			}
		}
	}
	for _, key := range []string{"replay", "monitors", "metrics", "metrics_file", "trace", "trace_ranks", "max_time_ns"} {
		delete(differing, key)
	}
	return slices.Sorted(maps.Keys(differing))
}

// describe is empty for a run with a label, which is there to say the same.
func (r *run) describe(keys []string) string {
	var parts []string
	settings := r.Settings()
	for _, key := range keys {
		if value := settings[key]; value != "" && !r.labelled {
			parts = append(parts, key+": "+filepath.Base(value))
		}
	}
	return strings.Join(parts, ", ")
}

// Verdict says which run wins and why, and what limits that one.
func (c *comparison) Verdict() (sentences []string) {
	if c.complete > 0 {
		fastest, slowest := c.Runs[0], c.Runs[c.complete-1]
		sentences = []string{fmt.Sprintf("Of %d runs, “%s” has the shortest step, %s.", len(c.Runs), fastest.Label, duration(fastest.Finish))}
		if slowest.Finish > fastest.Finish {
			sentences = append(sentences, fmt.Sprintf("“%s” has the longest, %s or %s more.", slowest.Label, duration(slowest.Finish), percent(slowest.Slower)),
				difference(fastest.run, slowest.run))
		} else if c.complete > 1 {
			sentences = []string{fmt.Sprintf("All %d complete runs have the same step time, %s.", c.complete, duration(fastest.Finish))}
		}
		sentences = append(sentences, strings.Replace(fastest.limit(), "The largest", "In the shortest step, the largest", 1))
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
	text := fmt.Sprintf("The two differ most in %s: %s against %s.", before[most].Name, duration(before[most].Time), duration(after[most].Time))
	if straggler := to.straggler(); straggler != "" && from.straggler() == "" {
		text += fmt.Sprintf(" The longest has a straggler, rank %d, and waits for it count as communication.", to.Details.Ranks.Slowest[0].Rank)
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
