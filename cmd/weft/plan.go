package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/metrics"
	"github.com/weftsim/weft/internal/model"
	"github.com/weftsim/weft/internal/plan"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/sweep"
	"github.com/weftsim/weft/internal/textfile"
)

const mostPlaces = 10_000

func planCommand() *cli.Command {
	return &cli.Command{
		Name:      "plan",
		Usage:     "find the fastest layouts of a job that fit in a cluster's memory",
		UsageText: "weft plan -w JOB -n CLUSTER -o DIR [--top N] [-j JOBS] [-t WORKERS] [--slurm [-- SBATCH-OPTIONS]]",
		Description: `Chooses those of parallel, micro_batch, recompute and sharding that the job file leaves out:

   model: llama-3.1-70b
   sequence_length: 8192
   global_batch: 256

The model is a Hugging Face config.json, or one of these:
   ` + strings.Join(model.PresetNames(), ", ") + `

Writes best.yaml, megatron-args.txt, results.csv and report.html. Layouts that DIR holds already are not run again.

Examples:
   weft plan -w job.yaml -n cluster.yaml -o layouts
   weft plan -w job.yaml -n cluster.yaml -o /shared/layouts --slurm -- --partition=cpu`,
		Flags: slices.Concat(flagsOf(planSettings()), []cli.Flag{
			&cli.StringFlag{Name: "top", Value: "10", Usage: "find the `N` fastest; fewer take less time"},
			&cli.BoolFlag{Name: "every-vpp", Usage: "also try the values of vpp that do not shorten the longest chunk"},
		}, pointFlags("layout")),
		Before: warnOfVariables(runSettings()),
		Action: runPlan,
	}
}

// planSettings are those of run that hold for every layout.
func planSettings() (settings []setting) {
	for _, s := range runSettings() {
		switch s.name {
		case "workload":
			s.usage = "read the job from `FILE`"
		case "network":
			s.usage = "read the cluster from `FILE`"
		case "fidelity":
			s.byDefault = report.FlowFidelity
		default:
			continue
		}
		settings = append(settings, s)
	}
	return settings
}

// planner is one plan, once its inputs have been read.
type planner struct {
	c      *cli.Context
	runner pointRunner
	space  *plan.Space
	places int
}

func runPlan(c *cli.Context) error {
	ctx, release := untilSignal(c.Context)
	defer release()
	p, err := newPlanner(c)
	if err != nil {
		return err
	}
	survey, err := p.survey(ctx)
	if ctx.Err() != nil {
		return runError(context.Cause(ctx))
	} else if err != nil {
		return err
	}
	series, err := sweep.NewSeries(p.runner.Options, plan.Keys(p.space.Job))
	if err != nil {
		return err
	}
	liveViewOf(c).showPoints(series.Progress)
	endpoint, err := startEndpoint(c, p.runner.observation, metrics.NewSweep(p.runner.observation.MetricsLabels, series.Progress))
	if err != nil {
		return err
	}
	defer endpoint.stop()
	fmt.Fprintf(c.App.ErrWriter, "%d layouts keep the rules, and %d of them fit in memory\n", survey.Layouts, len(survey.Fitting))
	search := plan.NewSearch(survey.Fitting, p.places)
	if err = p.simulate(ctx, search, series); err == nil {
		err = concludePlan(c, p.space, search, series)
	} else { // which leaves earlier results alone
		_, partialErr := series.Collect(filepath.Join(p.runner.Dir, report.PartialName(report.SweepTableName)))
		err = errors.Join(err, partialErr)
	}
	endpoint.linger(ctx, c)
	return runError(err)
}

