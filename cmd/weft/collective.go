package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/workload"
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
			&cli.StringFlag{Name: "op", Value: "all_reduce", Usage: "`NAME`: all_reduce, all_gather, reduce_scatter, alltoall or broadcast"},
			&cli.StringFlag{Name: "minbytes", Aliases: []string{"b"}, Value: "1M", Usage: "first `SIZE`"},
			&cli.StringFlag{Name: "maxbytes", Aliases: []string{"e"}, Value: "128M", Usage: "largest `SIZE`"},
			&cli.StringFlag{Name: "stepfactor", Aliases: []string{"f"}, Value: "2", Usage: "whole `FACTOR` from one size to the next"},
			&cli.StringFlag{Name: "ranks", Usage: "use the first `N` GPUs", DefaultText: "all"},
		}, flagsOf(collectiveSettings())),
		Before: warnOfVariables(collectiveSettings()),
		Action: runCollective,
	}
}

func collectiveSettings() []setting {
	settings := networkSettings()
	settings[slices.IndexFunc(settings, func(s setting) bool { return s.name == "network" })].usage = "topology `FILE`"
	return settings
}

func runCollective(c *cli.Context) error {
	sizes, sizesErr := parseSizes(c)
	op, opErr := parseOp(c.String("op"))
	settings, err := parseSettings(c, collectiveSettings())
	var ranks int64
	if c.IsSet("ranks") {
		var ranksErr error
		ranks, ranksErr = textfile.Whole(c.String("ranks"), 1, fabricfile.MaxNodes)
		err = errors.Join(err, flagError("--ranks", ranksErr))
	}
	if err = errors.Join(err, sizesErr, flagError("--op", opErr)); err != nil {
		return err
	}
	test, warnings, err := sim.NewCollectiveTest(settings, op, int(ranks))
	if warn(c, warnings); err != nil {
		return err
	}
	return writeCollectiveTable(c, test, sizes, settings.SendLatency)
}

// writeCollectiveTable prints each row as soon as it is known.
func writeCollectiveTable(c *cli.Context, test *sim.CollectiveTest, sizes []int64, sendLatency engine.Time) error {
	ctx, release := untilSignal(c.Context)
	defer release()
	var warned []string
	var busSum float64
	for i, size := range sizes {
		collective, warnings, err := test.Prepare(size)
		warnings = slices.DeleteFunc(warnings, func(w string) bool { return slices.Contains(warned, w) })
		if warn(c, warnings); err != nil {
			return err
		}
		if warned = append(warned, warnings...); i == 0 {
			fmt.Fprintf(c.App.Writer, "# %s on %d ranks, simulated with a send latency of %s\n#\n", test.Op, test.Ranks, readableTime(sendLatency))
			fmt.Fprintf(c.App.Writer, "#%11s  %12s  %8s  %8s  %s\n", "size", "time", "algbw", "busbw", "algorithm")
			fmt.Fprintf(c.App.Writer, "#%11s  %12s  %8s  %8s\n", "(B)", "(us)", "(GB/s)", "(GB/s)")
		}
		t, err := collective.Run(ctx)
		if err != nil {
			return runError(err)
		}
		busSum += t.BusGBps
		fmt.Fprintf(c.App.Writer, "%12d  %12.2f  %8.2f  %8.2f  %s\n",
			collective.Bytes, float64(t.Time)/float64(engine.Microsecond), t.AlgGBps, t.BusGBps, cmp.Or(t.Algorithm, "none"))
	}
	fmt.Fprintf(c.App.Writer, "# Avg bus bandwidth    : %.2f\n", busSum/float64(len(sizes)))
	return nil
}

// parseOp also takes a workload file's spelling, and that of nccl-tests' programs.
func parseOp(name string) (collectives.Op, error) {
	ops := []collectives.Op{collectives.AllReduce, collectives.AllGather, collectives.ReduceScatter, collectives.AllToAll, collectives.Broadcast}
	bare := strings.NewReplacer("_perf", "", "_", "", "-", "").Replace
	var names []string
	for _, op := range ops {
		if names = append(names, op.String()); strings.EqualFold(bare(name), bare(op.String())) {
			return op, nil
		}
	}
	_, err := textfile.Keyword(name, names, "a collective")
	return 0, err
}

func parseSizes(c *cli.Context) ([]int64, error) {
	first, firstErr := parseSize(c.String("minbytes"))
	last, lastErr := parseSize(c.String("maxbytes"))
	factor, factorErr := textfile.Whole(c.String("stepfactor"), 2, workload.MaxBytes)
	if err := errors.Join(flagError("-b", firstErr), flagError("-e", lastErr), flagError("-f", factorErr)); err != nil {
		return nil, err
	}
	switch {
	case !c.IsSet("maxbytes"):
		last = max(first, last)
	case !c.IsSet("minbytes"):
		first = min(first, last)
	case first > last:
		return nil, fmt.Errorf("-b is %d bytes, which is more than the %d of -e", first, last)
	}
	sizes := []int64{first}
	for size := first; size <= last/factor; {
		size *= factor
		sizes = append(sizes, size)
	}
	return sizes, nil
}

func parseSize(text string) (int64, error) {
	if parts := regexp.MustCompile(`^(.*?) ?(?:([kKMmGg])i?)?B?$`).FindStringSubmatch(text); parts != nil {
		if size, isNumber := textfile.Decimal(parts[1]); isNumber {
			unit := map[string]int64{"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}[strings.ToUpper(parts[2])]
			size.Mul(size, big.NewRat(unit, 1))
			if size.IsInt() && size.Sign() > 0 && size.Cmp(big.NewRat(workload.MaxBytes, 1)) <= 0 {
				return size.Num().Int64(), nil
			}
		}
	}
	return 0, textfile.Unexpected(text, "whole bytes from 1 to 2^50, such as 8, 64K, 1.5M or 2G%s", textfile.CommaHint(text))
}
