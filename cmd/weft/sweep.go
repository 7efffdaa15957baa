package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/metrics"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/report/page"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/slurm"
	"github.com/weftsim/weft/internal/sweep"
	"github.com/weftsim/weft/internal/textfile"
)

func sweepCommand() *cli.Command {
	return &cli.Command{
		Name:      "sweep",
		Usage:     "run a grid of designs, here or through Slurm, and compare them",
		UsageText: "weft sweep FILE -o DIR [-j JOBS] [-t WORKERS] [--metrics ADDR] [--slurm [-- SBATCH-OPTIONS]]",
		Description: `FILE is YAML, and every list in it is one dimension of the grid:

   workload: [gpt.txt, moe.txt]
   topology: {topo: Spectrum-X, g: 128, bw: [200Gbps, 400Gbps]}
   config-keys: {CC_MODE: [1, 3]}
   flags: {nvls: true}
   seed: [1, 2, 3]

In place of topology it may have a cluster's keys, alone or over the file that network names:

   cluster: {gpu: H100, servers: 16, network: {oversubscription: [1, 2, 4]}}

Writes results.csv and report.html. Points that DIR holds already are not run again.

Examples:
   weft sweep grid.yaml -o study
   weft sweep grid.yaml -o /shared/study --slurm -- --partition=cpu --mem=4G`,
		Flags:  append(pointFlags("point"), &cli.StringFlag{Name: "task", Hidden: true}),
		Before: warnOfVariables(runSettings()),
		Action: runSweep,
	}
}

// pointFlags say where and how a sweep's points run, which a command may call otherwise.
func pointFlags(noun string) []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "keep the " + noun + "s and the results in `DIR`", TakesFile: true},
		&cli.StringFlag{Name: "jobs", Aliases: []string{"j"}, Usage: "run up to `N` " + noun + "s at once", DefaultText: "cores / workers; no limit with --slurm"},
		&cli.StringFlag{Name: "workers", Aliases: []string{"t"}, Value: "1", Usage: "give each " + noun + " `N` cores"},
		&cli.BoolFlag{Name: "slurm", Usage: "submit the " + noun + "s as job arrays, and wait for them"},
	}, flagsOf(endpointSettings())...)
}

// pointRunner holds the values of pointFlags.
type pointRunner struct {
	sweep.Options
	jobs        int // 0 if the user set no limit
	observation sim.Observation
	sbatch      *slurm.Options // nil without --slurm
}

func newPointRunner(c *cli.Context, weft string, sbatchWords []string) (r pointRunner, err error) {
	var observationErr, slurmErr error
	r.Options, r.jobs, err = sweepOptions(c, weft)
	r.observation, observationErr = sweepObservation(c)
	if c.Bool("slurm") {
		r.sbatch = new(slurm.Options)
		*r.sbatch, slurmErr = sweep.CheckSbatch(r.Dir, sbatchWords)
	}
	return r, errors.Join(err, observationErr, slurmErr)
}

// run runs the pending points.
func (r *pointRunner) run(ctx context.Context, s *sweep.Sweep, log io.Writer) error {
	if r.sbatch != nil {
		return s.Submit(ctx, *r.sbatch, r.jobs, log)
	}
	return s.Run(ctx, cmp.Or(r.jobs, max(runtime.GOMAXPROCS(0)/r.Workers, 1)), log)
}

func runSweep(c *cli.Context) error {
	weft, err := os.Executable()
	if err != nil {
		return runError(err)
	}
	ctx, release := untilSignal(c.Context)
	defer release()
	if c.IsSet("task") {
		return runError(sweep.RunTask(ctx, weft, c.String("task")))
	}
	sbatchWords, err := sweepArguments(c)
	if err != nil {
		return helpOrUsageError(c, err)
	}
	runner, err := newPointRunner(c, weft, sbatchWords)
	if err != nil {
		return err
	}
	s, err := prepareSweep(ctx, c, runner.Options)
	if ctx.Err() != nil {
		return runError(context.Cause(ctx))
	} else if err != nil {
		return err
	}
	liveViewOf(c).showPoints(s.Progress)
	endpoint, err := startEndpoint(c, runner.observation, metrics.NewSweep(runner.observation.MetricsLabels, s.Progress))
	if err != nil {
		return err
	}
	defer endpoint.stop()
	pending, points := s.Pending()
	fmt.Fprintf(c.App.ErrWriter, "%d of %d points to run\n", pending, points)
	if long := s.LongPoints(); long > 0 {
		fmt.Fprintf(c.App.ErrWriter, "note: the packets of %d of them are estimated to take over %s each; flags: {fidelity: flow} would be quicker\n",
			long, readableSeconds(sim.LongRun.Seconds()))
	}
	err = concludeSweep(c, s, runner.run(ctx, s, c.App.ErrWriter))
	endpoint.linger(ctx, c)
	return runError(err)
}

