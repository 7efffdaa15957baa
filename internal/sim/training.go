package sim

import (
	"io"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/training"
	"github.com/weftsim/weft/internal/workload"
)

// stepWork is the work of a workload file or a job.
type stepWork struct {
	rankChoice
	accounts    *report.Accounts
	ranksDiffer bool
	step        *training.Step // of a job
	gpus        []int32        // of one of several jobs
}

// newStepWork also sets the options by which the run keeps what the results need.
func newStepWork(s *setup, options *collectives.Options) (t *stepWork, job collectives.Job, err error) {
	program, settings := s.program, &s.settings
	t = &stepWork{rankChoice{program, settings.Observation}, report.NewAccounts(program), settings.ranksDiffer(), s.step, s.inputs.leased}
	options.CallName, options.Accounts = program.CallName, t.accounts.ForRuntime()
	options.Record, err = t.recorded()
	return t, settings.withSpeeds(program.Job), err
}

func (t *stepWork) outline(o *Outline) {
	o.Layout, o.Training = t.program.Layout, trainingOf(t.step, &report.Summary{})
	job := &t.program.Job
	for step, turns := range collectives.Turns(job, 0) {
		if step.Kind != collectives.Issue {
			continue
		}
		name := t.program.GroupName(step.Call)
		group := job.Calls[step.Call].Group
		i := slices.IndexFunc(o.Groups, func(use GroupUse) bool { return use.Name == name && use.Group == group })
		if i < 0 {
			i, o.Groups = len(o.Groups), append(o.Groups, GroupUse{Name: name, Group: group})
		}
		o.Groups[i].Calls += turns
	}
}

func (t *stepWork) summarise(run *collectives.Runtime, summary *report.Summary) {
	if summary.Complete {
		summary.CriticalPath = t.accounts.CriticalPath(run.CriticalPath())
	}
	summary.Account = t.program.Account(t.history(run, t.program.Recorded, summary).Ranks, summary.Finish)
	summary.Training = trainingOf(t.step, summary)
}

func (t *stepWork) history(run *collectives.Runtime, ranks []int, summary *report.Summary) report.History {
	histories := make([]collectives.History, len(ranks))
	for i, rank := range ranks {
		histories[i] = run.History(rank)
	}
	return report.History{Program: t.program, Ranks: histories, End: summary.Finish, GPUs: t.gpus}
}

func (t *stepWork) detail(run *collectives.Runtime, summary *report.Summary, details *report.Details) {
	details.AddTraining(summary, t.history(run, t.shown(), summary), t.accounts, run)
	if !summary.Complete {
		details.Progress = report.NewProgress(t.history(run, t.shown(), summary), run)
	}
}

// endToEnd returns the account for SimAI's file, whose total is read as the step
// time. SimAI's own ends with rank 0, which is kept for the runs that SimAI can do.
func (t *stepWork) endToEnd(summary *report.Summary) workload.Account {
	account := summary.Account
	if t.ranksDiffer || account.Layout.PP > 1 {
		account.Step = summary.Finish
	}
	return account
}

func (t *stepWork) files(run *collectives.Runtime) (files []resultFile) {
	if ranks := t.traced(); len(ranks) > 0 {
		files = []resultFile{{report.TraceName, func(w io.Writer, r *Result) error {
			return report.WriteTrace(w, t.history(run, ranks, &r.Summary), r.Summary.Complete)
		}}}
	}
	files = append(files, resultFile{report.EndToEndName, func(w io.Writer, r *Result) error { return report.WriteEndToEnd(w, t.endToEnd(&r.Summary)) }})
	if t.step != nil { // at SimAI's interval, a job's seconds would fill tens of megabytes
		return files
	}
	return append(files, resultFile{report.UtilisationName, func(w io.Writer, r *Result) error {
		return report.WriteUtilisation(w, run.History(0).Busy, r.Summary.Rank0Finish)
	}})
}
