package report

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/trafficfile"
	"github.com/weftsim/weft/internal/workload"
)

// FCTName is the name of a traffic matrix's FCT file, unless a config gives another.
const FCTName = "fct.txt"

// FlowsGroup stands for a traffic matrix's flows where a kind of group is named.
const FlowsGroup = "flows"

const (
	maxListedFlows = 8
	// curveSteps is the number of equal steps from the shortest completion time to the longest.
	curveSteps = 200
)

// CompletionTimes sums up the times of some flows, each from its start or firing to
// its finish. A percentile is the time of a flow: the shortest that so many keep to.
type CompletionTimes struct {
	Mean engine.Time `json:"mean"`
	P50  engine.Time `json:"p50"`
	P99  engine.Time `json:"p99"`
	Max  engine.Time `json:"max"`
}

// TrafficDetails is the part of Details for a traffic matrix.
type TrafficDetails struct {
	// Quantiles holds the completion times that 0%, 0.5%, ... 100% of the finished flows keep to.
	Quantiles []engine.Time `json:"quantiles_ns"`
	Sizes     []SizeClass   `json:"sizes"`
	Slowest   []FlowTotal   `json:"slowest"`
	Started   int           `json:"started"`
	// Running holds the oldest flows that an incomplete run had started and not finished.
	Running []FlowTotal `json:"running,omitempty"`
}

// SizeClass sums up the finished flows whose sizes have the same power of 4 below them.
type SizeClass struct {
	LeastBytes int64           `json:"least_bytes"`
	MostBytes  int64           `json:"most_bytes"`
	Flows      int             `json:"flows"`
	FCT        CompletionTimes `json:"fct_ns"`
}

// FlowTotal is one flow. Its Time lasts until its finish, or the end of the run.
type FlowTotal struct {
	Name  string      `json:"name"`
	Line  int         `json:"line"`
	Bytes int64       `json:"bytes"`
	Start engine.Time `json:"start_ns"`
	Time  engine.Time `json:"time_ns"`
}

// Traffic is what the flows of a matrix did until End.
type Traffic struct {
	Matrix *trafficfile.Matrix
	Times  []collectives.FlowTimes
	End    engine.Time
	GPUs   []int32 // by rank, for one of several jobs
}

// Summarise fills in what a summary says of the work. The chain is the critical
// path of a complete run, from its last flow.
func (t Traffic) Summarise(s *Summary, rank0Finish engine.Time, chain []int32) {
	s.MatrixFlows = len(t.Times)
	if times := t.sortedTimes(); len(times) > 0 {
		s.FCT = new(completionTimes(times))
	}
	s.Account = workload.Account{
		Layout: workload.Layout{TP: 1, DP: s.GPUs, EP: 1, PP: 1}, Passes: 1, Rank0Finish: min(rank0Finish, t.End),
		Step: t.End, Exposed: t.End, ExposedBy: workload.GroupTimes{Flows: t.End}, Layers: []workload.LayerAccount{},
	}
	if len(chain) == 0 {
		return
	}
	// A start time stands for whatever its host did before.
	before := t.Times[chain[len(chain)-1]].Start
	sending := t.End - before
	s.CriticalPath = &CriticalPath{
		Compute: before, Communication: sending, ByGroup: workload.GroupTimes{Flows: sending},
		Collectives: []CollectiveWait{{FlowsGroup, collectives.Transfer.String(), sending}}, Flows: len(chain),
	}
	s.Compute, s.Exposed, s.ExposedBy = before, sending, s.CriticalPath.ByGroup
}

func (t Traffic) sortedTimes() []engine.Time {
	times := make([]engine.Time, 0, len(t.Times))
	for _, flow := range t.Times {
		if flow.Finish != engine.Never {
			times = append(times, flow.Finish-flow.Start)
		}
	}
	slices.Sort(times)
	return times
}

func completionTimes(sorted []engine.Time) CompletionTimes {
	var sum float64
	for _, time := range sorted {
		sum += float64(time)
	}
	return CompletionTimes{engine.Time(math.Round(sum / float64(len(sorted)))), quantile(sorted, 50, 100), quantile(sorted, 99, 100), sorted[len(sorted)-1]}
}

func quantile(sorted []engine.Time, part, whole int) engine.Time {
	return sorted[max((len(sorted)*part+whole-1)/whole, 1)-1]
}

// Details sums up the flows.
func (t Traffic) Details() *TrafficDetails {
	d := &TrafficDetails{Quantiles: []engine.Time{}, Sizes: t.sizeClasses()}
	if times := t.sortedTimes(); len(times) > 0 {
		for step := range curveSteps + 1 {
			d.Quantiles = append(d.Quantiles, quantile(times, step, curveSteps))
		}
	}
	key := func(flow *int32) float64 { return float64(t.span(*flow).End-t.span(*flow).Start) + 1 }
	slowest, running := largest[int32]{limit: maxListedFlows, key: key}, largest[int32]{limit: maxListedFlows, key: key}
	var flow int32 // outside the loop, as offer makes it escape
	for ; int(flow) < len(t.Times); flow++ {
		switch times := t.Times[flow]; {
		case times.Start == engine.Never:
			continue
		case times.Finish == engine.Never:
			running.offer(&flow)
		default:
			slowest.offer(&flow)
		}
		d.Started++
	}
	d.Slowest, d.Running = t.totals(slowest.items), t.totals(running.items)
	return d
}

// span returns when a flow that has started ran.
func (t Traffic) span(flow int32) collectives.Span {
	times := t.Times[flow]
	if times.Finish == engine.Never {
		times.Finish = max(t.End, times.Start)
	}
	return collectives.Span{Start: times.Start, End: times.Finish}
}

func (t Traffic) totals(flows []int32) []FlowTotal {
	totals := make([]FlowTotal, len(flows))
	for i, flow := range flows {
		span := t.span(flow)
		totals[i] = FlowTotal{t.Matrix.FlowName(flow), t.Matrix.Sources[flow].Line, t.Matrix.Traffic.Flows[flow].Bytes, span.Start, span.End - span.Start}
	}
	return totals
}

func (t Traffic) sizeClasses() []SizeClass {
	var classes [32]SizeClass
	var times [len(classes)][]engine.Time
	for flow, f := range t.Matrix.Traffic.Flows {
		if t.Times[flow].Finish != engine.Never {
			i := (bits.Len64(uint64(f.Bytes)) - 1) / 2
			c := &classes[i]
			c.LeastBytes, c.MostBytes = min(cmp.Or(c.LeastBytes, f.Bytes), f.Bytes), max(c.MostBytes, f.Bytes)
			times[i] = append(times[i], t.Times[flow].Finish-t.Times[flow].Start)
		}
	}
	used := []SizeClass{}
	for i, c := range classes {
		if c.Flows = len(times[i]); c.Flows > 0 {
			slices.Sort(times[i])
			c.FCT = completionTimes(times[i])
			used = append(used, c)
		}
	}
	return used
}
