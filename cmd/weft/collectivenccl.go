package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/sim"
)

// ncclTestsFormat has every line that the parsers of nccl-tests' output look for.
type ncclTestsFormat struct{ collectivePlan }

const ncclTestsColumns = "%12v  %12v  %8v  %6v  %6v" + "  %9v  %7v  %7v  %6v" + "  %9v  %7v  %7v  %6v\n"

func (f ncclTestsFormat) header() string {
	var b strings.Builder
	step := fmt.Sprintf("%d(bytes)", f.sizes.stepBytes)
	if f.sizes.factor > 1 {
		step = fmt.Sprintf("%d(factor)", f.sizes.factor)
	}
	fmt.Fprintf(&b, "%s# Collective test starting: %s_perf\n", f.title(), f.test.Op)
	fmt.Fprintf(&b, "# nThread 1 nGpus 1 minBytes %d maxBytes %d step: %s warmup iters: 0 iters: 1 agg iters: 1 validation: 0 graph: 0\n#\n# Using devices\n",
		slices.Min(f.sizes.bytes), slices.Max(f.sizes.bytes), step)
	perServer, gpu := f.test.Servers()
	for rank := range f.test.Ranks {
		fmt.Fprintf(&b, "#  Rank %2d Group  0 Pid %6d on %10s device %2d [0000:00:00] %s\n",
			rank, 0, fmt.Sprint("server", rank/perServer), rank%perServer, gpu)
	}
	fmt.Fprintf(&b, "#\n#%76s%35s\n", "out-of-place", "in-place")
	fmt.Fprintf(&b, ncclTestsColumns, "#       size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "time", "algbw", "busbw", "#wrong")
	units := fmt.Sprintf(ncclTestsColumns, "#        (B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "", "(us)", "(GB/s)", "(GB/s)", "")
	return b.String() + strings.TrimSpace(units) + "\n"
}

// row gives the one time as both out of place and in place.
func (f ncclTestsFormat) row(t sim.Timing) string {
	const floatBytes = 4
	count, element := f.test.ShareBytes(t.Bytes), "int8"
	if count%floatBytes == 0 {
		count, element = count/floatBytes, "float"
	}
	reduction, root := "none", -1
	switch f.test.Op {
	case collectives.AllReduce, collectives.ReduceScatter, collectives.Transfer:
		reduction = "sum"
	case collectives.Broadcast:
		root = 0
	}
	figure := func(x float64) string { return strconv.FormatFloat(x, 'f', 2, 64) }
	place := []any{figure(inMicroseconds(t.Time)), figure(t.AlgGBps), figure(t.BusGBps), 0}
	return fmt.Sprintf(ncclTestsColumns, slices.Concat([]any{t.Bytes, count, element, reduction, root}, place, place)...)
}

func (f ncclTestsFormat) footer(rows []sim.Timing, complete bool) string {
	if !complete {
		return ""
	}
	return fmt.Sprintf("# Out of bounds values : 0 OK\n%s#\n# Collective test concluded: %s_perf\n", tableFormat(f).footer(rows, true), f.test.Op)
}
