package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"

	"github.com/weftsim/weft/internal/report"
)

func (f *findings) writeTable(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "weft %s on %s, %d cores; median of %d; replay %s\n",
		f.Version, f.Platform, f.Cores, f.Runs, map[bool]string{false: "off", true: "on"}[f.Replay])
	if len(f.Comparisons) > 0 {
		writeTimings(w, f.Comparisons)
		writeDifferences(w, f.Comparisons)
	} else {
		writeSpeeds(w, f.Scaling)
		writeProjections(w, f.Scaling)
	}
	return w.Flush()
}

// figure prints a dash for zero, which stands for what was not measured.
func figure(format string, value float64) string {
	if value == 0 {
		return "-"
	}
	return fmt.Sprintf(format, value)
}

func mebibytes(bytes int64) string { return figure("%.0f", float64(bytes)/(1<<20)) }

// writeSpeeds begins a new table where flows take the place of hops, or the reverse.
func writeSpeeds(w io.Writer, all []scaling) {
	var lastUnit string
	for _, s := range all {
		unit, format := "hops", "%.1f"
		if s.Fidelity == report.FlowFidelity {
			unit, format = "flows", "%.3f"
		}
		if unit != lastUnit {
			fmt.Fprintf(w, "\nscenario\tGPUs\tworkers\twall s\tM events/s\tM %s/s\tpeak MiB\tspeed-up\tat barriers\n", unit)
			lastUnit = unit
		}
		for _, m := range s.Measured {
			workers := fmt.Sprint(m.Workers)
			if m.Threads != m.Workers {
				workers += fmt.Sprintf(" (%d used)", m.Threads)
			}
			fmt.Fprintf(w, "%s\t%d\t%s\t%.3f\t%.1f\t%s\t%s\t%.2f\t%.0f%%\n", s.Scenario, s.GPUs, workers, m.WallSeconds,
				m.EventsPerSecond/1e6, figure(format, max(m.HopsPerSecond, m.FlowsPerSecond)/1e6), mebibytes(m.PeakBytes), m.SpeedUp, 100*m.BarrierShare)
		}
	}
}

func writeProjections(w io.Writer, all []scaling) {
	if !slices.ContainsFunc(all, func(s scaling) bool { return len(s.Projected) > 0 }) {
		fmt.Fprintln(w, "\nA projection needs a packet fabric or phold, two cores, and no profile.")
		return
	}
	fmt.Fprint(w, "\nProjection, not measured: from the time of each LP in each window, the engine's\n"+
		"assignment of LPs to workers, and the measured barriers, serial work and set-up.\n"+
		"Speed-ups are over the first row of the scenario above.\n\n"+
		"scenario\tworkers\twall s\tspeed-up\twithout set-up\tparallel s\tbarriers s\tserial s\tset-up s\n")
	for _, s := range all {
		for _, p := range s.Projected {
			fmt.Fprintf(w, "%s\t%d\t%.3f\t%.2f\t%.2f\t%.4f\t%.4f\t%.4f\t%.4f\n", s.Scenario, p.Workers, p.WallSeconds, p.SpeedUp, p.SpeedUpOfRun,
				p.ParallelSeconds, p.BarrierSeconds, p.SerialSeconds, p.SetUpSeconds)
		}
	}
}

func writeTimings(w io.Writer, all []comparison) {
	fmt.Fprintln(w, "\nscenario\tworkers\tWeft s\tWeft MiB\tpeer s\tpeer MiB\ttimes faster than the peer's best")
	for _, c := range all {
		for i, weft := range c.Weft {
			peerWall := fmt.Sprintf("%.3f", c.Peer[i].WallSeconds)
			if c.Peer[i].Failure != "" {
				peerWall = "failed"
			}
			fmt.Fprintf(w, "%s\t%d\t%.3f\t%s\t%s\t%s\t%s\n", c.Scenario, weft.Workers, weft.WallSeconds, mebibytes(weft.PeakBytes),
				peerWall, mebibytes(c.Peer[i].PeakBytes), figure("%.1f", weft.TimesFaster))
		}
	}
	if len(all) < 2 {
		return
	}
	for i, weft := range all[0].Weft {
		mean := 1.0
		for _, c := range all {
			mean *= math.Pow(c.Weft[i].TimesFaster, 1/float64(len(all)))
		}
		fmt.Fprintf(w, "geometric mean\t%d\t\t\t\t\t%s\n", weft.Workers, figure("%.1f", mean))
	}
}

func writeDifferences(w io.Writer, all []comparison) {
	fmt.Fprint(w, "\nWeft's results, and their difference from the peer's.\n\nscenario\ttotal time µs\texposed communication µs\tflows\n")
	for _, c := range all {
		r := c.Weft[0].Result
		if d := c.Difference; d != nil {
			fmt.Fprintf(w, "%s\t%.3f (%+.2f%%)\t%.3f (%+.2f%%)\t%.0f (%+.2f%%)\n", c.Scenario,
				r.TotalUs, 100*d.Total, r.ExposedUs, 100*d.Exposed, r.Flows, 100*d.Flows)
		} else {
			fmt.Fprintf(w, "%s\t%.3f\t%.3f\t%.0f\n", c.Scenario, r.TotalUs, r.ExposedUs, r.Flows)
		}
	}
}
