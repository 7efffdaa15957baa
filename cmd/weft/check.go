package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/netmodel"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "find the problems of a run, and say what it would do, without simulating",
		UsageText: "weft check -w WORKLOAD -n TOPOLOGY [the flags of run]",
		Description: `Reads the flags and files as run does, and writes no file. It reports the problems of
all of them at once; whether they fit together shows once every file can be read.

Example:
   weft check -w workload.txt -n topology -c SimAI.conf`,
		Flags:  runFlags(),
		Before: warnOfVariables(runSettings()),
		Action: checkRun,
	}
}

// checkRun goes on after a bad flag, which prepare does not.
func checkRun(c *cli.Context) error {
	settings, flagErr := parseRunFlags(c)
	flagErr = errors.Join(flagErr, flagError("--metrics-file", checkMetricsFile(settings.MetricsFile, c.String("output"))))
	if settings.WorkloadFile == "" || settings.NetworkFile == "" {
		return flagErr
	}
	limitMemory(&settings)
	inputs, warnings, err := sim.Load(settings)
	if warn(c, warnings); err != nil {
		return errors.Join(flagErr, err)
	}
	if missing := missingRanks(inputs); missing != nil && flagErr == nil {
		return describePart(c, inputs, missing)
	}
	simulation, warnings, err := sim.New(inputs, settings)
	if warn(c, warnings); flagErr != nil || err != nil {
		return errors.Join(flagErr, err)
	}
	if err := simulation.CheckOutput(c.String("output"), profilePaths(c)...); err != nil {
		return err
	}
	outline := simulation.Outline()
	if err := outline.Footprint.Check(settings.Memory); err != nil { // the run may be meant for another machine
		warn(c, []string{err.Error()})
	}
	w := bufio.NewWriter(c.App.Writer)
	writeOutline(w, inputs, outline)
	return runError(w.Flush())
}

// checkMetricsFile allows for the folders that a run would make for its output.
func checkMetricsFile(path, outputDir string) error {
	if path == "" {
		return nil
	}
	err := atomicfile.Check(path)
	folder, _ := filepath.Abs(filepath.Dir(path))
	output, _ := filepath.Abs(outputDir)
	if errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(output+"/", folder+"/") {
		return nil
	}
	return err
}

func outlineWriter(w io.Writer) closingLine {
	return func(label, format string, args ...any) {
		fmt.Fprintf(w, "%-16s%s\n", label, fmt.Sprintf(format, args...))
	}
}

func writeOutline(w io.Writer, inputs sim.Inputs, o sim.Outline) {
	line := outlineWriter(w)
	line("Cluster", "%s", describeCluster(inputs))
	if inputs.Topology != nil {
		writeFabric(line, inputs, o)
		widened := ""
		if o.Protocols.Lasting {
			widened = " with NCCL's margin"
		}
		line("Largest path", "round trip %d ns, bandwidth-delay product %d bytes%s", o.RTT, o.BDPBytes, widened)
	}
	if inputs.Jobs != nil {
		outlineJobs(w, line, o.Jobs)
	} else {
		outlineWork(line, inputs, o)
	}
	line("To move", "%s in %.0f flows", readableBytes(o.Volume.Bytes), o.Volume.Flows)
	writeEstimate(line, o)
	line("Memory", "%s", o.Footprint)
}

func outlineWork(line closingLine, inputs sim.Inputs, o sim.Outline) {
	if inputs.Chakra != nil {
		writeChakra(line, inputs.Chakra)
	} else {
		line("Workload", "%s", describeWork(inputs, o))
	}
	if o.Training != nil {
		o.Training.Describe(inputs.GPUs(), line)
	}
	for _, use := range o.Groups {
		line(use.Name+" groups", "%d of %d ranks, %d apart; calls by rank 0: %d", inputs.GPUs()/use.Size, use.Size, use.Stride, use.Calls)
	}
}

