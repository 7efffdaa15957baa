package main

import (
	"bufio"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "simulate one training step, a traffic matrix, or several jobs",
		UsageText: "weft [run] -w WORKLOAD -n TOPOLOGY [-c NETWORK.conf] [-s SYSTEM] [-t WORKERS] [-o DIR] [flags]",
		Description: `Takes a job and a cluster, or SimAI's files and flags. Writes SimAI's result files along with summary.json,
details.json and run.json. A flag that does not apply to the given files gets a warning. For files to start
from, see 'weft example --help'.

Examples:
   weft -w job.yaml -n cluster.yaml -o results
   AS_SEND_LAT=3 weft -t 16 -w workload.txt -n topology -c SimAI.conf`,
		Flags:  runFlags(),
		Before: warnOfVariables(runSettings()),
		Action: profiled(runSimulation),
	}
}

func runFlags() []cli.Flag {
	return slices.Concat(flagsOf(runSettings()), []cli.Flag{
		&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Value: ".", Usage: "write the result files to `DIR`", TakesFile: true},
	}, profileFlags())
}

// parseRunFlags also tries the output folder, without making it.
func parseRunFlags(c *cli.Context) (sim.Settings, error) {
	settings, err := parseSettings(c, runSettings())
	outputErr := textfile.Unexpected("", "a folder")
	if dir := c.String("output"); dir != "" {
		outputErr = atomicfile.CheckFolder(dir)
	}
	return settings, errors.Join(err, flagError("--output", outputErr))
}

// prepare reads the flags and the files. Every error is the user's to mend.
func prepare(c *cli.Context) (*sim.Repeats, error) {
	settings, err := parseRunFlags(c)
	if err != nil {
		return nil, err
	}
	limitMemory(&settings)
	inputs, warnings, err := sim.Load(settings)
	if warn(c, warnings); err != nil {
		return nil, err
	}
	repeats, warnings, err := sim.NewRepeats(inputs, settings)
	warn(c, warnings)
	return repeats, err
}

func runSimulation(c *cli.Context) error {
	repeats, err := prepare(c)
	if err != nil {
		return err
	}
	simulation := repeats.First
	liveViewOf(c).show(repeats.Waits)
	metrics, err := startMetrics(c, simulation)
	if err != nil {
		return err
	}
	defer metrics.stop()
	ctx, release := untilSignal(c.Context)
	defer release()
	output, warnings, err := simulation.OpenOutput(c.String("output"), profilePaths(c)...)
	if warn(c, warnings); err != nil {
		return err
	}
	progress := newProgress(c.App.ErrWriter)
	advice := flowAdvice{w: progress, settled: simulation.Fidelity() != report.PacketFidelity}
	advice.add(simulation.Estimate, "all the packets of this run")
	result, err := repeats.Run(ctx, output, func(state sim.Progress) {
		metrics.publish(state)
		advice.follow(state)
		progress.show(state)
	}, progress.showRepeats)
	progress.close()
	warn(c, result.Warnings)
	closing := bufio.NewWriter(c.App.Writer)
	writeClosing(closing, result, output.Paths())
	err = errors.Join(err, metrics.writeFile(), closing.Flush())
	metrics.linger(ctx, c)
	return runError(err)
}

// runError gives the error of a run that has begun its exit status.
func runError(err error) error {
	var signal interrupted
	switch {
	case err == nil:
		return nil
	case errors.As(err, &signal):
		return cli.Exit(err, signal.exitStatus())
	default:
		return cli.Exit(err, exitFailed)
	}
}
