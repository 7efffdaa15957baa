// Package jobset reads the file that lists several jobs for one fabric, and gives each
// its servers. docs/several-jobs.md is its reference.
package jobset

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
)

// Set is the content of a jobs file.
type Set struct {
	File string
	Jobs []Job
}

// Job is one entry of the list.
type Job struct {
	Name string
	// Workload and Groups, which may be empty, are paths from the working directory.
	Workload, Groups string
	Start            engine.Time
	// The job has the servers in Ranges, in rank order, or else Count of them by a Placement.
	Ranges    []Range
	Count     int
	Placement string

	WorkloadLine, ServersLine int
}

// Range holds the servers from First to Last.
type Range struct{ First, Last int }

// Title returns what messages call the job.
func (j *Job) Title() string { return "job " + textfile.Quote(j.Name) }

// Blame puts the place of a job in its file before an error.
func (s *Set) Blame(j *Job, line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %s: %w", s.File, line, j.Title(), err)
}

// Describe returns servers as the file would list them, such as 0-3,8.
func Describe(servers []int) string {
	var ranges []Range
	for _, server := range servers {
		if last := len(ranges) - 1; last >= 0 && ranges[last].Last+1 == server {
			ranges[last].Last = server
		} else {
			ranges = append(ranges, Range{server, server})
		}
	}
	return describeRanges(ranges)
}

func describeRanges(ranges []Range) string {
	parts := make([]string, len(ranges))
	for i, r := range ranges {
		if parts[i] = fmt.Sprint(r.First); r.Last > r.First {
			parts[i] += fmt.Sprint("-", r.Last)
		}
	}
	return strings.Join(parts, ",")
}

// Text returns a file with these jobs, and their paths as they are.
func (s *Set) Text() string {
	text := jobsKey + ":\n"
	for _, j := range s.Jobs {
		keys := map[string]any{nameKey: j.Name, workloadKey: j.Workload, startKey: fmt.Sprint(int64(j.Start), "ns"), serversKey: describeRanges(j.Ranges)}
		if j.Count > 0 {
			keys[serversKey] = map[string]any{countKey: j.Count, placementKey: j.Placement}
		}
		if j.Groups != "" {
			keys[groupsKey] = j.Groups
		}
		line, _ := json.Marshal(keys) // which these types never fail, and which is YAML too
		text += "  - " + string(line) + "\n"
	}
	return text
}
