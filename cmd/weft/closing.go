package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

// writeClosing tells a person what a run found.
func writeClosing(w io.Writer, result *sim.Result, paths []string) {
	s, e := &result.Summary, &result.Execution
	line := func(label, format string, args ...any) {
		fmt.Fprintf(w, "%-24s%s\n", label, fmt.Sprintf(format, args...))
	}
	if s.Jobs != nil {
		closeJobs(w, line, s)
	} else {
		closeWork(line, s, "the run got to")
	}
	if s.Spread != nil {
		line("Over "+textfile.Counted(s.Spread.Runs, "run"), "%s; the other lines are of the first", readableSpread(s.Spread))
	}
	model := "send latency " + readableTime(result.Settings.SendLatency)
	if result.Settings.NCCL {
		model = "as NCCL sends them"
	}
	line("Traffic", "%d flows, %.3f GB, %s", s.Flows, float64(s.Bytes)/1e9, model)
	var speed string
	if s.ContendedShare != nil {
		closeContention(line, s.ContendedShare)
		speed = fmt.Sprintf("at flow fidelity, %.0f flows/s simulated", float64(max(s.Flows-e.Replay.Flows, 0))/e.WallSeconds)
	} else {
		closeCongestion(line, s)
		simulated, skipped := float64(s.PacketHops-e.Replay.SkippedHops)/1e6, float64(e.Replay.SkippedHops)/1e6
		speed = fmt.Sprintf("%.1f M packet-hops/s simulated, %.1f M of %.1f M skipped", simulated/e.WallSeconds, skipped, simulated+skipped)
	}
	line("Speed", "%.2f s on %d of %d workers, %s, %d%% of flows replayed",
		e.WallSeconds, e.Threads, e.Workers, speed, 100*e.Replay.Flows/max(s.Flows, e.Replay.Flows, 1))
	for first := 0; first < len(paths); {
		folder, names := filepath.Dir(paths[first]), []string{}
		for ; first < len(paths) && filepath.Dir(paths[first]) == folder; first++ {
			names = append(names, filepath.Base(paths[first]))
		}
		line("Files in "+folder+" ", "%s", listFiles(names))
	}
}

// listFiles leaves out the middle of a long list, as each of hundreds of jobs has its own files.
func listFiles(names []string) string {
	const most, atEachEnd = 16, 4
	if last := len(names) - atEachEnd; len(names) > most {
		names = slices.Concat(names[:atEachEnd], []string{fmt.Sprint(last-atEachEnd, " more")}, names[last:])
	}
	return strings.Join(names, ", ")
}

// closingLine writes a label and its figures.
type closingLine func(label, format string, args ...any)

// closeWork takes the words for how far incomplete work got.
func closeWork(line closingLine, s *report.Summary, reached string) {
	if s.MatrixFlows > 0 {
		closeTraffic(line, s, reached)
	} else {
		closeStep(line, s, reached)
	}
}

func closeCongestion(line closingLine, s *report.Summary) {
	line("Congestion", "%d ECN marks, %d PFC pauses, %d drops, %d retransmits", s.ECNMarks, s.PFCPauses, s.Drops, s.Retransmits)
	if s.Trims+s.OutOfOrder > 0 {
		line("", "%d trims, %d out-of-order arrivals", s.Trims, s.OutOfOrder)
	}
}

func closeContention(line closingLine, share *float64) {
	if line("Contended share", "%s", report.Contention(*share)); report.IsDoubtful(share) {
		line("", "%s", report.ConfirmAdvice)
	}
}

func closeStep(line closingLine, s *report.Summary, reached string) {
	part := func(label string, t engine.Time) {
		if s.Complete {
			line("  "+label, "%s (%.1f%%)", readableTime(t), 100*float64(t)/float64(max(s.Finish, 1)))
		} else { // a share of a fragment says nothing of the step
			line("  "+label, "%s so far, on rank 0", readableTime(t))
		}
	}
	if s.Complete {
		work := s.Layout.String()
		if s.TraceNodes != nil {
			work = fmt.Sprintf("a Chakra trace of %d nodes", *s.TraceNodes)
		}
		var passes string
		if s.Passes > 1 {
			passes = fmt.Sprintf(", for %d passes together", s.Passes)
		}
		line("Step time", "%s on %s (%s)%s", readableTime(s.Finish), textfile.Counted(s.GPUs, "GPU"), work, passes)
	} else {
		line("Incomplete", "%s %s", reached, readableTime(s.Finish))
	}
	parts := s.Division()
	part("compute", parts.Compute)
	part("exposed communication", parts.Communication)
	if s.Layout.PP > 1 || parts.Bubble > 0 {
		part("pipeline bubble", parts.Bubble)
	}
	if parts.Straggler > 0 {
		part("slower ranks", parts.Straggler)
	}
	if s.Training != nil {
		s.Training.Describe(s.GPUs, line)
	}
}

func closeTraffic(line closingLine, s *report.Summary, reached string) {
	label := "Completion times"
	if s.Complete {
		line("Last flow finished", "%s on %d hosts", readableTime(s.Finish), s.GPUs)
	} else {
		line("Incomplete", "%s %s, and finished %d of %d flows", reached, readableTime(s.Finish), s.Flows, s.MatrixFlows)
		label = "  of those"
	}
	if s.FCT != nil {
		line(label, "%s", readableFCT(s.FCT))
	}
}

func readableSpread(s *report.Spread) string {
	return fmt.Sprintf("median %s, %s to %s", readableTime(s.Median), readableTime(s.Min), readableTime(s.Max))
}

func readableFCT(t *report.CompletionTimes) string {
	return fmt.Sprintf("mean %s, p50 %s, p99 %s, max %s", readableTime(t.Mean), readableTime(t.P50), readableTime(t.P99), readableTime(t.Max))
}

func readableTime(t engine.Time) string {
	switch {
	case t >= engine.Second:
		return fmt.Sprintf("%.3f s", float64(t)/float64(engine.Second))
	case t >= engine.Millisecond:
		return fmt.Sprintf("%.3f ms", float64(t)/float64(engine.Millisecond))
	default:
		return fmt.Sprintf("%.3f µs", float64(t)/float64(engine.Microsecond))
	}
}
