package report

import (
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
func drawnRanks(all []collectives.Timeline) []*collectives.Timeline {
	drawn := make([]*collectives.Timeline, min(len(all), MaxTimelines))
	for i := range drawn {
		drawn[i] = &all[i*(len(all)-1)/max(len(drawn)-1, 1)]
	}
	return drawn
}

func (h History) drawTimelines() (timelines []Timeline) {
	c := canvas{end: h.End, activities: map[string]*columns{}}
	for _, t := range drawnRanks(h.Timelines) {
		h.draw(t, &c)
		timelines = append(timelines, Timeline{t.Rank, h.stage(t.Rank), c.takePercent()})
	}
	return timelines
}

func (h History) draw(t *collectives.Timeline, c *canvas) {
	script, labels := h.Program.Job.Scripts[h.stage(t.Rank)], h.Program.StepLabels[h.stage(t.Rank)]
	for i, span := range h.steps(t) {
		switch step := script[i]; {
		case step.Kind == collectives.Compute && labels[i].Phase == workload.Forward:
			c.paint(Forward, span)
		case step.Kind == collectives.Compute:
			c.paint(Backward, span)
		case step.Kind == collectives.Wait:
			sent := max(span.Start, h.sentAt(t, step.Call, span.End))
			c.paint(Bubble, collectives.Span{Start: span.Start, End: sent})
			c.paint(labels[i].Group.String(), collectives.Span{Start: sent, End: span.End})
		}
	}
	for _, span := range union(t.Busy) {
		c.paint(Network, span)
	}
}

// sender returns the timeline at the other end of a transfer that a rank
// receives, and nil for a collective.
func (h History) sender(receiver *collectives.Timeline, id int32) *collectives.Timeline {
	call := &h.Program.Job.Calls[id]
	if call.Op != collectives.Transfer {
		return nil
	}
	rank := receiver.Rank + (call.From-call.To)*call.Group.Stride
	at, _ := slices.BinarySearchFunc(h.Timelines, rank, func(t collectives.Timeline, rank int) int { return t.Rank - rank })
	return &h.Timelines[at]
}

// sentAt returns when a transfer was sent, but at most latest, and 0 for a collective.
func (h History) sentAt(receiver *collectives.Timeline, id int32, latest engine.Time) engine.Time {
	sender := h.sender(receiver, id)
	if sender == nil {
		return 0
	}
	if times, issued := sender.Calls[id]; issued {
		return min(times.Issued, latest)
	}
	return latest
}

// union merges lists of spans, each in order, into one without overlaps.
func union(lists [][]collectives.Span) (merged []collectives.Span) {
	lists = slices.Clone(lists)
	for {
		first := -1
		for i, list := range lists {
			if len(list) > 0 && (first < 0 || list[0].Start < lists[first][0].Start) {
				first = i
			}
		}
		if first < 0 {
			return merged
		}
		span, last := lists[first][0], len(merged)-1
		if lists[first] = lists[first][1:]; last >= 0 && span.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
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
