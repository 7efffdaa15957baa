package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
)

// The terminal names so many of the shared links, and of each one's jobs.
const sharedLinksShown, linkUsersShown = 3, 4

// outlineJobs gives each job a paragraph, as closeJobs does.
func outlineJobs(w io.Writer, line closingLine, jobs []sim.JobOutline) {
	for _, j := range jobs {
		fmt.Fprintln(w)
		line("Job "+j.Name+" ", "servers %s (%d GPUs), from %s", j.Servers, j.Inputs.GPUs(), readableTime(j.Start))
		outlineWork(line, j.Inputs, j.Outline)
	}
	fmt.Fprintln(w)
}

func closeJobs(w io.Writer, line closingLine, s *report.Summary) {
	if s.Complete {
		line("Last job finished", "%s", readableTime(s.Finish))
	} else {
		line("Incomplete", "the run got to %s", readableTime(s.Finish))
	}
	for i := range s.Jobs {
		j := &s.Jobs[i]
		fmt.Fprintln(w)
		line("Job "+j.Name+" ", "servers %s, from %s", j.Servers, readableTime(j.Start))
		if !j.Complete && j.Start >= s.Finish {
			line("Incomplete", "it had not started")
			continue
		}
		closeWork(line, new(j.Own()), "it ran for")
		if j.Alone != nil {
			line("Slow-down", "%s, against %s alone", readableSlowdown(j), readableTime(*j.Alone))
		}
		if j.Spread != nil {
			line("Over the runs", "%s", readableSpread(j.Spread))
		}
	}
	fmt.Fprintln(w)
	if shared := s.SharedLinks; shared != nil && len(s.Jobs) > 1 {
		line("Shared links", "%d", shared.Count)
		for _, link := range shared.Links[:min(len(shared.Links), sharedLinksShown)] {
			line(fmt.Sprintf("  %s to %s ", link.NodeName, link.PeerName), "%s", describeUsers(link.Users))
		}
	}
}

func describeUsers(users []report.LinkUser) string {
	var parts []string
	for _, user := range users[:min(len(users), linkUsersShown)] {
		parts = append(parts, user.Name+" "+readableBytes(float64(user.Bytes)))
	}
	if others := len(users) - len(parts); others > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", others))
	}
	return strings.Join(parts, ", ")
}

func readableSlowdown(j *report.Job) string {
	if j.Slowdown == nil {
		return "unknown"
	}
	return fmt.Sprintf("%.3f×", *j.Slowdown)
}
