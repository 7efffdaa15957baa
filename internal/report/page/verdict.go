package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/workload"
)

const (
	// notable is the share of a step, or the excess over a median, that earns a sentence.
	notable = 0.05
	// noticeable is the share from which a straggler does.
	noticeable = notable / 5
	// saturated is the utilisation over a whole step that makes a link its limit.
	saturated = 0.7
)

// Verdict says in a few sentences what limits the step.
func (r *run) Verdict() []string {
	largest, next := r.limits()
	causes := []string{largest, next, r.straggler()}
	if parts := r.partsByTime(); len(parts) > 0 && parts[0].Key == stragglerKey {
		causes = []string{largest, r.straggler(), next}
	}
	sentences := slices.Concat([]string{r.overview(), spreadSentence(r)}, causes, []string{r.congestion(), r.contention(), r.reordering(), r.formula()})
	return slices.DeleteFunc(sentences, func(s string) bool { return s == "" })
}

func (r *run) overview() string {
	if r.Passes > 1 {
		return fmt.Sprintf("The %s passes take %s on %s, or %s a step on average.", count(r.Passes), duration(r.Finish), r.cluster(), duration(r.StepTime()))
	}
	return fmt.Sprintf("The step takes %s on %s.", duration(r.Finish), r.cluster())
}

// longestCompute returns the rank that computes longest, and how much longer than
// the job's median rank.
func (r *run) longestCompute() (rank int, extra engine.Time) {
	ranks := r.Details.Ranks
	if ranks == nil || len(ranks.Slowest) == 0 {
		return 0, 0
	}
	return ranks.Slowest[0].Rank, ranks.Slowest[0].Compute - ranks.MedianCompute
}

// hasOnlyJitter reports whether the settings slow ranks only by chance, so that none is to blame.
func (r *run) hasOnlyJitter() bool {
	return r.Execution.Settings["jitter"] != nil && r.Execution.Settings["slow_ranks"] == nil
}

// stragglerRank returns the rank, if any, whose slowness is worth a sentence.
func (r *run) stragglerRank() (rank int, found bool) {
	if r.hasOnlyJitter() {
		return 0, false
	}
	if p := r.CriticalPath; p != nil {
		if p.StragglerRank == nil {
			return 0, false
		}
		return *p.StragglerRank, share(p.Straggler, r.Finish) >= noticeable
	}
	rank, extra := r.longestCompute()
	return rank, share(extra, r.Finish) >= noticeable
}

func (r *run) straggler() string {
	rank, found := r.stragglerRank()
	longest, extra := r.longestCompute()
	switch p := r.CriticalPath; {
	case p != nil && r.hasOnlyJitter() && share(p.Straggler, r.Finish) >= noticeable:
		return fmt.Sprintf("Compute times vary, and ranks wait for the slowest: on the critical path, compute beyond the median rank's takes %s, or %s of %s.",
			duration(p.Straggler), percent(share(p.Straggler, r.Finish)), r.Whole())
	case found && p != nil:
		return fmt.Sprintf("Rank %d is a straggler: on the critical path, compute beyond the median rank's takes %s, or %s of %s.",
			rank, duration(p.Straggler), percent(share(p.Straggler, r.Finish)), r.Whole())
	case found:
		return fmt.Sprintf("Rank %d is a straggler: it computes for %s longer than the median rank, or %s of %s. The others' wait for it shows below as communication or bubble.",
			rank, duration(extra), percent(share(extra, r.Finish)), r.Whole())
	case p != nil && p.StragglerRank == nil && r.TraceNodes == nil && share(extra, r.Finish) >= noticeable:
		return fmt.Sprintf("The stage of rank %d is slow as a whole: it computes for %s longer than the median rank, which counts as compute or bubble.", longest, duration(extra))
	default:
		return ""
	}
}

func (r *run) partsByTime() []part {
	return slices.SortedStableFunc(slices.Values(r.Parts()), func(a, b part) int { return cmp.Compare(b.Time, a.Time) })
}

