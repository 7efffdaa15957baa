package page

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

const (
	// maxShown bounds the runs that are shown in full, and so the page's size.
	maxShown = 6
	// maxNamed bounds the tied runs that a sentence names.
	maxNamed = 3
)

// comparison holds several runs.
type comparison struct {
	Ranked   []*entry // the complete ones, from the shortest step to the longest
	Unranked []*entry // the others, in the order given
	Shown    []*entry
	Longest  engine.Time
	Noun     string // "run" or "point"
	// RankedNoun is "design" where the points of several seeds are ranked as one.
	RankedNoun string
}

func compare(runs []*run, noun string) *comparison {
	c, settings := &comparison{Noun: noun, RankedNoun: noun}, countSettings(runs)
	for i, r := range runs {
		if e := (&entry{run: r, Number: i + 1, Unusual: settings.unusual(r)}); r.Complete && r.Execution.Error == "" {
			e.Steps = stepSpread(r)
			c.Ranked = append(c.Ranked, e)
		} else {
			c.Unranked = append(c.Unranked, e)
		}
	}
	if slices.ContainsFunc(c.Ranked, func(e *entry) bool { return e.Design != "" }) {
		c.Ranked, c.RankedNoun = poolDesigns(c.Ranked), "design"
	}
	slices.SortStableFunc(c.Ranked, byStepTime)
	givePlaces(c.Ranked)
	for _, e := range c.Ranked {
		c.Longest = max(c.Longest, e.Steps.Max)
	}
	c.chooseShown()
	return c
}

// chooseShown takes the fastest and the slowest runs, and fills what room is
// left with incomplete ones.
func (c *comparison) chooseShown() {
	for i, e := range slices.Concat(c.Ranked, c.Unranked) {
		if e.IsShown = e.found && len(c.Shown) < maxShown && (i < maxShown/2 || i >= len(c.Ranked)-maxShown/2); e.IsShown {
			c.Shown = append(c.Shown, e)
		}
	}
}

// HidesSome reports whether a run has a result that is not shown in full.
func (c *comparison) HidesSome() bool {
	return slices.ContainsFunc(slices.Concat(c.Ranked, c.Unranked), func(e *entry) bool { return e.found && !e.IsShown })
}

// HasPasses reports whether a ranked run has several.
func (c *comparison) HasPasses() bool {
	return slices.ContainsFunc(c.Ranked, func(e *entry) bool { return e.Passes > 1 })
}

// HasTrims reports whether a ranked run trimmed or reordered any packet.
func (c *comparison) HasTrims() bool {
	return slices.ContainsFunc(c.Ranked, func(e *entry) bool { return e.Trims+e.OutOfOrder > 0 })
}

// HasTraffic reports whether a ranked run is of a traffic matrix.
func (c *comparison) HasTraffic() bool {
	return slices.ContainsFunc(c.Ranked, func(e *entry) bool { return e.MatrixFlows > 0 })
}

// HasJobs reports whether a ranked run is of a job file.
func (c *comparison) HasJobs() bool {
	return slices.ContainsFunc(c.Ranked, func(e *entry) bool { return e.Training != nil })
}

// HasSeveralJobs reports whether a ranked run is of a jobs file.
func (c *comparison) HasSeveralJobs() bool {
	return slices.ContainsFunc(c.Ranked, func(e *entry) bool { return e.Jobs != nil })
}

// HasSpread reports whether the seeds move a ranked step.
func (c *comparison) HasSpread() bool { return anyVaries(c.Ranked) }

// RanksWholeRuns reports whether a ranked time is that until some work finishes, and no step's.
func (c *comparison) RanksWholeRuns() bool { return c.HasTraffic() || c.HasSeveralJobs() }

// span names the time by which runs are ranked.
func (c *comparison) span() string {
	if c.RanksWholeRuns() {
		return "run"
	}
	return "step"
}

// Heading returns the noun as it stands over a column.
func (c *comparison) Heading() string { return capitalised(c.Noun) }

// RankedHeading does so over the ranking.
func (c *comparison) RankedHeading() string { return capitalised(c.RankedNoun) }

// Verdict says which run wins and why, and what limits that one.
func (c *comparison) Verdict() (sentences []string) {
	switch {
	case len(c.Ranked) == 0 && len(c.Unranked) == 1:
		return []string{fmt.Sprintf("The only %s did not finish.", c.Noun)}
	case len(c.Ranked) == 0:
		return []string{fmt.Sprintf("None of the %s finished.", counted(len(c.Unranked), c.Noun))}
	case c.HasSpread():
		sentences = spreadVerdict(c.Ranked, c.span())
	default:
		sentences = c.exactVerdict()
	}
	if len(c.Unranked) > 0 {
		sentences = append(sentences, fmt.Sprintf("The ranking leaves out %s that did not finish.", counted(len(c.Unranked), c.Noun)))
	}
	return sentences
}

