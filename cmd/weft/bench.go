package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/bench"
	"github.com/weftsim/weft/internal/textfile"
)

const maxBenchRuns = 1000

func benchCommand() *cli.Command {
	return &cli.Command{
		Name:      "bench",
		Usage:     "measure Weft's speed, alone or against SimAI",
		UsageText: "weft bench [--scenario NAMES] [--gpus N] [flags]\nweft bench -w WORKLOAD -n TOPOLOGY [-c NETWORK.conf] [flags]",
		Description: `The scenarios are nvlink-rings, rail-rings, all-to-all, incast, training-step, phold,
permutation-uet and permutation-roce, and at flow fidelity flow-rail-rings,
flow-all-to-all and flow-training-step. Each measurement has a process of its own, and
lasts from reading the inputs to the last event. Under a profile all share this one, and
memory is not shown.

With --peer, whole processes are timed, result files included. SimAI can run only the
rings, all-to-all and training-step, and takes minutes for them at the default size.

Examples:
   weft bench --gpus 1024 -t 1,4,16
   weft bench --gpus 64 --peer ./SimAI_simulator`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "scenario", Usage: "measure only these `NAMES`, with commas between", DefaultText: "all"},
			&cli.IntFlag{Name: "gpus", Value: 256, Usage: "size `N` of the scenarios, a power of two"},
			&cli.StringFlag{Name: "workers", Aliases: []string{"t"}, Usage: "`LIST` of worker counts", DefaultText: "1,2,4,... up to the cores; with --peer 1,2"},
			&cli.IntFlag{Name: "runs", Value: 3, Usage: "give the median of `N` runs"},
			&cli.BoolFlag{Name: "replay", Usage: "turn replay on, as it is in a run"},
			&cli.StringFlag{Name: "peer", Usage: "compare with the SimAI binary at `PATH`", TakesFile: true},
			&cli.BoolFlag{Name: "json", Usage: "print JSON in place of the table"},
			&cli.BoolFlag{Name: "serve", Hidden: true},
		}, flagsOf(benchSettings(true)), profileFlags()),
		Before: warnOfVariables(benchSettings(false)),
		Action: profiled(runBench),
	}
}

// benchSettings are those that SimAI has too, and the fidelity.
func benchSettings(withFiles bool) []setting {
	names := []string{"send-latency", "nvls", "pxn", "fidelity"}
	if withFiles {
		names = append(names, "workload", "network", "config")
	}
	settings := slices.DeleteFunc(runSettings(), func(s setting) bool { return !slices.Contains(names, s.name) })
	settings[slices.IndexFunc(settings, func(s setting) bool { return s.name == "fidelity" })].byDefault = "the scenarios of both; packet with -w"
	return settings
}

func runBench(c *cli.Context) error {
	options, err := benchOptions(c)
	if err != nil {
		return err
	}
	ctx, release := untilSignal(c.Context)
	defer release()
	if c.Bool("serve") {
		err = bench.Serve(ctx, c.App.Reader, c.App.Writer)
	} else {
		err = bench.Run(ctx, options, c.App.Writer, c.App.ErrWriter)
	}
	if errors.Is(err, bench.ErrInput) {
		return err
	}
	return runError(err)
}

func benchOptions(c *cli.Context) (bench.Options, error) {
	ownFiles := c.IsSet("workload") || c.IsSet("network") || c.IsSet("config")
	s, err := parseSettings(c, benchSettings(ownFiles))
	o := bench.Options{
		Scenarios: splitList(c.String("scenario")), GPUs: c.Int("gpus"), Runs: c.Int("runs"), Replay: c.Bool("replay"), JSON: c.Bool("json"),
		Workload: s.WorkloadFile, Network: s.NetworkFile, Config: s.ConfigFile, NVLS: s.NVLS, PXN: s.PXN, SendLatency: s.SendLatency, Fidelity: s.Fidelity,
	}
	if ownFiles && (c.IsSet("scenario") || c.IsSet("gpus")) {
		err = errors.Join(err, errors.New("--scenario and --gpus are for the built-in scenarios, and do not go with -w and -n"))
	}
	if o.Runs < 1 || o.Runs > maxBenchRuns {
		err = errors.Join(err, fmt.Errorf("--runs: found %d, expected 1 to %d", o.Runs, maxBenchRuns))
	}
	var workersErr, weftErr, peerErr error
	o.Workers, workersErr = workerCounts(c)
	if c.String("cpuprofile") == "" && c.String("memprofile") == "" {
		o.Weft, weftErr = os.Executable()
	}
	if c.IsSet("peer") {
		o.Peer, peerErr = findPeer(c.String("peer"))
	}
	return o, errors.Join(err, workersErr, weftErr, peerErr)
}

func splitList(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func workerCounts(c *cli.Context) ([]int, error) {
	var counts []int
	for _, field := range splitList(c.String("workers")) {
		count, err := textfile.Whole(field, 1, maxWorkers)
		if err != nil {
			return nil, fmt.Errorf("--workers: %w", err)
		}
		counts = append(counts, int(count))
	}
	if len(counts) > 0 {
		slices.Sort(counts)
		return slices.Compact(counts), nil
	}
	if c.IsSet("peer") {
		return []int{1, 2}, nil
	}
	cores := runtime.GOMAXPROCS(0)
	for count := 1; count < cores; count *= 2 {
		counts = append(counts, count)
	}
	return append(counts, cores), nil
}

// findPeer returns an absolute path, since the peer runs in another folder.
func findPeer(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("--peer: %w", err)
	}
	return filepath.Abs(path)
}
