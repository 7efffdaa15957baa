package main

import (
	"fmt"
	"strings"

	"github.com/weftsim/weft/internal/calibration"
	"github.com/weftsim/weft/internal/nccllog"
	"github.com/weftsim/weft/internal/textfile"
)

// describeTables says what each table was taken for, and on what evidence.
func describeTables(tables []calibration.Table) string {
	var b strings.Builder
	for _, t := range tables {
		var inferred []string
		if t.OpSource != nccllog.Stated {
			inferred = append(inferred, "the collective "+string(t.OpSource))
		}
		if t.RankSource != nccllog.Stated {
			inferred = append(inferred, "the ranks "+string(t.RankSource))
		}
		fmt.Fprintf(&b, "%s:%d: %s, rows: %d", textfile.Plain(t.File), t.Line, describeShape(t.Shape), t.Rows)
		if len(inferred) > 0 {
			fmt.Fprintf(&b, " (%s)", strings.Join(inferred, "; "))
		}
		b.WriteString("\n")
	}
	return b.String()
}

func describeShape(s calibration.Shape) string {
	if s.PerServer > 0 {
		return fmt.Sprintf("%s on %d ranks, %d in each server", s.Op, s.Ranks, s.PerServer)
	}
	return fmt.Sprintf("%s on the first %d GPUs", s.Op, s.Ranks)
}

func describeFit(r *calibration.Result) string {
	var b strings.Builder
	for _, s := range r.Series {
		describeSeries(&b, s)
	}
	fmt.Fprintf(&b, "\n%-15s  %6s  %6s  %s\n", "factor", "before", "after", "multiplies")
	for _, f := range r.Factors {
		fmt.Fprintf(&b, "%-15s  %6g  %6g  %s", f.Key, f.Before, f.After, f.Meaning)
		if !f.IsFitted {
			b.WriteString(" (kept: no row bears on it)")
		}
		b.WriteString("\n")
	}
	before, after := calibration.MeanErrors(r.Rows())
	fmt.Fprintf(&b, "\nMean error at flow fidelity: %.1f%% before, %.1f%% after\n", 100*before, 100*after)
	return b.String()
}

func describeSeries(b *strings.Builder, s calibration.Series) {
	fmt.Fprintf(b, "\n%s", describeShape(s.Shape))
	if s.Sizes > len(s.Rows) {
		fmt.Fprintf(b, ", at %d of its %d sizes", len(s.Rows), s.Sizes)
	}
	fmt.Fprintf(b, "\n%12s  %13s  %12s  %7s  %12s  %7s\n", "size (B)", "measured (us)", "before (us)", "error", "after (us)", "error")
	for _, row := range s.Rows {
		before, after := row.Errors()
		fmt.Fprintf(b, "%12d  %13.2f  %12.2f  %+6.1f%%  %12.2f  %+6.1f%%\n", row.Bytes, row.MeasuredUs, row.BeforeUs, 100*before, row.AfterUs, 100*after)
	}
	before, after := calibration.MeanErrors(s.Rows)
	fmt.Fprintf(b, "%12s  %35.1f%%  %20.1f%%\n", "mean", 100*before, 100*after)
}