// exactVerdict is for entries that have one time each.
func (c *comparison) exactVerdict() (sentences []string) {
	fastest, slowest := c.tiedWith(c.Ranked[0]), c.tiedWith(c.Ranked[len(c.Ranked)-1])
	shortest := duration(fastest[0].StepTime())
	switch {
	case len(c.Ranked) == 1 && fastest[0].Steps.Runs > 1:
		sentences = append(sentences, fmt.Sprintf("All %s have the same %s time, %s.", counted(fastest[0].Steps.Runs, "complete run"), c.span(), shortest))
	case len(c.Ranked) == 1:
		sentences = append(sentences, fmt.Sprintf("Only “%s” finished, with a %s of %s.", fastest[0].Label, c.span(), shortest))
	case len(fastest) == len(c.Ranked):
		sentences = append(sentences, fmt.Sprintf("All %s have the same %s time, %s.", counted(len(fastest), "complete "+c.RankedNoun), c.span(), shortest))
	default:
		sentences = append(sentences, fmt.Sprintf("%s the shortest %s, %s.", holders(fastest), c.span(), shortest))
	}
	if largest, _ := fastest[0].limits(); largest != "" {
		sentences = append(sentences, ofFirst(fastest, largest))
	}
	if len(fastest) < len(c.Ranked) {
		sentences = append(sentences, fmt.Sprintf("%s the longest, %s or %s more. %s",
			holders(slowest), duration(c.Longest), slowest[0].Slower(), ofFirst(slowest, difference(fastest[0].run, slowest[0].run))))
	}
	return sentences
}

func (c *comparison) tiedWith(e *entry) []*entry {
	return slices.DeleteFunc(slices.Clone(c.Ranked), func(other *entry) bool { return other.place != e.place })
}

// holders starts a sentence on the runs that share a place.
func holders(tied []*entry) string {
	quoted := func(e *entry) string { return "“" + e.Label + "”" }
	switch last := len(tied) - 1; {
	case last == 0:
		return quoted(tied[0]) + " has"
	case last < maxNamed:
		return fmt.Sprintf("%s and %s tie for", joined(tied[:last], ", ", quoted), quoted(tied[last]))
	default:
		return fmt.Sprintf("%s and %s others tie for", joined(tied[:maxNamed-1], ", ", quoted), count(len(tied)-maxNamed+1))
	}
}

// ofFirst keeps a sentence on one run from speaking for those that tie with it
// and spend their time otherwise.
func ofFirst(tied []*entry, sentence string) string {
	if !slices.ContainsFunc(tied, func(e *entry) bool { return !slices.Equal(e.StepParts(), tied[0].StepParts()) }) {
		return sentence
	}
	return fmt.Sprintf("In “%s”, %s%s", tied[0].Label, strings.ToLower(sentence[:1]), sentence[1:])
}

// difference names the part that grew the most from one run to another.
func difference(from, to *run) string {
	if from.FCT != nil && to.FCT != nil {
		return fmt.Sprintf("The mean completion time goes from %s to %s, and the 99th percentile from %s to %s.",
			duration(from.FCT.Mean), duration(to.FCT.Mean), duration(from.FCT.P99), duration(to.FCT.P99))
	}
	before, after, most := perPass(from, from.allParts()), perPass(to, to.allParts()), 0
	for i := range before {
		if after[i].Time-before[i].Time > after[most].Time-before[most].Time {
			most = i
		}
	}
	text := fmt.Sprintf("What grows most is %s, from %s to %s.", before[most].Name, duration(before[most].Time), duration(after[most].Time))
	_, hadStraggler := from.stragglerRank()
	if rank, found := to.stragglerRank(); found && !hadStraggler {
		text += fmt.Sprintf(" Its rank %d is a straggler.", rank)
	}
	return text
}

// Legend returns the parts that any run has.
func (c *comparison) Legend() []part {
	used := map[string]bool{}
	for _, e := range c.Ranked {
		for _, p := range e.Parts() {
			used[p.Key] = true
		}
	}
	// Beside a training step, compute keeps its name.
	namer := max(slices.IndexFunc(c.Ranked, func(e *entry) bool { return e.MatrixFlows == 0 }), 0)
	return slices.DeleteFunc(c.Ranked[namer].allParts(), func(p part) bool { return !used[p.Key] })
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
