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
	sentences := s.ending(s.Whole())
	if p := s.Details.Progress; p != nil && len(p.Ranks) > 0 {
		sentences = append(sentences, s.reach(p), s.running(p))
	}
	if s.IsFlow() {
		sentences = append(sentences, s.contention())
	}
	if s.ECNMarks+s.PFCPauses+s.Drops > 0 {
		sentences = append(sentences, fmt.Sprintf("By then the fabric had seen %s, %s and %s.",
			counted(int(s.ECNMarks), "ECN mark"), counted(int(s.PFCPauses), "PFC pause"), counted(int(s.Drops), "dropped packet")))
	}
	if s.Trims+s.OutOfOrder > 0 {
		sentences = append(sentences, fmt.Sprintf("It had trimmed %s, and delivered %s out of order.", counted(int(s.Trims), "packet"), count(s.OutOfOrder)))
	}
	return sentences
}

// ending says when the run ended, before what, and why.
func (s stopped) ending(unfinished string) []string {
	sentences := []string{fmt.Sprintf("This run on %s ended after %s, before %s did.", s.cluster(), duration(s.Finish), unfinished)}
	for line := range strings.Lines(s.Reason()) {
		sentences = append(sentences, strings.TrimSuffix(capitalised(strings.TrimSpace(line)), ".")+".")
	}
	return sentences
}

// rankLine starts each line of a stall's error that tells of one rank.
const rankLine = "\n  rank "

// Reason returns why the run ended, in a line or a few.
func (s stopped) Reason() string {
	reason, _, _ := strings.Cut(s.Execution.Error, rankLine)
	return reason
}

// Waits returns what each rank of a stalled run waits for.
func (s stopped) Waits() string {
	return strings.TrimPrefix(s.Execution.Error[len(s.Reason()):], "\n")
}

func (s stopped) reach(p *report.Progress) string {
	finished := "No rank had finished."
	if p.FinishedRanks > 0 {
		finished = fmt.Sprintf("%s of the %s had finished%s.", count(p.FinishedRanks), counted(s.GPUs, "rank"), s.exceptions(p))
	}
	first := slices.IndexFunc(p.Ranks, func(r report.RankProgress) bool { return r.Doing != "" })
	if first < 0 {
		return finished
	}
	r := p.Ranks[first]
	return fmt.Sprintf("%s Rank %d had done %s of its %s of compute, and %s of its %s.",
		finished, r.Rank, duration(r.Compute), duration(r.TotalCompute), count(r.Calls), counted(r.TotalCalls, "collective call"))
}

// exceptions names the ranks that had not finished.
func (s stopped) exceptions(p *report.Progress) string {
	named := len(p.UnfinishedRanks)
	if named == 0 {
		return ""
	}
	var ranges []rankRange
	for _, rank := range p.UnfinishedRanks {
		if last := len(ranges) - 1; last >= 0 && ranges[last].Last+1 == rank {
			ranges[last].Last = rank
		} else {
			ranges = append(ranges, rankRange{rank, rank})
		}
	}
	text := fmt.Sprintf(", but not rank%s %s", plural(int64(named)), joined(ranges, ", ", rankRange.String))
	if others := s.GPUs - p.FinishedRanks - named; others > 0 {
		text += " and " + counted(others, "other")
	}
	return text
}

func (s stopped) running(p *report.Progress) string {
	if len(p.Unfinished) == 0 {
		return "No collective was under way."
	}
	oldest := p.Unfinished[0]
	state := string(oldest.State)
	if oldest.State == report.CallIssued {
		state = fmt.Sprintf("open on rank %d", oldest.Rank)
	}
	text := fmt.Sprintf("Still %s after %s was %s, of %s on %s.",
		state, duration(s.Elapsed(oldest.Since)), oldest.Name, size(oldest.Bytes), counted(oldest.Ranks, "rank"))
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
