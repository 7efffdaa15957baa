package page

import (
	"fmt"
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
)

// costs sets the hardware of a comparison's runs against their step times.
type costs struct {
	Time      string // what the y axes show
	Sentence  string
	Plots     []costPlot
	HasSpread bool
}

// costPlot has one count along its x axis, and the step time up its y axis.
type costPlot struct {
	Title          string
	Dots           []costDot
	XTicks, YTicks []costTick
}

// costTick and costDot have their places in percent, from the left or the bottom.
type costTick struct {
	At    float64
	Label string
}

type costDot struct {
	X, Y       float64
	Low, Range float64 // of its runs, along the y axis
	Title      string
	// IsFront says that no other run is as cheap and quicker, or as quick and cheaper.
	IsFront bool
	Place   string // of such a run, if there is room
}

// HasHardware reports whether a ranked run has its counts.
func (c *comparison) HasHardware() bool {
	return slices.ContainsFunc(c.Ranked, func(e *entry) bool { return e.Hardware != nil })
}

// Costs plots each count in which the runs differ, and is nil if there is none.
func (c *comparison) Costs() *costs {
	runs := slices.DeleteFunc(slices.Clone(c.Ranked), func(e *entry) bool { return e.Hardware == nil })
	runs, superseded := preferPackets(runs)
	var found *costs
	for _, m := range []measure{
		{"switches", func(h *census.Hardware) int { return h.Switches }},
		{"ports", func(h *census.Hardware) int { return h.Ports }},
		{"cables", func(h *census.Hardware) int { return h.Cables }},
	} {
		if !slices.ContainsFunc(runs, func(e *entry) bool { return m.of(e) != m.of(runs[0]) }) {
			continue
		}
		front := m.front(runs)
		if found == nil {
			found = &costs{Time: map[bool]string{false: "step time", true: "time to finish"}[c.RanksWholeRuns()], Sentence: m.tradeOff(front)}
			if found.HasSpread = anyVaries(runs); found.HasSpread {
				found.Sentence = m.medianTradeOff(runs)
			}
			if superseded {
				found.Sentence += " Where packets ran on the same hardware, the results of flows are left out."
			}
		}
		found.Plots = append(found.Plots, m.plot(runs, front))
	}
	return found
}

// preferPackets drops the runs of flows that a run of packets has the hardware of. They
// tend to be quicker, and would pass for the better buy.
func preferPackets(runs []*entry) (kept []*entry, dropped bool) {
	hasPackets := map[census.Hardware]bool{}
	for _, e := range runs {
		hasPackets[*e.Hardware] = hasPackets[*e.Hardware] || !e.IsFlow()
	}
	kept = slices.DeleteFunc(runs, func(e *entry) bool { return e.IsFlow() && hasPackets[*e.Hardware] })
	return kept, len(kept) < len(runs)
}

// measure is one way to count a fabric's cost. Its methods take runs by rising step time.
type measure struct {
	noun  string
	count func(*census.Hardware) int
}

func (m measure) of(e *entry) int { return m.count(e.Hardware) }

// front returns the runs that are cheaper than every one as quick, from the quickest.
func (m measure) front(runs []*entry) (front []*entry) {
	if anyVaries(runs) {
		return slices.DeleteFunc(slices.Clone(runs), func(e *entry) bool {
			return slices.ContainsFunc(runs, func(other *entry) bool { return m.beats(other, e) })
		})
	}
	for _, e := range runs {
		switch last := len(front) - 1; {
		case last >= 0 && m.of(e) >= m.of(front[last]):
		case last >= 0 && e.StepTime() == front[last].StepTime():
			front[last] = e
		default:
			front = append(front, e)
		}
	}
	return front
}

// beats reports whether a is the better buy whichever of their runs are compared.
func (m measure) beats(a, b *entry) bool {
	return a.Steps.Max < b.Steps.Min && m.of(a) <= m.of(b) || a.Steps.Max == b.Steps.Min && m.of(a) < m.of(b)
}

