package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/calibration"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/textfile"
)

func calibrateCommand() *cli.Command {
	return &cli.Command{
		Name:      "calibrate",
		Usage:     "fit a cluster file to the output of nccl-tests",
		UsageText: "weft calibrate -n CLUSTER -o NEW-CLUSTER [flags] LOG...",
		Description: `Fits a few factors, such as the launch time and each kind of link's latency and rate,
and writes the cluster file again with them in a calibration block. Prints measured
against predicted, before and after. The logs may be as srun or mpirun left them.

Example:
   weft calibrate -n cluster.yaml -o calibrated.yaml all_reduce.log alltoall.log`,
		Flags: append(flagsOf(calibrateSettings()),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the calibrated cluster to `FILE`, which may be that of -n", TakesFile: true},
			&cli.StringFlag{Name: "op", Usage: "the collective's `NAME`, for tables that leave it open"},
			&cli.StringFlag{Name: "ranks", Usage: "`N` ranks, for tables that leave it open"}),
		Action: runCalibrate,
	}
}

func calibrateSettings() []setting {
	settings := slices.DeleteFunc(networkSettings(), func(s setting) bool {
		return !slices.Contains([]string{"network", "workers", "max-memory"}, s.name)
	})
	settings[slices.IndexFunc(settings, func(s setting) bool { return s.name == "network" })].usage = "cluster `FILE`"
	return settings
}

func runCalibrate(c *cli.Context) error {
	logs, err := argumentsAmongFlags(c)
	if err != nil {
		return helpOrUsageError(c, err)
	}
	request, err := parseCalibration(c, logs)
	if err != nil {
		return err
	}
	limitMemory(&request.Settings)
	study, warnings, err := calibration.Load(request)
	if warn(c, warnings); err != nil {
		return err
	}
	fmt.Fprint(c.App.Writer, describeTables(study.Tables))
	ctx, release := untilSignal(c.Context)
	defer release()
	result, err := calibration.Fit(ctx, study)
	if err != nil {
		return runError(err)
	}
	fmt.Fprint(c.App.Writer, describeFit(result))
	warn(c, result.Warnings)
	return runError(atomicfile.Write(c.String("output"), func(w io.Writer) error {
		_, err := w.Write(result.File)
		return err
	}))
}

// parseCalibration reports the problems of all flags, and of the place for the output.
func parseCalibration(c *cli.Context, logs []string) (request calibration.Request, err error) {
	request.Logs = logs
	request.Settings, err = parseFlagSettings(c, calibrateSettings())
	if output := c.String("output"); output == "" {
		err = errors.Join(err, fmt.Errorf("-o (--output) is required; see '%s --help'", c.Command.HelpName))
	} else {
		err = errors.Join(err, atomicfile.SpareInputs(output, logs...), atomicfile.Check(output))
	}
	if len(logs) == 0 {
		err = errors.Join(err, fmt.Errorf("expected one or more logs of nccl-tests; see '%s --help'", c.Command.HelpName))
	}
	if c.IsSet("op") {
		op, opErr := parseOp(c.String("op"))
		request.Op, err = &op, errors.Join(err, flagError("--op", opErr))
	}
	if c.IsSet("ranks") {
		ranks, ranksErr := textfile.Whole(c.String("ranks"), 2, fabricfile.MaxNodes)
		request.Ranks, err = int(ranks), errors.Join(err, flagError("--ranks", ranksErr))
	}
	return request, err
}