// limits names the two largest parts of the step.
func (r *run) limits() (largest, next string) {
	parts := r.partsByTime()
	if len(parts) == 0 || r.MatrixFlows > 0 || r.Jobs != nil {
		return "", ""
	}
	describe := func(p part) string {
		return fmt.Sprintf("%s, at %s%s.", p.Name, percent(share(p.Time, r.Finish)), r.cause(p))
	}
	largest = "The largest part is " + describe(parts[0])
	switch {
	case len(parts) > 1 && share(parts[1].Time, r.Finish) >= notable:
		return largest, "Next is " + describe(parts[1])
	case r.Complete && share(r.Division().Compute, r.Finish) > 1-2*notable:
		return largest + " A faster network would gain little.", ""
	default:
		return largest, ""
	}
}

// cause returns a further sentence on a part, with the full stop before it.
func (r *run) cause(p part) string {
	if p.Key == report.Bubble && r.TraceNodes != nil {
		return ". That is time in which a rank waits for others to compute what they will send it"
	} else if p.Key == report.Bubble {
		return ". More micro-batches or fewer stages would shrink that share"
	}
	if waited := r.hostWait(); p.Key == report.Compute && share(waited, r.Finish) >= 2*notable {
		return fmt.Sprintf(". For %s of it, rank 0 waits for its host to launch kernels; a larger micro_batch would shrink that", duration(waited))
	}
	var worst report.CollectiveTotal
	for _, c := range r.Details.Collectives {
		if c.Group == p.Key && c.Exposed > worst.Exposed {
			worst = c
		}
	}
	if worst.Exposed == 0 {
		return ""
	}
	text := fmt.Sprintf(". Its longest wait is for the %s, at a bus bandwidth of %.1f\u00a0GB/s", shapeName(worst.CollectiveShape), worst.BusBandwidth())
	if worst.SlowestSet != 0 && worst.Running > 0 && share(worst.LastRank, worst.Running) > 1+2*notable {
		text += fmt.Sprintf(" in its slowest set, that of rank %d", worst.SlowestSet)
	}
	return text
}

func (r *run) hostWait() (total engine.Time) {
	for _, layer := range r.Details.Layers {
		if r.Training != nil && strings.HasPrefix(layer.Name, workload.HostWaitRow) {
			total += layer.Compute
		}
	}
	return total
}

func (r *run) congestion() string {
	fabric := r.Details.Fabric
	if fabric == nil || len(fabric.Links) == 0 {
		return ""
	}
	text := ""
	if busiest := fabric.Links[0]; busiest.Utilisation >= saturated {
		text = fmt.Sprintf("The link from %s is busy for %s of %s. ", linkName(busiest), percent(busiest.Utilisation), r.Whole())
	}
	if r.IsFlow() {
		return strings.TrimSpace(text)
	}
	var signs []string
	for i, n := range []int64{r.ECNMarks, r.PFCPauses, r.Drops, r.Trims, r.Retransmits} {
		if n > 0 {
			signs = append(signs, count(n)+" "+[...]string{"ECN mark", "PFC pause", "dropped packet", "trimmed packet", "retransmit"}[i]+plural(n))
		}
	}
	if len(signs) == 0 {
		return text + "No packet was marked, paused or dropped."
	}
	text += "The fabric shows " + strings.TrimPrefix(strings.Join(signs[:len(signs)-1], ", ")+" and "+signs[len(signs)-1], " and ")
	deepest := slices.MaxFunc(fabric.Links, func(a, b report.Link) int { return cmp.Compare(a.PeakQueueBytes, b.PeakQueueBytes) })
	if r.ECNMarks+r.PFCPauses > 0 {
		text += fmt.Sprintf("; the deepest queue, %s, is on the link from %s", size(deepest.PeakQueueBytes), linkName(deepest))
	}
	return text + "."
}

func (r *run) reordering() string {
	if r.OutOfOrder == 0 {
		return ""
	}
	return fmt.Sprintf("Receivers took %s out of order.", counted(int(r.OutOfOrder), "packet"))
}

func (r *run) formula() string {
	if r.FormulaStages < 2 {
		return ""
	}
	return fmt.Sprintf("The pipeline of %d stages was not simulated; SimAI's formula would add a bubble of %s.", r.FormulaStages, duration(engine.Time(r.FormulaBubble)))
}

func linkName(l report.Link) string {
	return l.Ends()[0] + " to " + l.Ends()[1]
}
