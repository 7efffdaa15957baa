package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

func collectiveCommand() *cli.Command {
	return &cli.Command{
		Name:      "collective",
		Usage:     "print nccl-tests' table for one collective",
		UsageText: "weft collective -n TOPOLOGY [--op NAME] [-b SIZE] [-e SIZE] [-f FACTOR] [--ranks N] [flags]",
		Description: `Runs each size alone on an idle network, and times it until the last rank is done.
Sizes, units and formulas are those of nccl-tests: K, M and G are powers of 1,024,
a size is one rank's whole buffer, and GB/s means 10^9 bytes a second.

Example:
   weft collective -n cluster.topo --op all_reduce -b 1M -e 1G -f 2 --ranks 8`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "op", Value: "all_reduce", Usage: "`NAME`: all_reduce, all_gather, reduce_scatter, alltoall, broadcast or sendrecv"},
			&cli.StringFlag{Name: "ranks", Usage: "use the first `N` GPUs", DefaultText: "all"},
		}, sizeFlags(), formatFlags(), flagsOf(collectiveSettings()), measuringFlags()),
		Before: warnOfVariables(collectiveSettings()),
		Action: runCollective,
	}
}

func collectiveSettings() []setting {
	settings := append(networkSettings(), jitterSetting(), maxTimeSetting())
	settings[slices.IndexFunc(settings, func(s setting) bool { return s.name == "network" })].usage = "cluster or topology `FILE`"
	return settings
}

func runCollective(c *cli.Context) error {
	start := time.Now()
	sizes, sizesErr := parseSizes(c)
	newFormat, formatErr := parseFormat(c)
	op, opErr := parseOp(c.String("op"))
	settings, err := parseSettings(c, collectiveSettings())
	var ranks int64
	if c.IsSet("ranks") {
		var ranksErr error
		ranks, ranksErr = textfile.Whole(c.String("ranks"), 1, fabricfile.MaxNodes)
		err = errors.Join(err, flagError("--ranks", ranksErr))
	}
	if err = errors.Join(err, checkMeasuringFlags(c), sizesErr, formatErr, flagError("--op", opErr)); err != nil {
		return err
	}
	limitMemory(&settings)
	test, warnings, err := sim.NewCollectiveTest(settings, op, int(ranks))
	if warn(c, warnings); err != nil {
		return err
	}
	warn(c, measuringWarnings(c, test.Ranks))
	ctx, release := untilSignal(c.Context)
	defer release()
	ctx, cancel := settings.WithinMaxTime(ctx, start)
	defer cancel()
	err = timeSizes(ctx, c, test, sizes.bytes, newFormat(collectivePlan{test, sizes, test.SendLatency()}))
	warn(c, test.Caveats())
	return err
}

// timeSizes prints each row as soon as it is known, and nothing if the first size
// cannot be set up.
func timeSizes(ctx context.Context, c *cli.Context, test *sim.CollectiveTest, sizes []int64, format collectiveFormat) error {
	var warned []string
	var rows []sim.Timing
	advice := flowAdvice{w: c.App.ErrWriter, settled: test.IsFlow()}
	defer func() {
		if row := mostContended(rows); report.IsDoubtful(row.ContendedShare) {
			warn(c, []string{fmt.Sprintf("at size %d, %s: %s", row.Bytes, report.Contention(*row.ContendedShare), report.ConfirmAdvice)})
		}
	}()
	for i, size := range sizes {
		collective, warnings, err := test.Prepare(size)
		warnings = slices.DeleteFunc(warnings, func(w string) bool { return slices.Contains(warned, w) })
		warn(c, warnings)
		if warned = append(warned, warnings...); err != nil && i == 0 {
			return err
		} else if i == 0 {
			fmt.Fprint(c.App.Writer, format.header())
		}
		var row sim.Timing
		if err == nil {
			advice.add(collective.Estimate, fmt.Sprintf("the packets up to size %d", size))
			liveViewOf(c).show(collective.Waits)
			row, err = timeUnlessStopped(ctx, collective)
			liveViewOf(c).clear() // or this size would stay in memory beside the next
		}
		if err == nil {
			rows = append(rows, row)
			_, err = fmt.Fprint(c.App.Writer, format.row(row)) // nobody may be reading any more
		}
		if err != nil {
			fmt.Fprint(c.App.Writer, format.footer(rows, false))
			return err
		}
	}
	fmt.Fprint(c.App.Writer, format.footer(rows, true))
	return nil
}

// timeUnlessStopped looks at the context first, as a small size is done before a run would.
func timeUnlessStopped(ctx context.Context, collective *sim.Collective) (row sim.Timing, err error) {
	if err = context.Cause(ctx); err == nil {
		row, err = collective.Run(ctx)
	}
	return row, runError(err)
}

// parseOp also takes a workload file's spelling, and that of nccl-tests' programs.
func parseOp(name string) (collectives.Op, error) {
	bare := strings.NewReplacer("_perf", "", "_", "", "-", "").Replace
	var names []string
	for op := collectives.AllReduce; op <= collectives.Transfer; op++ {
		if names = append(names, op.String()); strings.EqualFold(bare(name), bare(op.String())) {
			return op, nil
		}
	}
	_, err := textfile.Keyword(name, names, "a collective")
	return 0, err
}