func writeEstimate(line closingLine, o sim.Outline) {
	e := o.Estimate
	switch took := readableSeconds(e.Seconds); o.Fidelity {
	case report.AnalyticalFidelity:
		line("Rough estimate", "%s, assuming %s a flow", took, e.FlowCost)
	case report.FlowFidelity:
		line("Rough estimate", "%s with -t %d at flow fidelity, assuming %s of one core a flow", took, e.Cores, e.FlowCost)
	default:
		line("Rough estimate", "%s with -t %d, assuming %s of one core for each of %.2g packet-hops, and %s a flow",
			took, e.Cores, sim.PacketHopCost, e.PacketHops, e.FlowCost)
	}
	if readableSeconds(e.ReplayedSeconds) != readableSeconds(e.Seconds) {
		line("", "or down to %s, if replay spares the collectives within servers", readableSeconds(e.ReplayedSeconds))
	}
	if e.LeastSeconds < e.ReplayedSeconds {
		line("", "and far less if the long flows between servers run undisturbed")
	}
	if o.Fidelity == report.FlowFidelity && o.Volume.Flows > o.Volume.ServerFlows {
		line("", "and many times that if flows keep contending for links between servers")
	}
	if len(o.Jobs) > 1 {
		line("", "and as much again to run each job alone")
	}
	if o.Runs > 1 {
		line("", "for each of the %d runs of --repeats", o.Runs)
	}
	if e.FavoursFlows() {
		line("", "%s", quickerAdvice)
	}
}

func describeWork(inputs sim.Inputs, o sim.Outline) string {
	if j := inputs.Job; j != nil {
		return fmt.Sprintf("%s, of %.4g billion parameters, on %d sequences of %d tokens (%s)",
			j.Model.Name, float64(o.Training.Parameters)/1e9, j.GlobalBatch, j.SequenceLength, o.Layout)
	}
	if w := inputs.Workload; w != nil {
		return fmt.Sprintf("%d rows of %s (tp %d, dp %d, ep %d, pp %d)", len(w.Rows), w.Policy, o.Layout.TP, o.Layout.DP, o.Layout.EP, o.Layout.PP)
	}
	timed, latest := 0, engine.Time(0)
	t := &inputs.Traffic.Traffic
	for _, f := range t.Flows {
		if f.Trigger == 0 {
			timed, latest = timed+1, max(latest, f.Start)
		}
	}
	return fmt.Sprintf("a traffic matrix: %d flows, of which %d wait for triggers; the last start time is %s", len(t.Flows), len(t.Flows)-timed, readableTime(latest))
}

func describeCluster(inputs sim.Inputs) string {
	t := inputs.Topology
	if t == nil {
		var sizes []int
		for _, dimension := range inputs.Analytical {
			sizes = append(sizes, dimension.Size)
		}
		return fmt.Sprintf("%d ranks of an analytical network with the dimensions %v", inputs.GPUs(), sizes)
	}
	if c := inputs.Cluster; c != nil {
		return fmt.Sprintf("%d GPUs, %d to a server; tiers: %d", inputs.GPUs(), c.GPUsPerServer, c.Network.Tiers)
	}
	return fmt.Sprintf("%d GPUs, %d to a server; %d NVSwitches, %d network switches, %d links",
		inputs.GPUs(), t.GPUsPerServer, t.Count(netmodel.NVSwitch), t.Count(netmodel.Switch), len(t.Links))
}

func readableBytes(bytes float64) string {
	units := []string{"bytes", "kB", "MB", "GB", "TB", "PB"}
	for len(units) > 1 && bytes >= 1000 {
		bytes, units = bytes/1000, units[1:]
	}
	return fmt.Sprintf("%.4g %s", bytes, units[0])
}

// readableSeconds counts in floating point, as an estimate may outgrow a Duration.
func readableSeconds(seconds float64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch {
	case seconds < 2*minute:
		return fmt.Sprintf("%.0f s", math.Ceil(max(seconds, 1)))
	case seconds < 2*hour:
		return fmt.Sprintf("%.0f min", seconds/minute)
	case seconds < 2*day:
		return fmt.Sprintf("%.0f h", seconds/hour)
	default:
		return fmt.Sprintf("%.0f days", seconds/day)
	}
}
