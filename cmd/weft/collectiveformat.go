package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

// collectiveFormat words the output of weft collective.
type collectiveFormat interface {
	header() string
	row(sim.Timing) string
	// footer gets the rows that were finished, which are all if complete.
	footer(rows []sim.Timing, complete bool) string
}

// collectivePlan is what a format can know before the first row.
type collectivePlan struct {
	test        *sim.CollectiveTest
	sizes       sizeSeries
	sendLatency engine.Time
}

func (p collectivePlan) title() string {
	how := "simulated"
	if p.test.IsFlow() {
		how += " at flow fidelity"
	}
	if p.test.IsNCCL() {
		return fmt.Sprintf("# %s on %d ranks, %s as NCCL runs it\n", p.test.Op, p.test.Ranks, how)
	}
	return fmt.Sprintf("# %s on %d ranks, %s with a send latency of %s\n", p.test.Op, p.test.Ranks, how, readableTime(p.sendLatency))
}

func formatFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "format", Value: "table", Usage: "`NAME`: table, json, or nccl-tests for that tool's 13 columns"},
		&cli.BoolFlag{Name: "json", Usage: "short for --format json"},
	}
}

func parseFormat(c *cli.Context) (func(collectivePlan) collectiveFormat, error) {
	const table, asJSON, ncclTests = 0, 1, 2
	index, err := textfile.Keyword(c.String("format"), []string{table: "table", asJSON: "json", ncclTests: "nccl-tests"}, "a format")
	switch {
	case err != nil:
		return nil, flagError("--format", err)
	case c.Bool("json") && c.IsSet("format") && index != asJSON:
		return nil, errors.New("--json and --format ask for different formats; give one of them")
	case c.Bool("json") || index == asJSON:
		return func(collectivePlan) collectiveFormat { return jsonFormat{} }, nil
	case index == ncclTests:
		return func(p collectivePlan) collectiveFormat { return ncclTestsFormat{p} }, nil
	default:
		return func(p collectivePlan) collectiveFormat { return tableFormat{p} }, nil
	}
}

type tableFormat struct{ collectivePlan }

func (f tableFormat) header() string {
	return f.title() + "#\n" +
		fmt.Sprintf("#%11s  %12s  %8s  %8s  %s\n", "size", "time", "algbw", "busbw", "algorithm") +
		fmt.Sprintf("#%11s  %12s  %8s  %8s\n", "(B)", "(us)", "(GB/s)", "(GB/s)")
}

func (tableFormat) row(t sim.Timing) string {
	how := algorithmOf(t)
	if t.Protocol != "" {
		how += "/" + t.Protocol
	}
	return fmt.Sprintf("%12d  %12.2f  %8.2f  %8.2f  %s\n", t.Bytes, inMicroseconds(t.Time), t.AlgGBps, t.BusGBps, how)
}

func (tableFormat) footer(rows []sim.Timing, complete bool) string {
	if !complete {
		return ""
	}
	var busSum float64
	for _, row := range rows {
		busSum += row.BusGBps
	}
	text := fmt.Sprintf("# Avg bus bandwidth    : %.2f\n", busSum/float64(len(rows)))
	if row := mostContended(rows); row.ContendedShare != nil {
		text += fmt.Sprintf("# Most contended share : %s\n", report.ContendedPercent(*row.ContendedShare))
	}
	return text
}

// mostContended returns the largest size of a tie, and a row without a share unless
// there are rows at flow fidelity.
func mostContended(rows []sim.Timing) (most sim.Timing) {
	for _, row := range rows {
		if most.ContendedShare == nil || cmp.Or(cmp.Compare(*row.ContendedShare, *most.ContendedShare), cmp.Compare(row.Bytes, most.Bytes)) > 0 {
			most = row
		}
	}
	return most
}

// jsonFormat holds everything back to the end, so that it is whole even after a stop.
type jsonFormat struct{}

func (jsonFormat) header() string        { return "" }
func (jsonFormat) row(sim.Timing) string { return "" }

func (jsonFormat) footer(rows []sim.Timing, _ bool) string {
	type object struct {
		SizeBytes      int64    `json:"size_bytes"`
		TimeUs         float64  `json:"time_us"`
		AlgGBps        float64  `json:"algbw"`
		BusGBps        float64  `json:"busbw"`
		Algorithm      string   `json:"algorithm"`
		Protocol       string   `json:"protocol,omitempty"`
		Channels       int      `json:"channels,omitempty"`
		ContendedShare *float64 `json:"contended_share,omitempty"`
	}
	list := make([]object, len(rows))
	for i, t := range rows {
		list[i] = object{t.Bytes, inMicroseconds(t.Time), t.AlgGBps, t.BusGBps, algorithmOf(t), t.Protocol, t.Channels, t.ContendedShare}
	}
	text, _ := json.MarshalIndent(list, "", "  ") // of finite numbers and strings
	return string(text) + "\n"
}

func inMicroseconds(t engine.Time) float64 { return float64(t) / float64(engine.Microsecond) }
func algorithmOf(t sim.Timing) string      { return cmp.Or(t.Algorithm, "none") }