func newPlanner(c *cli.Context) (p *planner, err error) {
	weft, err := os.Executable()
	if err != nil {
		return nil, runError(err)
	}
	switch {
	case c.Args().Present() && !c.Bool("slurm"):
		return nil, usageError(c, fmt.Errorf("stray argument: %w", textfile.Unexpected(c.Args().First(), "a flag; sbatch's options need --slurm")), true)
	case c.String("workload") == "" || c.String("network") == "" || c.String("output") == "":
		return nil, usageError(c, errors.New("expected -w JOB, -n CLUSTER and -o DIR"), true)
	}
	p = &planner{c: c}
	p.runner, err = newPointRunner(c, weft, c.Args().Slice())
	places, placesErr := textfile.Whole(c.String("top"), 1, mostPlaces)
	p.places, err = int(places), errors.Join(err, flagError("--top", placesErr))
	if err = errors.Join(err, applyFlags(c, planSettings(), &p.runner.Settings)); err != nil {
		return nil, err
	}
	return p, p.readInputs()
}

func (p *planner) readInputs() error {
	settings := p.runner.Settings
	inputs, warnings, err := sim.Load(settings)
	if warn(p.c, warnings); err != nil {
		return err
	}
	if inputs.Job == nil {
		err = &textfile.Problem{File: settings.WorkloadFile, Cause: "found no model key, expected a job file; other workloads have no layout to choose"}
	}
	if inputs.Cluster == nil {
		err = errors.Join(err, &textfile.Problem{File: settings.NetworkFile,
			Cause: "found no servers key, expected a cluster file; a plan needs the GPU's memory and the times of NCCL's collectives"})
	}
	if err != nil {
		return err
	}
	p.space = plan.NewSpace(inputs.Job, inputs.Cluster)
	p.space.EveryVPP, p.space.Log = p.c.Bool("every-vpp"), p.c.App.ErrWriter
	if j := inputs.Job; p.space.EveryVPP && (j.States(job.VPPKey) || j.States(job.PPKey) && j.Parallel.PP == 1) {
		warn(p.c, []string{"--every-vpp has no effect: the job file states vpp, or pp 1"})
	}
	claims := atomicfile.Claims{Inputs: []string{settings.WorkloadFile, settings.NetworkFile, inputs.Job.Model.File}}
	return errors.Join(claims.Add(filepath.Join(p.runner.Dir, bestJobName)), claims.Add(filepath.Join(p.runner.Dir, megatronName)))
}

// survey says what it is doing once that takes a while, as it does for a large model with experts.
func (p *planner) survey(ctx context.Context) (*plan.Survey, error) {
	told := make(chan struct{})
	notice := time.AfterFunc(2*time.Second, func() {
		fmt.Fprintf(p.c.App.ErrWriter, "listing the layouts on %d GPUs; stating keys, such as parallel: {cp: 1, etp: 1}, makes that quicker\n", p.space.GPUs)
		close(told)
	})
	survey, err := p.space.Survey(ctx)
	if !notice.Stop() {
		<-told
	}
	return survey, err
}

// simulate gives up once a whole wave has failed, as the cause is then likely to fail all.
func (p *planner) simulate(ctx context.Context, search *plan.Search, series *sweep.Series) error {
	log, keys := p.c.App.ErrWriter, plan.Keys(p.space.Job)
	for first, wave := search.NextWave(); len(wave) > 0; first, wave = search.NextWave() {
		var points [][]string
		for _, candidate := range wave {
			points = append(points, candidate.Words(keys))
		}
		warnings, err := series.Add(ctx, points)
		if warn(p.c, warnings); err != nil {
			return err
		}
		pending, _ := series.Pending()
		fmt.Fprintf(log, "layouts %d to %d, which take at least %s: %d to run\n", first+1, first+len(wave), readableTime(wave[0].Least), pending)
		if err := p.runner.run(ctx, series.Sweep, log); err != nil {
			return err
		}
		rows := series.Rows(first)
		if !slices.ContainsFunc(rows, func(row sweep.Row) bool { return row.Failure == "" }) {
			return fmt.Errorf("layouts %d to %d all failed; %s: %s", first+1, first+len(wave), rows[0].Label, rows[0].Failure)
		}
		for i, row := range rows {
			if row.Failure == "" {
				warn(p.c, search.Record(first+i, row.Finish))
			}
		}
	}
	return nil
}
