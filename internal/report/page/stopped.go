package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
)

// stopped words the page of an incomplete run. It gives no shares of the time:
// the start of a step says little about the whole.
type stopped struct{ *run }

// Verdict says how far the run got, why it ended and what was running.
func (s stopped) Verdict() []string {
	whole := "the step did"
	if s.Passes > 1 {
		whole = fmt.Sprintf("its %s passes did", count(s.Passes))
	}
	sentences := []string{fmt.Sprintf("This run on %s ended after %s, before %s.", s.cluster(), duration(s.Finish), whole)}
	if reason := s.Reason(); reason != "" {
		sentences = append(sentences, strings.TrimSuffix(capitalised(reason), ".")+".")
	}
	if p := s.Details.Progress; p != nil && len(p.Ranks) > 0 {
		sentences = append(sentences, s.reach(p), s.running(p))
	}
	if s.ECNMarks+s.PFCPauses+s.Drops > 0 {
		sentences = append(sentences, fmt.Sprintf("By then the fabric had seen %s, %s and %s.",
			counted(int(s.ECNMarks), "ECN mark"), counted(int(s.PFCPauses), "PFC pause"), counted(int(s.Drops), "dropped packet")))
	}
	return slices.DeleteFunc(sentences, func(s string) bool { return s == "" })
}

// Reason returns the first line of why the run ended.
func (s stopped) Reason() string {
	first, _, _ := strings.Cut(s.Execution.Error, "\n")
	return first
}

// Diagnosis returns the other lines, such as what each rank of a stalled run waits for.
func (s stopped) Diagnosis() string {
	_, rest, _ := strings.Cut(s.Execution.Error, "\n")
	return rest
}

func (s stopped) reach(p *report.Progress) string {
	finished := "No rank had finished."
	if p.FinishedRanks > 0 {
		finished = fmt.Sprintf("%s of the %s had finished.", count(p.FinishedRanks), counted(s.GPUs, "rank"))
	}
	first := slices.IndexFunc(p.Ranks, func(r report.RankProgress) bool { return r.Doing != "" })
	if first < 0 {
		return finished
	}
	r := p.Ranks[first]
	return fmt.Sprintf("%s Rank %d had done %s of its %s of compute, and %s of its %s.",
		finished, r.Rank, duration(r.Compute), duration(r.TotalCompute), count(r.Calls), counted(r.TotalCalls, "collective call"))
}

func (s stopped) running(p *report.Progress) string {
	if len(p.Unfinished) == 0 || p.Unfinished[0].Queued {
		return ""
	}
	oldest := p.Unfinished[0]
	text := fmt.Sprintf("Still running after %s was %s, of %s on %s.", duration(s.Elapsed(oldest.Since)), oldest.Name, size(oldest.Bytes), counted(oldest.Ranks, "rank"))
	if others := p.UnfinishedCalls - 1; others > 0 {
		text += fmt.Sprintf(" Also unfinished: %s.", counted(others, "other call"))
	}
	return text
}

// Elapsed returns the time from an instant to the end of the run.
func (s stopped) Elapsed(since engine.Time) engine.Time { return s.Finish - since }

// progressRow is the progress of neighbouring ranks that had got equally far.
type progressRow struct {
	report.RankProgress
	Last int
}

// Rows merges ranks only where none is missing between them.
func (s stopped) Rows() (rows []progressRow) {
	for _, r := range s.Details.Progress.Ranks {
		if n := len(rows) - 1; n >= 0 && r.Rank == rows[n].Last+1 {
			alike := rows[n].RankProgress
			if alike.Rank = r.Rank; alike == r {
				rows[n].Last = r.Rank
				continue
			}
		}
		rows = append(rows, progressRow{r, r.Rank})
	}
	return rows
}

// ComputeShare and CallShare fill the bars.
func (r progressRow) ComputeShare() float64 { return share(r.Compute, r.TotalCompute) }
func (r progressRow) CallShare() float64    { return float64(r.Calls) / float64(max(r.TotalCalls, 1)) }
