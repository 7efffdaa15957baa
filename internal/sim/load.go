package sim

import (
	"context"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/report"
)

// load is all that runs on a network: one job, or several.
type load interface {
	// These are as a collectives.Runtime's.
	Run(ctx context.Context, observe func(now engine.Time) engine.Time) error
	Volume() collectives.Volume
	Peak() collectives.Peak
	Status() collectives.Status

	outline(o *Outline)
	// summarise completes a summary that has the network's counts, of a run in which
	// everything before reached has happened.
	summarise(summary *report.Summary, reached engine.Time)
	detail(summary *report.Summary, details *report.Details)
	files() []resultFile
	warnings() []string // after the run
	// waits is the live view, for any goroutine at any time.
	waits() string
}

// oneJob is any kind of work with its runtime.
type oneJob struct {
	*collectives.Runtime
	work  work
	setup *setup
}

// newRuntime is collectives.New for some network.
type newRuntime func(collectives.Job, collectives.Options) (*collectives.Runtime, []string, error)

func newOneJob(s *setup, finished *finishedCalls, prepare newRuntime) (j *oneJob, warnings []string, err error) {
	j = &oneJob{setup: s}
	options := algorithmOptions(&s.inputs, &s.settings)
	options.System, options.Dimensions, options.Lockstep, options.StopAt = &s.system.System, s.dims, s.inputs.Topology == nil, s.settings.StopAt
	var job collectives.Job
	if s.inputs.Traffic != nil {
		j.work, job, err = newTraffic(s, &options)
	} else if s.graphs != nil {
		if j.work, job, err = newGraphWork(s, &options); s.settings.HasMetrics() {
			options.OnDone = finished.listen(job.Calls, s.graphs.CallLabels)
		}
	} else if j.work, job, err = newStepWork(s, &options); s.settings.HasMetrics() {
		options.OnDone = finished.listen(job.Calls, s.program.CallLabels)
	}
	if err != nil {
		return nil, nil, err
	}
	j.Runtime, warnings, err = prepare(job, options)
	return j, append(warnings, idleAlgorithm(&s.settings, job.Calls)...), err
}

func (j *oneJob) outline(o *Outline) { j.work.outline(o) }

// slowest returns the lowest of the ranks that finished last, or have not.
func (j *oneJob) slowest() (rank int, finish engine.Time) {
	totals := j.Totals()
	for other := range totals {
		if totals[other].Finish > totals[rank].Finish {
			rank = other
		}
	}
	return rank, totals[rank].Finish
}

func (j *oneJob) summarise(summary *report.Summary, reached engine.Time) {
	in := &j.setup.inputs
	rank, finish := j.slowest()
	summary.GPUs, summary.SlowestRank, summary.Finish = in.GPUs(), rank, min(finish, reached)
	if in.Topology != nil {
		summary.SlowestNode = census.Name(census.GPU, in.gpuOf(rank))
	}
	j.work.summarise(j.Runtime, summary)
}

func (j *oneJob) detail(summary *report.Summary, details *report.Details) {
	j.work.detail(j.Runtime, summary, details)
}

func (j *oneJob) files() []resultFile { return j.work.files(j.Runtime) }

func (j *oneJob) warnings() []string { return orderWarning(j.Runtime) }

func (j *oneJob) waits() string { return collectives.Waits(j.Runtime) }
