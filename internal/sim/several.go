package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/jobset"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

// severalJobs is the load of a jobs file. Each job gives its results as in a run of its
// own, by its ranks and from its start.
type severalJobs struct {
	*collectives.Shared
	tenants []*tenant
	jobs    []*oneJob // by tenant
	results []Result  // likewise, after the run; each has only its summary
}

func newSeveralJobs(s *setup, finished *finishedCalls) (_ *severalJobs, warnings []string, err error) {
	all := &severalJobs{Shared: collectives.NewShared(s.network, s.settings.StopAt), tenants: s.tenants}
	byTenant := make([][]string, len(s.tenants))
	for i, t := range s.tenants {
		j, more, misfit := newOneJob(&t.setup, finished, func(job collectives.Job, options collectives.Options) (*collectives.Runtime, []string, error) {
			return all.Add(job, options, collectives.Lease{Name: t.entry.Title(), GPUs: t.inputs.leased, Start: t.entry.Start})
		})
		if all.jobs, byTenant[i] = append(all.jobs, j), more; misfit != nil {
			err = errors.Join(err, t.blame(s.inputs.Jobs, misfit))
		}
	}
	return all, mergeWarnings(s.tenants, byTenant), err
}

// Run names the job whose flow has ended the run, as the network knows only GPUs.
func (all *severalJobs) Run(ctx context.Context, observe func(now engine.Time) engine.Time) error {
	err := all.Shared.Run(ctx, observe)
	if sender, isFlows := failedSender(err); isFlows && len(all.tenants) > 1 {
		for _, t := range all.tenants {
			if slices.Contains(t.inputs.leased, sender) {
				return fmt.Errorf("%s ends the run of all (numbers and times are the whole fabric's): %w", t.entry.Title(), err)
			}
		}
	}
	return err
}

func (all *severalJobs) Volume() (sum collectives.Volume) {
	for _, j := range all.jobs {
		v := j.Volume()
		sum.Flows, sum.Bytes, sum.ServerFlows, sum.ServerBytes = sum.Flows+v.Flows, sum.Bytes+v.Bytes, sum.ServerFlows+v.ServerFlows, sum.ServerBytes+v.ServerBytes
	}
	return sum
}

func (all *severalJobs) Peak() (sum collectives.Peak) {
	for _, j := range all.jobs {
		p := j.Peak()
		sum.Flows, sum.Streams, sum.Blocks, sum.Phases = sum.Flows+p.Flows, sum.Streams+p.Streams, sum.Blocks+p.Blocks, sum.Phases+p.Phases
	}
	return sum
}

func (all *severalJobs) Status() (sum collectives.Status) {
	for _, j := range all.jobs {
		s := j.Status()
		sum.PendingReceives, sum.Replayed, sum.Declined = sum.PendingReceives+s.PendingReceives, sum.Replayed+s.Replayed, sum.Declined+s.Declined
		sum.ReplayedFlows, sum.Stretches = sum.ReplayedFlows+s.ReplayedFlows, sum.Stretches+s.Stretches
	}
	return sum
}

// JobOutline is the Outline of one of several jobs, which has only what concerns its work.
type JobOutline struct {
	Outline
	Name, Servers string
	Start         engine.Time
	Inputs        Inputs
}

func (all *severalJobs) outline(o *Outline) {
	for i, t := range all.tenants {
		own := JobOutline{Name: t.entry.Name, Servers: jobset.Describe(t.servers), Start: t.entry.Start, Inputs: t.inputs}
		all.jobs[i].outline(&own.Outline)
		o.Jobs = append(o.Jobs, own)
	}
}

func (all *severalJobs) summarise(summary *report.Summary, reached engine.Time) {
	all.results = make([]Result, len(all.jobs))
	jobs := make([]report.Job, len(all.jobs))
	for i, j := range all.jobs {
		t, own := all.tenants[i], &all.results[i].Summary
		_, finish := j.slowest()
		own.Complete = summary.Complete || finish <= reached-t.entry.Start
		if j.summarise(own, max(reached-t.entry.Start, 0)); t.inputs.Traffic != nil {
			own.Flows = finishedFlows(j.FlowTimes())
		}
		jobs[i] = report.NewJob(t.entry.Name, jobset.Describe(t.servers), t.entry.Start, own)
	}
	last := summary.AddJobs(jobs)
	summary.SlowestRank, summary.Finish = all.tenants[last].inputs.gpuOf(jobs[last].SlowestRank), min(summary.Finish, reached)
}

func finishedFlows(all []collectives.FlowTimes) (count int64) {
	for _, times := range all {
		if times.Finish != engine.Never {
			count++
		}
	}
	return count
}

func (all *severalJobs) detail(_ *report.Summary, details *report.Details) {
	for i, j := range all.jobs {
		own := report.NewDetails(&all.results[i].Summary, netmodel.Counters{})
		j.detail(&all.results[i].Summary, &own)
		details.Jobs = append(details.Jobs, own)
	}
}

func (all *severalJobs) files() (files []resultFile) {
	for i, j := range all.jobs {
		for _, own := range j.files() {
			files = append(files, resultFile{report.JobFileName(own.name, i, len(all.jobs)), func(w io.Writer, _ *Result) error {
				return own.write(w, &all.results[i])
			}})
		}
	}
	return files
}

func (all *severalJobs) warnings() []string {
	byTenant := make([][]string, len(all.jobs))
	for i, j := range all.jobs {
		byTenant[i] = j.warnings()
	}
	return mergeWarnings(all.tenants, byTenant)
}

func (all *severalJobs) waits() string {
	var text strings.Builder
	for i, t := range all.tenants {
		fmt.Fprintf(&text, "\n%s, whose times count from %d ns\n%s", t.entry.Title(), t.entry.Start, all.jobs[i].waits())
	}
	return text.String()
}