// medianTradeOff is tradeOff for times that have a range.
func (m measure) medianTradeOff(runs []*entry) string {
	quickest, cheapest := runs[0], slices.MinFunc(runs, func(a, b *entry) int { return m.of(a) - m.of(b) })
	if quickest == cheapest {
		return fmt.Sprintf("“%s” has the lowest median, and the fewest %s, %s.", quickest.Label, m.noun, count(m.of(quickest)))
	}
	text := fmt.Sprintf("The lowest median comes with %s %s. With the fewest, %s, ", count(m.of(quickest)), m.noun, count(m.of(cheapest)))
	for _, e := range runs {
		if m.of(e) == m.of(cheapest) && e.Steps.Overlaps(quickest.Steps) {
			return text + fmt.Sprintf("“%s” is not clearly slower.", e.Label)
		}
	}
	return text + fmt.Sprintf("the median is at best %s longer (“%s”).", percent(share(cheapest.StepTime()-quickest.StepTime(), quickest.StepTime())), cheapest.Label)
}

func (m measure) tradeOff(front []*entry) string {
	quickest, cheapest := front[0], front[len(front)-1]
	if quickest == cheapest {
		return fmt.Sprintf("“%s” is the quickest, and has the fewest %s, %s.", quickest.Label, m.noun, count(m.of(quickest)))
	}
	return fmt.Sprintf("The quickest has %s %s. With the fewest, %s, the time is at best %s longer (“%s”).", count(m.of(quickest)), m.noun,
		count(m.of(cheapest)), percent(share(cheapest.StepTime()-quickest.StepTime(), quickest.StepTime())), cheapest.Label)
}

// plot draws one dot for the runs that would cover each other, which bounds its size.
func (m measure) plot(runs, front []*entry) costPlot {
	counts := make([]int, len(runs))
	y := span{low: math.Inf(1)}
	for i, e := range runs {
		counts[i] = m.of(e)
		y = span{min(y.low, float64(e.Steps.Min)), max(y.high, float64(e.Steps.Max))}
	}
	x := span{float64(slices.Min(counts)), float64(slices.Max(counts))}
	// Times that differ by less would look far apart, and have the same labels.
	const leastSpread = 0.02
	y.high = max(y.high, math.Ceil(y.low*(1+leastSpread)), y.low+1)
	p := costPlot{
		Title:  capitalised(m.noun),
		XTicks: x.ticks(func(n float64) string { return count(int(n)) }), YTicks: y.ticks(func(t float64) string { return duration(engine.Time(t)) }),
	}
	const cell, labelRoom = 2, 12 // percent
	var labelled costDot
	taken := map[[2]int]bool{}
	for i, e := range slices.Concat(front, runs) {
		dot := costDot{X: x.place(float64(m.of(e))), Y: y.place(float64(e.StepTime())),
			Title: fmt.Sprintf("%s: %s %s, %s", e.Label, count(m.of(e)), m.noun, medianAndRange(e.Steps))}
		dot.Low = y.place(float64(e.Steps.Min))
		dot.Range = y.place(y.low + float64(e.Steps.Max-e.Steps.Min))
		if i < len(front) {
			dot.IsFront = true
			if i == 0 || labelled.X-dot.X > labelRoom || dot.Y-labelled.Y > labelRoom {
				dot.Place, labelled = e.Place(), dot
			}
		}
		if at := [2]int{int(dot.X / cell), int(dot.Y / cell)}; !taken[at] {
			taken[at], p.Dots = true, append(p.Dots, dot)
		}
	}
	slices.Reverse(p.Dots) // so that those of the front are on top
	return p
}

// span is the range of an axis, and is not empty.
type span struct{ low, high float64 }

func (s span) place(value float64) float64 { return math.Round(1000*(value-s.low)/(s.high-s.low)) / 10 }

// ticks marks the ends and a whole number in the middle.
func (s span) ticks(label func(float64) string) (ticks []costTick) {
	for _, value := range slices.Compact([]float64{s.low, math.Round((s.low + s.high) / 2), s.high}) {
		ticks = append(ticks, costTick{s.place(value), label(value)})
	}
	return ticks
}
