package page

import (
	"fmt"
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
)

// traffic words the page of a traffic matrix.
type traffic struct{ *run }

// Verdict says how long the flows took, and what held them up.
func (t traffic) Verdict() []string {
	sentences := []string{fmt.Sprintf("The last of %s finishes after %s, on %s.", counted(t.MatrixFlows, "flow"), duration(t.Finish), t.cluster())}
	if !t.Complete {
		sentences = append(t.Stopped().ending("its flows"), t.reach())
	}
	sentences = append(sentences, spreadSentence(t.run), t.completion(), t.chain(), t.congestion(), t.contention(), t.reordering())
	return slices.DeleteFunc(sentences, func(s string) bool { return s == "" })
}

func (t traffic) reach() string {
	text := fmt.Sprintf("Of %s, %s had finished", counted(t.MatrixFlows, "flow"), count(t.Flows))
	if d := t.Details.Traffic; d != nil {
		text += fmt.Sprintf(" and %s had not started", count(t.MatrixFlows-d.Started))
	}
	return text + "."
}

func (t traffic) completion() string {
	switch f := t.FCT; {
	case f == nil:
		return ""
	case t.Flows == 1:
		return fmt.Sprintf("One flow takes %s.", duration(f.Max))
	case !t.Complete:
		return fmt.Sprintf("The finished ones took %s on average, which says little of the others.", duration(f.Mean))
	default:
		return fmt.Sprintf("A flow takes %s on average. Half take at most %s, 99%% at most %s, and the slowest %s.",
			duration(f.Mean), duration(f.P50), duration(f.P99), duration(f.Max))
	}
}

func (t traffic) chain() string {
	switch p := t.CriticalPath; {
	case p == nil || p.Flows < 2 && p.Compute == 0:
		return ""
	case p.Flows < 2:
		return fmt.Sprintf("The flow that finishes last starts at %s.", duration(p.Compute))
	default:
		return fmt.Sprintf("The run ends with a chain of %s, each started by the one before, that takes %s.", counted(p.Flows, "flow"), duration(p.Communication))
	}
}

// distribution draws the share of flows that have finished against their time.
type distribution struct {
	Curves      []curve
	Ticks       []tick
	Logarithmic bool

	least, most engine.Time // the ends of the axis
}

type curve struct{ Class, Path, Label string }

// logarithmicSpread is the ratio of longest to shortest from which a linear axis
// would crowd most flows into its first few pixels.
const logarithmicSpread = 50

// Distribution returns nil if no flow has finished.
func (t traffic) Distribution() *distribution { return newDistribution([]*entry{{run: t.run}}) }

// Distribution lays the curves of the complete runs that are shown over each other.
func (c *comparison) Distribution() *distribution {
	return newDistribution(slices.DeleteFunc(slices.Clone(c.Shown), func(e *entry) bool { return !e.Complete }))
}

func newDistribution(entries []*entry) *distribution {
	entries = slices.DeleteFunc(entries, func(e *entry) bool { return e.Details.Traffic == nil || len(e.Details.Traffic.Quantiles) < 2 })
	if len(entries) == 0 {
		return nil
	}
	d := &distribution{least: engine.Never, most: 1}
	for _, e := range entries {
		times := e.Details.Traffic.Quantiles
		d.least, d.most = min(d.least, max(slices.Min(times), 1)), max(d.most, slices.Max(times))
	}
	d.markAxis()
	for i, e := range entries {
		c := curve{Class: fmt.Sprint("series", i), Path: d.path(e.Details.Traffic.Quantiles)}
		if len(entries) > 1 {
			c.Label = e.Caption()
		}
		d.Curves = append(d.Curves, c)
	}
	return d
}

func (d *distribution) markAxis() {
	if d.Logarithmic = d.most/d.least >= logarithmicSpread; !d.Logarithmic {
		d.least, d.most = 0, d.most+d.most/25 // so that the last step clears the edge
		d.Ticks = ticks(d.most)
		return
	}
	d.least, d.most = engine.Time(math.Pow10(int(math.Log10(float64(d.least))))), d.most+d.most/5
	for at, i := d.least, 0; d.place(at) < 0.9; at, i = at*10, i+1 {
		d.Ticks = append(d.Ticks, tick{at, d.place(at), d.place(at) > 0.81 || i%2 == 1 && d.place(d.least*10) < 0.2})
		if at > d.most/10 {
			break
		}
	}
}

// place returns a time's share of the axis.
func (d *distribution) place(t engine.Time) float64 {
	if !d.Logarithmic {
		return share(t, d.most)
	}
	return math.Log(share(max(t, d.least), d.least)) / math.Log(share(d.most, d.least))
}

// path steps up at each quantile, in a square of 1,000.
func (d *distribution) path(quantiles []engine.Time) string {
	path := []byte("M0 1000")
	for i, time := range quantiles[1:] {
		if last := i+2 == len(quantiles); last || time != quantiles[i+2] {
			path = fmt.Appendf(path, "H%.1fV%d", 1000*d.place(time), 1000-1000*(i+1)/(len(quantiles)-1))
		}
	}
	return string(path) + "H1000"
}