// sweepArguments returns the options for sbatch, which follow the file and the flags.
func sweepArguments(c *cli.Context) ([]string, error) {
	switch rest, err := parseLateFlags(c, c.Args().Tail()); {
	case err != nil:
		return nil, err
	case !c.Args().Present() || c.String("output") == "":
		return nil, errors.New("expected a sweep file and -o DIR")
	case len(rest) > 0 && !c.Bool("slurm"):
		return nil, fmt.Errorf("stray argument: %w", textfile.Unexpected(rest[0], "a flag; sbatch's options need --slurm"))
	default:
		return rest, nil
	}
}

// sweepOptions returns 0 jobs if the user set no limit.
func sweepOptions(c *cli.Context, weft string) (o sweep.Options, jobs int, err error) {
	count := func(name string) int {
		if c.String(name) == "" {
			return 0
		}
		n, countErr := textfile.Whole(c.String(name), 1, maxWorkers)
		err = errors.Join(err, flagError("--"+name, countErr))
		return int(n)
	}
	o = sweep.Options{Dir: c.String("output"), Weft: weft, Workers: max(count("workers"), 1), Settings: sim.DefaultSettings()}
	limitMemory(&o.Settings) // as this process sets every point up, to check it
	jobs = count("jobs")
	for _, s := range runSettings() {
		if value := strings.TrimSpace(os.Getenv(s.env)); value != "" {
			o.Env = append(o.Env, s.env+"="+value)
			err = errors.Join(err, flagError(s.env, s.set(&o.Settings, value)))
		}
	}
	return o, jobs, err
}

// sweepObservation reads the flags for the sweep's own metrics.
func sweepObservation(c *cli.Context) (o sim.Observation, err error) {
	var parsed sim.Settings
	err = applyFlags(c, endpointSettings(), &parsed)
	warn(c, parsed.IdleMetricsFlags())
	return parsed.Observation, err
}

// sweepFlags leaves out the flags that the sweep sets, and those that name a
// file or serve metrics, which its points could not share.
func sweepFlags() (flags []sweep.Flag) {
	for _, s := range runSettings() {
		if s.kind != fileSetting && s.name != "workers" && !strings.HasPrefix(s.name, "metrics") {
			flags = append(flags, sweep.Flag{Name: s.name, Switch: s.kind == switchSetting, Repeated: s.kind == repeatedSetting, Set: s.set})
		}
	}
	return flags
}

func prepareSweep(ctx context.Context, c *cli.Context, options sweep.Options) (*sweep.Sweep, error) {
	file, err := os.Open(c.Args().First())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	grid, warnings, err := sweep.Read(file.Name(), file, sweepFlags())
	if warn(c, warnings); err != nil {
		return nil, err
	}
	s, warnings, err := grid.Prepare(ctx, options)
	warn(c, warnings)
	return s, err
}

// concludeSweep writes the results. Those of a sweep that was stopped leave
// earlier ones alone.
func concludeSweep(c *cli.Context, s *sweep.Sweep, stopped error) error {
	table, html := filepath.Join(c.String("output"), report.SweepTableName), filepath.Join(c.String("output"), sweep.PageName)
	if stopped != nil {
		_, err := s.Collect(report.PartialName(table))
		return errors.Join(stopped, err)
	}
	// The earlier page goes with its table, so that a kill cannot leave it beside the new one.
	rows, err := s.Collect(table, report.PartialName(table), html)
	if err != nil {
		return err
	}

	failed, doubtful, hardwareVaries := 0, 0, sweep.HardwareVaries(rows)
	out := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(out, "%s\t%s\n", row.Label, describeRow(row, hardwareVaries))
		if row.Failure != "" {
			failed++
		} else if report.IsDoubtful(row.ContendedShare) {
			doubtful++
		}
	}
	warnings, err := page.Write(html, sweepSources(c.String("output"), rows))
	err = errors.Join(out.Flush(), err)
	if doubtful > 0 {
		warnings = append(warnings, fmt.Sprintf("in %d of %d points %s", doubtful, len(rows), report.Doubt()))
	}
	if warn(c, warnings); failed > 0 {
		err = errors.Join(err, fmt.Errorf("%d of %d points failed; see %s", failed, len(rows), table))
	} else if err == nil {
		fmt.Fprintln(c.App.ErrWriter, "wrote", table, "and", html)
	}
	return err
}

// describeRow returns a point's figures between tabs.
func describeRow(row sweep.Row, withHardware bool) string {
	if row.Failure != "" {
		return "failed: " + row.Failure
	}
	figures := readableTime(row.Finish)
	if row.Spread != nil {
		figures = readableSpread(row.Spread)
	}
	if h := row.Hardware; h != nil && withHardware {
		figures += fmt.Sprintf("\tswitches %d\tports %d\tcables %d", h.Switches, h.Ports, h.Cables)
	}
	if t := row.Training; t != nil {
		figures += fmt.Sprintf("\tMFU %.1f%%", 100*t.MFU)
	}
	for _, j := range row.Jobs {
		figures += "\t" + j.Name + " " + readableSlowdown(&j)
	}
	if row.FCT != nil {
		figures += "\tcompletion times: " + readableFCT(row.FCT)
	}
	if row.ContendedShare != nil {
		figures += "\tcontended " + report.ContendedPercent(*row.ContendedShare)
	}
	return figures
}
