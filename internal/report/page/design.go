package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// stepSpread is that of the mean pass over the run's repeats, or of the run alone.
func stepSpread(r *run) report.Spread {
	s := r.Spread
	if s == nil {
		return report.SpreadOf(r.StepTime())
	}
	return report.Spread{Runs: s.Runs, Min: r.perPass(s.Min), Median: r.perPass(s.Median), Max: r.perPass(s.Max)}
}

// spreadSentence is the verdict's on a run with repeats.
func spreadSentence(r *run) string {
	s := stepSpread(r)
	switch {
	case s.Runs < 2:
		return ""
	case s.Min == s.Max:
		return fmt.Sprintf("All %s with different seeds take the same time.", counted(s.Runs, "run"))
	default:
		return fmt.Sprintf("That is the first of %s with different seeds, whose median is %s. This page shows the first.", counted(s.Runs, "run"), medianAndRange(s))
	}
}

func medianAndRange(s report.Spread) string {
	if duration(s.Min) == duration(s.Max) {
		return duration(s.Median)
	}
	return fmt.Sprintf("%s (%s to %s)", duration(s.Median), duration(s.Min), duration(s.Max))
}

// poolDesigns makes one entry of the points that differ only in their seeds. It
// has the run of the middle one.
func poolDesigns(entries []*entry) (designs []*entry) {
	type key struct{ sweep, design string }
	samples := map[key][]*entry{}
	for _, e := range entries {
		k := key{e.Sweep, e.Design}
		if e.Design == "" || samples[k] == nil {
			designs = append(designs, e)
		}
		samples[k] = append(samples[k], e)
	}
	for i, e := range designs {
		if e.Design != "" {
			designs[i] = pooled(samples[key{e.Sweep, e.Design}])
		}
	}
	return designs
}

func pooled(samples []*entry) *entry {
	slices.SortStableFunc(samples, byStepTime)
	spreads := make([]report.Spread, len(samples))
	for i, e := range samples {
		spreads[i] = e.Steps
	}
	design := *samples[(len(samples)-1)/2]
	design.run, design.Steps = new(*design.run), report.Pool(spreads)
	design.Label = design.Design
	return &design
}

func byStepTime(a, b *entry) int { return cmp.Compare(a.StepTime(), b.StepTime()) }

// givePlaces takes entries by rising median. A new place begins only where every
// range before it ends below every range from there on, so two that overlap always
// share a place.
func givePlaces(ranked []*entry) {
	leastFrom := make([]engine.Time, len(ranked))
	for i, e := range slices.Backward(ranked) {
		if leastFrom[i] = e.Steps.Min; i+1 < len(ranked) {
			leastFrom[i] = min(leastFrom[i], leastFrom[i+1])
		}
	}
	var mostBefore engine.Time
	for i, e := range ranked {
		e.shortest, e.place = ranked[0].Steps, i+1
		if i > 0 && leastFrom[i] <= mostBefore {
			e.place, e.tied, ranked[i-1].tied = ranked[i-1].place, true, true
		}
		mostBefore = max(mostBefore, e.Steps.Max)
	}
}

// anyVaries reports whether the seeds move the time of any entry.
func anyVaries(entries []*entry) bool { return slices.ContainsFunc(entries, (*entry).Varies) }

// spreadVerdict ranks by medians, and claims only what the ranges bear out.
func spreadVerdict(ranked []*entry, span string) (sentences []string) {
	first, last := ranked[0], ranked[len(ranked)-1]
	if first == last {
		return []string{fmt.Sprintf("Over %s of “%s”, the median %s is %s.", counted(first.Steps.Runs, "run"), first.Label, span, medianAndRange(first.Steps))}
	}
	if rivals := overlapping(ranked, first); rivals == "" {
		sentences = append(sentences, fmt.Sprintf("“%s” has the shortest %s in every run, with a median of %s.", first.Label, span, medianAndRange(first.Steps)))
	} else {
		sentences = append(sentences, fmt.Sprintf("None is clearly the quickest. “%s” has the lowest median %s, %s, but its range overlaps with %s.",
			first.Label, span, medianAndRange(first.Steps), rivals))
	}
	if last.Steps.Overlaps(first.Steps) {
		return sentences
	}
	text := fmt.Sprintf("“%s” has the highest median, %s or %s more", last.Label, medianAndRange(last.Steps), last.Slower())
	if rivals := overlapping(ranked, last); rivals != "" {
		text += ", but its range overlaps with " + rivals
	}
	return append(sentences, text+".")
}

// overlapping names the others that chance may put on either side of an entry.
func overlapping(ranked []*entry, e *entry) string {
	others := slices.DeleteFunc(slices.Clone(ranked), func(other *entry) bool { return other == e || !other.Steps.Overlaps(e.Steps) })
	switch len(others) {
	case 0:
		return ""
	case 1:
		return "“" + others[0].Label + "”"
	default:
		return fmt.Sprintf("“%s” and %s", others[0].Label, counted(len(others)-1, "other"))
	}
}
