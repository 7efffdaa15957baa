package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftsim/weft/internal/report"
)

// maxSharedLinks bounds the rows of their table.
const maxSharedLinks = 12

// jobRun is one of several jobs, with the run that shows its own details.
type jobRun struct {
	*report.Job
	Run *run
}

// jobRuns takes a function that finds the run's trace of a name.
func jobRuns(r *run, traceOf func(name string) string) (jobs []jobRun) {
	for i := range r.Jobs {
		j := &r.Jobs[i]
		own := &run{Summary: j.Own(), Trace: traceOf(report.JobFileName(report.TraceName, i, len(r.Jobs)))}
		if len(r.Details.Jobs) == len(r.Jobs) {
			own.Details = r.Details.Jobs[i]
		}
		if len(own.Details.Timelines) > 0 { // or else the timeline of all jobs says as much
			own.faults, own.start = r.faults, j.Start
		}
		jobs = append(jobs, jobRun{j, own})
	}
	return jobs
}

// SlowdownText returns a factor, or nothing if the job did not run alone.
func (j jobRun) SlowdownText() string {
	if j.Slowdown == nil {
		return ""
	}
	return fmt.Sprintf("%.3f×", *j.Slowdown)
}

// several words the page of a jobs file's run.
type several struct{ *run }

// Verdict says who is slowed most, and where.
func (s several) Verdict() []string {
	sentences := []string{fmt.Sprintf("The last of %s finishes after %s, on %s.", counted(len(s.Jobs), "job"), duration(s.Finish), s.cluster())}
	if !s.Complete {
		sentences = s.Stopped().ending("its jobs")
	}
	sentences = append(sentences, spreadSentence(s.run), s.slowest(), s.meeting(), s.congestion(), s.contention(), s.reordering())
	return slices.DeleteFunc(sentences, func(s string) bool { return s == "" })
}

func (s several) slowest() string {
	if len(s.Jobs) == 1 || slices.ContainsFunc(s.Jobs, func(j report.Job) bool { return j.Alone == nil || j.Slowdown == nil }) {
		return ""
	}
	j := slices.MaxFunc(s.JobRuns, func(a, b jobRun) int { return cmp.Compare(*a.Slowdown, *b.Slowdown) })
	if j.Duration() <= *j.Alone {
		return "No job takes longer than it would with the fabric to itself."
	}
	return fmt.Sprintf("“%s” is slowed most: it takes %s, or %s its %s with the fabric to itself.", j.Name, duration(j.Duration()), j.SlowdownText(), duration(*j.Alone))
}

func (s several) meeting() string {
	switch shared := s.SharedLinks; {
	case shared == nil || len(s.Jobs) == 1:
		return ""
	case len(shared.Links) == 0:
		return "The jobs meet on no link."
	default:
		return fmt.Sprintf("The jobs meet on %s, most of all on that from %s to %s.", counted(shared.Count, "link"), shared.Links[0].NodeName, shared.Links[0].PeerName)
	}
}

// Links returns the first of the shared links.
func (s several) Links() []report.SharedLink {
	if s.SharedLinks == nil {
		return nil
	}
	return s.SharedLinks.Links[:min(len(s.SharedLinks.Links), maxSharedLinks)]
}
