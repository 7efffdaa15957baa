package report

import (
	"iter"
	"math"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/workload"
)

// The bounds on the timelines in Details.
const (
	MaxTimelines = 16
	maxColumns   = 300
)

// The activities of a Timeline besides the waits for collectives, which have
// the name of their kind of group.
const (
	Forward  = "forward"
	Backward = "backward"
	Bubble   = "bubble"
	// Network lies beside the others: a collective runs, hidden or not.
	Network = "network"
)

// Timeline is one rank's time, cut into equal columns.
type Timeline struct {
	Rank  int `json:"rank"`
	Stage int `json:"stage"`
	// Percent holds, for each activity that occurs, its share of each column.
	Percent map[string][]byte `json:"percent"`
}

// drawnRanks picks up to MaxTimelines, spread evenly.
func drawnRanks(all []collectives.History) []*collectives.History {
	drawn := make([]*collectives.History, min(len(all), MaxTimelines))
	for i := range drawn {
		drawn[i] = &all[i*(len(all)-1)/max(len(drawn)-1, 1)]
	}
	return drawn
}

func (h History) drawTimelines() (timelines []Timeline) {
	c := canvas{end: h.End, activities: map[string]*columns{}}
	for _, t := range drawnRanks(h.Ranks) {
		h.draw(t, &c)
		timelines = append(timelines, Timeline{t.Rank, h.stage(t.Rank), c.takePercent()})
	}
	return timelines
}

func (h History) draw(t *collectives.History, c *canvas) {
	labels := h.Program.StepLabels[h.stage(t.Rank)]
	for step, sent := range h.Program.Steps(t, h.Ranks, h.End) {
		switch label := &labels[step.Index]; {
		case isCompute(step.Kind) && label.Phase == workload.Forward:
			c.paint(Forward, step.Span)
		case isCompute(step.Kind):
			c.paint(Backward, step.Span)
		case step.Kind == collectives.Wait:
			c.paint(Bubble, collectives.Span{Start: step.Start, End: sent})
			c.paint(label.Group.String(), collectives.Span{Start: sent, End: step.End})
		}
	}
	paintUnion(c, t.Busy)
}

// paintUnion paints as Network the time that any of some lists of spans covers.
// Each list is in order.
func paintUnion(c *canvas, lists []iter.Seq[collectives.Span]) {
	readers, release := readSpans(lists)
	defer release()
	var merged collectives.Span
	for {
		var first *spanReader
		for i := range readers {
			if r := &readers[i]; r.found && (first == nil || r.Start < first.Start) {
				first = r
			}
		}
		if first == nil {
			break
		}
		if first.Start > merged.End {
			c.paint(Network, merged)
			merged = first.Span
		}
		merged.End = max(merged.End, first.End)
		first.advance()
	}
	c.paint(Network, merged)
}

type columns [maxColumns]float64

// canvas sums how much of each column each activity covers.
type canvas struct {
	end        engine.Time
	activities map[string]*columns
}

func (c *canvas) paint(activity string, span collectives.Span) {
	if span.End = min(span.End, c.end); span.End <= span.Start {
		return
	}
	covered := c.activities[activity]
	if covered == nil {
		covered = new(columns)
		c.activities[activity] = covered
	}
	from, to := float64(span.Start)*maxColumns/float64(c.end), float64(span.End)*maxColumns/float64(c.end)
	for column := int(from); column < maxColumns && float64(column) < to; column++ {
		covered[column] += min(to, float64(column+1)) - max(from, float64(column))
	}
}

// takePercent leaves the canvas blank.
func (c *canvas) takePercent() map[string][]byte {
	all := map[string][]byte{}
	for activity, covered := range c.activities {
		percent := make([]byte, maxColumns)
		for column, share := range covered {
			percent[column] = byte(math.Round(100 * share))
		}
		if slices.Max(percent) > 0 {
			all[activity] = percent
		}
		*covered = columns{}
	}
	return all
}
