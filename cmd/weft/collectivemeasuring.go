package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/textfile"
)

// measuringFlag is a flag of nccl-tests that says how to measure. It is taken so
// that a command line can be pasted, and changes nothing in a simulation.
type measuringFlag struct {
	name, letter string
	values       string // a pattern, so that the -w FILE or -o DIR of a run is not taken in silence
	reason       string
}

func (f measuringFlag) String() string { return dashed(cmp.Or(f.letter, f.name)) }

// measuring has no letter for the flags whose own means something else in Weft.
func measuring() []measuringFlag {
	const number = `\d+`
	const once, launch = "every repeat would take the same time", "it does not change how a collective is launched here"
	return []measuringFlag{
		{"iters", "", number, once}, {"warmup_iters", "w", number, once}, {"agg_iters", "m", number, once}, {"run_cycles", "N", number, once},
		{"nthreads", "", number, launch}, {"parallel_init", "p", number, launch}, {"blocking", "z", number, launch},
		{"cudagraph", "G", number, launch}, {"local_register", "R", number, launch},
		{"check", "", number, "no data is moved, so none can be wrong"},
		{"datatype", "d", `all|half|float|double|(u?int|b?float|f8e|fp8_e)\d*(m\d)?`, "a time depends on bytes alone"},
		{"redop", "o", "all|sum|prod|min|max|avg|mulsum", "every reduction takes the same time"},
		{"root", "r", "all|" + number, "a broadcast starts at rank 0"},
		{"average", "a", number, "a time is the last rank's"},
		{"timeout", "T", number, "--max-time sets a limit"},
	}
}

func measuringFlags() []cli.Flag {
	flags := []cli.Flag{&cli.StringFlag{Name: "ngpus", Aliases: []string{"g"}, Usage: "nccl-tests' `N` GPUs for each process; leaves the ranks as they are"}}
	for _, f := range measuring() {
		flags = append(flags, &cli.StringFlag{Name: f.name, Aliases: strings.Fields(f.letter), Hidden: true})
	}
	return flags
}

// checkMeasuringFlags also knows nccl-tests' -n 20 and -c 1, which would be taken for files.
func checkMeasuringFlags(c *cli.Context) (err error) {
	if c.IsSet("ngpus") {
		_, err = textfile.Whole(c.String("ngpus"), 1, fabricfile.MaxNodes)
		err = flagError("-g", err)
	}
	for _, f := range measuring() {
		if value := c.String(f.name); c.IsSet(f.name) && !regexp.MustCompile("^("+f.values+")$").MatchString(value) {
			err = errors.Join(err, flagError(f.String(), textfile.Unexpected(value,
				"a value of nccl-tests' %s; weft collective reads no workload and writes no file", f.name)))
		}
	}
	for _, f := range []struct{ letter, file, theirs string }{{"n", "the topology", "iters"}, {"c", "a network config", "check"}} {
		value := c.String(f.letter)
		if _, missing := os.Stat(value); missing != nil && textfile.IsNumber(value) {
			err = errors.Join(err, fmt.Errorf("-%s %s: there is no such file. Here -%[1]s names %[3]s; leave out nccl-tests' -%[1]s, or spell it --%[4]s",
				f.letter, value, f.file, f.theirs))
		}
	}
	return err
}

func measuringWarnings(c *cli.Context, ranks int) (warnings []string) {
	if gpus := c.String("ngpus"); gpus != "" && gpus != strconv.Itoa(ranks) {
		warnings = append(warnings, fmt.Sprintf("-g has no effect: it counts the GPUs of one process; the test runs on %d ranks, which --ranks changes", ranks))
	}
	for _, f := range measuring() {
		if c.IsSet(f.name) {
			warnings = append(warnings, fmt.Sprintf("%s has no effect: %s", f, f.reason))
		}
	}
	return warnings
}
